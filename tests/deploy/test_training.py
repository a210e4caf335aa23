"""What the `train` profile promises, as Compose reads it, and its entry point and image."""

import os
import re
import subprocess
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from tests.deploy.monitoring import DASHBOARDS, DEPLOY, SERVING
from tests.deploy.tools import compose, engines, mounting
from tests.needs import ROOT

NODES = {"ray-head", "ray-worker"}
TRAINING = {*NODES, "training-sandbox", "tensorboard", "training-prometheus"}
DOCKERFILE = (DEPLOY / "trainer/Dockerfile").read_text()


def pins(path):
    return dict(line.lower().replace("_", "-").split("==") for line in path.read_text().split())


@pytest.fixture
def services():
    return compose(train=True)


def test_the_profile_adds_its_services_and_changes_no_other(services):
    assert services.keys() >= TRAINING
    assert {name: services[name] for name in services.keys() - TRAINING} == compose()


def test_the_documented_command_starts_training_and_no_engine():
    page = (ROOT / "docs/how-to/train-on-a-cluster.md").read_text()
    names = re.search(r"docker compose up -d --wait (ray-worker[\w -]*)", page)[1].split()
    assert compose(only=tuple(names)).keys() == {*TRAINING, "init", "grafana"}


def test_only_rays_dashboard_and_tensorboard_are_published_and_on_loopback(services):
    published = {
        (name, port["host_ip"], port["target"])
        for name in TRAINING
        for port in services[name].get("ports", [])
    }
    assert published == {("ray-head", "127.0.0.1", 8265), ("tensorboard", "127.0.0.1", 6006)}


def test_training_is_as_confined_as_serving(services):
    for service in (services[name] for name in TRAINING):
        assert service["cap_drop"] == ["ALL"]
        assert service["security_opt"] == ["no-new-privileges:true"]
        assert not service.keys() & {"cap_add", "privileged", "ipc", "pid", "network_mode"}
        assert all(Path(m["source"]).exists() for m in service["volumes"] if m["type"] == "bind")


def test_only_its_prometheus_shares_a_network_with_serving(services):
    on = {name: service.get("networks", {}).keys() for name, service in services.items()}
    assert {name for name in services if "training" in on[name]} == TRAINING
    assert {name for name in TRAINING if len(on[name]) > 1} == {"training-prometheus"}


def test_the_two_sandboxes_share_their_databases_and_bounds_and_nothing_else(services):
    ours, serving = services["training-sandbox"], services["sandbox"]
    for key in ("build", "working_dir", "read_only", "mem_limit", "memswap_limit", "pids_limit"):
        assert ours[key] == serving[key]
    shared = [mount for mount in ours["volumes"] if mount in serving["volumes"]]
    assert {mount["target"] for mount in shared} == {"/etc/marsql", "/data"}
    assert [m["source"] for m in ours["volumes"] if not m.get("read_only")] == ["training-cache"]
    assert mounting(services, "training-token").keys() == {"init", "training-sandbox"}
    for secret in ("api-key", "service-token", "engine-key", "grafana-password"):
        assert not mounting(services, secret).keys() & TRAINING


def test_only_rays_nodes_write_runs_and_as_the_engines_user(services):
    mounts = mounting(services, "runs")
    assert {mount["target"] for mount in mounts.values()} == {"/runs"}
    assert {name for name, mount in mounts.items() if not mount.get("read_only")} == NODES
    assert "tensorboard" in mounts
    assert mounting(services, "models").keys() == NODES | engines(services).keys()
    assert f"\nUSER {services['generation-engine']['user']}\n" in DOCKERFILE
    owned = re.search(r"install --directory .*", DOCKERFILE)[0].split()
    for name in NODES:
        assert all(m["target"] in owned for m in services[name]["volumes"] if m["type"] == "volume")


def test_only_the_workers_take_cards_and_each_node_has_room_for_its_objects(services):
    assert {name for name in TRAINING if "deploy" in services[name]} == {"ray-worker"}
    for node in (services[name] for name in NODES):
        store = re.search(r"--object-store-memory=(\d+)", " ".join(node["command"]))[1]
        assert 2 * int(store) <= int(node["shm_size"])


