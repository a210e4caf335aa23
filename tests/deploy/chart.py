"""The Helm chart, as Helm renders it."""

import json
import os
import subprocess
from functools import cache
from tempfile import TemporaryDirectory

import yaml

from marsql_core.settings.loading import merge
from tests.deploy.tools import tool
from tests.needs import ROOT

CHART = ROOT / "deploy/helm/marsql"
SECRETS = {
    name: f"the-{name}" for name in ("api-key", "service-token", "engine-key", "store-password")
}
REQUIRED = {"image": "marsql:test", "secrets": {"values": SECRETS}}
POSTGRES = {"store": {"url": "postgresql://marsql@store:5432/marsql"}}

VARIANTS = {
    "default": {},
    "replicas": POSTGRES
    | {
        "services": {"orchestrator": {"replicas": 3}, "sandbox": {"replicas": 2}},
        "engines": {"generation": {"replicas": 2, "gpus": 2, "args": ["--max-num-seqs=64"]}},
    },
    "one-card": {
        "services": {
            "grounding": {"engine": "generation", "style": "chat"},
            "validation": {"engine": "generation", "style": "chat"},
        }
    },
    "own-engine": {
        "engines": {"own": {"urls": ["http://own-engine:8000"], "keyName": "own-key"}},
        "services": {name: {"engine": "own"} for name in ("grounding", "generation", "validation")},
        "secrets": {"values": {"engine-key": "", "own-key": "the-own-key"}},
    },
    "own-objects": {
        "secrets": {"values": None, "existingSecret": "mine"},
        "config": {"sandbox": {"existingSecret": "urls", "files": {"knowledge.toml": ""}}},
        "databasesClaim": "databases",
        "runsClaim": "runs",
        "store": {"storageClass": "fast"},
        "pod": {"imagePullSecrets": [{"name": "registry"}]},
        "vllm": {
            "env": {"HF_HUB_OFFLINE": "1"},
            "pod": {"tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]},
        },
        "monitoring": {"namespace": "monitoring"},
    },
}


@cache
def _program():
    return tool("helm")


def helm(*arguments, values=None, kubeconfig=os.devnull):
    """`values` are laid over the required ones. This shell's own cluster is never in reach."""
    flags = [] if values is None else ["--values=-"]
    with TemporaryDirectory() as home:
        return subprocess.run(
            [_program(), *arguments, *flags],
            input=json.dumps(merge(REQUIRED, *values or ())),
            env={"KUBECONFIG": str(kubeconfig), "HOME": home},
            capture_output=True,
            text=True,
        )


@cache
def _manifests(release, values):
    done = helm("template", release, CHART, "--namespace=sql", values=json.loads(values))
    assert done.returncode == 0, done.stderr
    return done.stdout


def render(*values, release="marsql"):
    """The objects of a release, by kind and name."""
    text = _manifests(release, json.dumps(values))
    objects = {}
    for each in filter(None, yaml.load_all(text, yaml.CSafeLoader)):
        objects.setdefault(each["kind"], {})[each["metadata"]["name"]] = each
    return objects


def pods(objects):
    """Each workload's pod template, by its name without the release's."""
    workloads = objects["Deployment"] | objects.get("StatefulSet", {})
    return {
        name.removeprefix("marsql-"): workload["spec"]["template"]
        for name, workload in workloads.items()
    }


def container(pod):
    [only] = pod["spec"]["containers"]
    return only


def variables(container):
    return {each["name"]: each["value"] for each in container.get("env", []) if "value" in each}


def settings(group, text, **secret_files):
    return {"config": {group: {"settings": text, "secretFiles": secret_files}}}