def test_no_node_reports_its_usage(services):
    for variables in (services[name]["environment"] for name in NODES):
        assert variables["RAY_USAGE_STATS_ENABLED"] == "0"
        assert variables["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
        assert variables["VLLM_NO_USAGE_STATS"] == "1"


def test_the_examples_choices_reach_their_services(services, tmp_path):
    example = re.sub(r"(?m)^#(?=\w+=)", "", (ROOT / ".env.example").read_text())
    (tmp_path / ".env").write_text(example.replace("WANDB_API_KEY=", "WANDB_API_KEY=key"))
    chosen = compose("multi-gpu", tmp_path / ".env", train=True)
    assert chosen["tensorboard"] == services["tensorboard"]
    assert {chosen[name]["environment"]["WANDB_API_KEY"] for name in NODES} == {"key"}
    worker = chosen["ray-worker"]["environment"]
    assert (worker["CARDS"], worker["CARDS_EACH"]) == ("4,5,6,7", "4")
    [(name, mount)] = mounting(chosen, "/srv/marsql/training").items()
    assert chosen[name]["command"] == [*services[name]["command"], f"--db-dir={mount['target']}"]


def test_each_prometheus_finds_its_own_services_and_feeds_its_own_dashboards(services):
    def scraped(file):
        jobs = yaml.safe_load((DEPLOY / "prometheus" / file).read_text())["scrape_configs"]
        searches = [search for job in jobs for search in job["dns_sd_configs"]]
        return {name: search["port"] for search in searches for name in search["names"]}

    def sources(name):
        panels = [panel for panel in DASHBOARDS[name]["panels"] if "targets" in panel]
        return {panel.get("datasource", {}).get("uid") for panel in panels}

    port = re.search(r"--metrics-export-port=(\d+)", (DEPLOY / "trainer/start-ray.sh").read_text())
    assert scraped("training.yml") == {"training-sandbox": 8404} | dict.fromkeys(
        NODES, int(port[1])
    )
    assert not scraped("prometheus.yml").keys() & TRAINING
    assert mounting(services, str(DEPLOY / "prometheus/training.yml")).keys() == {
        "training-prometheus"
    }
    file = yaml.safe_load((DEPLOY / "grafana/provisioning/datasources/prometheus.yml").read_text())
    urls = {None if s.get("isDefault") else s["uid"]: s["url"] for s in file["datasources"]}
    assert {name: [urls[uid] for uid in sources(name)] for name in DASHBOARDS} == {
        "training": ["http://training-prometheus:9090"]
    } | {name: ["http://prometheus:9090"] for name in SERVING}


def test_the_images_pins_are_within_marsqls_ranges_and_its_trainer_is_the_tested_one():
    image, tested = pins(DEPLOY / "trainer/constraints.txt"), pins(ROOT / "constraints.txt")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert image[requirement.name] in requirement.specifier, requirement
    assert all(image[name] == tested[name] for name in ("torch", "transformers", "sqlglot"))
    assert compose()["generation-engine"]["image"].endswith(f":v{image['vllm']}")
    installed = (ROOT / ".ci/install-openrlhf").read_text()
    assert all(f"{name}=={image[name]}" in installed for name in ("openrlhf", "deepspeed"))


def test_the_build_context_has_what_the_image_copies():
    admitted = re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
    assert set(re.findall(r"(?m)^COPY (\S+)", DOCKERFILE)) <= set(admitted)


@pytest.fixture
def start_worker(tmp_path):
    """Runs the entry point on four cards, with a `ray` that prints its own and then waits."""
    programs = {"nvidia-smi": "seq 0 3", "ray": 'echo "$CUDA_VISIBLE_DEVICES"; exec cat'}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.defpath}", "HOME": tmp_path, "CARD_LOCKS": tmp_path}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = ["bash", DEPLOY / "trainer/start-ray.sh"]
    with ExitStack() as stack:
        yield lambda **choices: stack.enter_context(
            subprocess.Popen(command, env=variables | choices, text=True, **pipes)
        )


def said(worker):
    return worker.stdout.readline().strip()


def test_a_lone_worker_takes_every_card_and_keeps_ray_from_asking_where_it_is(
    start_worker, tmp_path
):
    assert said(start_worker(CARDS="", CARDS_EACH="")) == "0,1,2,3"
    assert yaml.safe_load((tmp_path / "ray_bootstrap_config.yaml").read_text()) == {}
    assert "GPUS_PER_WORKER" in said(start_worker())


def test_workers_never_share_a_card_and_one_that_ends_frees_its_own(start_worker):
    workers = [start_worker(CARDS_EACH="2") for _ in range(2)]
    cards = [said(worker) for worker in workers]
    assert sorted(cards) == ["0,1", "2,3"]
    assert start_worker(CARDS_EACH="2").wait() == 1
    workers[0].kill()
    workers[0].wait()
    assert said(start_worker(CARDS_EACH="2")) == cards[0]


def test_a_worker_takes_only_the_cards_that_are_named(start_worker):
    assert said(start_worker(CARDS="1,3")) == "1,3"
    assert "by index" in said(start_worker(CARDS="GPU-8f6c"))
