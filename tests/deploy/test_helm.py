"""What the chart promises, as Helm itself renders it."""

import os
import re
import tarfile
import tomllib
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from marsql_core.settings.loading import check_settings, read_settings
from marsql_core.settings.sections import Limits
from tests.deploy.chart import (
    CHART,
    POSTGRES,
    VARIANTS,
    container,
    helm,
    pods,
    render,
    settings,
    variables,
)
from tests.deploy.host import Host
from tests.deploy.monitoring import ALERTS, DEPLOY
from tests.deploy.pods import Pods
from tests.deploy.tools import compose, engines, run, tool
from tests.needs import ROOT
from tests.stack import SERVICES

AGENTS = {"grounding", "generation", "validation"}
ENGINES = {f"{name}-engine" for name in AGENTS}
MONITORED = {"monitoring": {"podMonitor": True, "prometheusRule": True, "namespace": "watch"}}


@pytest.fixture(scope="module", params=VARIANTS)
def objects(request):
    return render(VARIANTS[request.param])


def selected_by(selector, objects):
    return {
        name
        for name, pod in pods(objects).items()
        if selector.items() <= pod["metadata"]["labels"].items()
    }


def test_helm_lints_the_chart():
    done = helm("lint", "--strict", CHART, values=[MONITORED])
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_package_holds_the_files_that_the_chart_shares_with_compose(tmp_path):
    assert helm("package", CHART, f"--destination={tmp_path}").returncode == 0
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    with tarfile.open(tmp_path / f"marsql-{version}.tgz") as package:
        for path in (DEPLOY / "serve-vllm.sh", DEPLOY / "prometheus/alerts.yml"):
            assert package.extractfile(f"marsql/files/{path.name}").read() == path.read_bytes()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"image": ""}, "Set image"),
        ({"secrets": {"values": None}}, "Set either secrets.existingSecret"),
        ({"secrets": {"existingSecret": "both"}}, "Set either secrets.existingSecret"),
        ({"store": None}, "missing property 'store'"),
        ({"secrets": {"values": {"api-key": ""}}}, "needs api-key, for the orchestrator"),
        ({"services": {"orchestrator": {"replicas": 2}}}, "must share a store on PostgreSQL"),
        ({"store": {"url": "sqlite:///store.sqlite"}}, "/store/url"),
        ({"store": {"url": "postgresql://me:word@store/marsql"}}, "Move its password"),
        ({"services": {"sandbox": {"replica": 2}}}, "'replica' not allowed"),
        ({"services": {"grounding": {"engine": "lost"}}}, "there is no engines.lost"),
        ({"engines": {"grounding": {"model": ""}}}, "engines.grounding needs a model"),
        ({"engines": {"grounding": {"keyName": "other"}}}, "keyName goes with urls"),
        ({"engines": {"grounding": {"gpus": 0}}}, "/engines/grounding/gpus"),
        ({"pod": {"hostNetwork": True}}, "hostNetwork"),
        ({"monitoring": {"prometheusRule": True}}, "needs monitoring.podMonitor"),
        ({"monitoring": {"podMonitor": True}}, "Set monitoring.namespace"),
        ({"vllm": {"urls": ["http://own-engine:8000"]}}, "/vllm/urls"),
        (settings("agents", "[agents"), "config.agents.settings is not TOML"),
        (settings("sandbox", ""), "needs at least one [databases.NAME]"),
        (settings("orchestrator", '[databases.a]\nurl = "a"'), "Move [databases]"),
        (settings("agents", "[limits]\ndrain_s = 500"), "the chart's value drainSeconds"),
        (settings("orchestrator", 'keys.a.secret_file = "/etc/marsql/a"'), "names /etc/marsql/a."),
    ],
)
def test_values_that_cannot_work_are_refused_with_the_reason(values, message):
    done = helm("template", "marsql", CHART, values=[values])
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("release", "message"), [("m" * 30, "Shorten the release's"), ("1st", "Rename the release")]
)
def test_a_release_whose_objects_could_not_be_named_is_refused(release, message):
    assert message in helm("template", release, CHART, values=[]).stderr


def test_a_release_of_another_name_differs_in_its_names_alone():
    ours, other = (str(render(MONITORED, release=name)) for name in ("marsql", "blue"))
    assert not re.search(r"(?<!blue-)marsql-(?!\d)", other)
    assert other.replace("blue-marsql", "marsql").replace("blue", "marsql") == ours


def test_every_object_is_labelled_with_its_release_and_a_monitor_as_prometheus_wants():
    objects = render(MONITORED, {"monitoring": {"labels": {"release": "watch"}}})
    for kind, named in objects.items():
        for each in named.values():
            labels = each["metadata"]["labels"]
            assert labels["app.kubernetes.io/instance"] == "marsql"
            assert ("release" in labels) == (kind in ("PodMonitor", "PrometheusRule"))


def test_the_services_have_the_settings_that_they_have_in_compose(tmp_path):
    def loaded(variables):
        with patch.dict(os.environ, variables, clear=True):
            found = check_settings(read_settings())
        addresses = {"home": True, "engines": {"default": {"urls"}}, "services": set(SERVICES)}
        return found.model_dump(mode="json", exclude=addresses)  # in which secrets are stars

    objects = render(POSTGRES)
    ours, theirs = Pods(objects, tmp_path / "pods"), Host(compose(), tmp_path / "volumes")
    theirs.initialise()
    for name in SERVICES:
        main = container(pods(objects)[name])
        assert main["command"] == compose()[name]["command"]
        assert loaded(ours.options(name, main)["env"]) == loaded(theirs.options(name)["env"])


def test_an_engine_is_started_as_in_compose_on_a_card_of_its_own(tmp_path):
    objects = render()
    (tmp_path / "vllm").write_text('#!/bin/sh\nprintf "%s\\n" "$VLLM_API_KEY" "$@"\n')
    (tmp_path / "vllm").chmod(0o755)
    host, theirs = Pods(objects, tmp_path), engines(compose("multi-gpu"))
    for name in ENGINES:
        main = container(pods(objects)[name])
        given = host.options(name, main)["env"] | {"PATH": f"{tmp_path}:{os.defpath}"}
        key, _, model, *flags = run(*host.command(name, main), env=given).stdout.split()
        assert (key, main["image"]) == ("the-engine-key", theirs[name]["image"])
        assert model == theirs[name]["command"][0]
        assert {*theirs[name]["command"][1:], "--enable-prefix-caching"} <= set(flags)
        assert {each["name"] for each in main["env"]} == theirs[name]["environment"].keys()
        assert main["resources"]["limits"] == {"nvidia.com/gpu": 1}


def test_a_model_is_split_over_the_cards_that_its_engine_asks_for():
    found = pods(render(VARIANTS["replicas"]))
    for name, cards in {"generation-engine": 2, "grounding-engine": 1}.items():
        assert container(found[name])["resources"]["limits"] == {"nvidia.com/gpu": cards}
        assert f"--tensor-parallel-size={cards}" in container(found[name])["args"]


def test_an_engines_own_variables_are_laid_over_those_of_all_engines():
    shared = {"vllm": {"env": {"A": "all", "B": "all"}}}
    found = pods(render(shared, {"engines": {"generation": {"env": {"B": "own"}}}}))
    for name, value in {"generation-engine": "own", "validation-engine": "all"}.items():
        assert variables(container(found[name])).items() >= {"A": "all", "B": value}.items()


def test_only_the_agents_and_prometheus_may_call_the_engines():
    objects = render(MONITORED)
    policy = objects["NetworkPolicy"]["marsql-engines"]["spec"]
    [rule] = policy["ingress"]
    *ours, theirs = rule["from"]
    assert selected_by(policy["podSelector"]["matchLabels"], objects) == ENGINES
    callers = [selected_by(each["podSelector"]["matchLabels"], objects) for each in ours]
    assert set().union(*callers) == AGENTS
    assert theirs["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": "watch"}
    assert "NetworkPolicy" not in render({"networkPolicy": False})


def test_agents_call_every_replica_of_every_engine_that_is_started(objects):
    replicas = {
        f"http://{name}-{number}.{engine['spec']['serviceName']}:8000"
        for name, engine in objects.get("StatefulSet", {}).items()
        for number in range(engine["spec"]["replicas"])
    }
    urls = [variables(container(pods(objects)[n]))["MARSQL_ENGINES__DEFAULT__URLS"] for n in AGENTS]
    assert set(",".join(urls).split(",")) == (replicas or {"http://own-engine:8000"})


def test_each_workload_has_a_service_and_a_budget_that_select_it_alone(objects):
    for name, pod in pods(objects).items():
        service = objects["Service"][f"marsql-{name}"]["spec"]
        budget = objects["PodDisruptionBudget"][f"marsql-{name}"]["spec"]
        assert selected_by(service["selector"], objects) == {name}
        assert selected_by(budget["selector"]["matchLabels"], objects) == {name}
        [port], [exposed] = container(pod)["ports"], service["ports"]
        assert (exposed["targetPort"], exposed["port"]) == (port["name"], port["containerPort"])


def test_no_pod_gets_the_links_that_marsql_would_read_as_settings_or_a_token(objects):
    for pod in pods(objects).values():
        assert pod["spec"]["enableServiceLinks"] is False
        assert pod["spec"]["automountServiceAccountToken"] is False


def test_no_mount_is_of_the_kind_that_a_kubelet_never_updates(objects):
    mounts = [mount for pod in pods(objects).values() for mount in container(pod)["volumeMounts"]]
    assert [mount for mount in mounts if "subPath" in mount] == []


def test_a_secret_reaches_only_the_pods_that_need_it(tmp_path):
    own = {"engines": {"validation": {"urls": ["http://own-engine:8000"]}}}
    files = [
        settings("orchestrator", "", sales="a"),
        {"config": {"sandbox": {"secretFiles": {"url": "b"}}}},
    ]
    Pods(render(POSTGRES, own, *files), tmp_path)
    needed_by = {
        "api-key": {"orchestrator"},
        "store-password": {"orchestrator"},
        "service-token": set(SERVICES),
        "engine-key": {"grounding", "generation", "grounding-engine", "generation-engine"},
        "sales": {"orchestrator"},
        "url": {"sandbox"},
    }
    for secret, readers in needed_by.items():
        assert {path.parent.parent.name for path in tmp_path.glob(f"*/*/{secret}")} == readers


@pytest.mark.parametrize("values", [{}, {"drainSeconds": 600}])
def test_a_service_is_given_longer_to_stop_than_it_pauses_and_drains(values):
    found = pods(render(values))
    for name in SERVICES:
        main = container(found[name])
        drain_s = int(variables(main)["MARSQL_LIMITS__DRAIN_S"])
        pause_s = main["lifecycle"]["preStop"]["sleep"]["seconds"]
        assert drain_s == values.get("drainSeconds", Limits().drain_s)
        assert found[name]["spec"]["terminationGracePeriodSeconds"] > pause_s + drain_s


@pytest.mark.parametrize(
    ("change", "replaced"),
    [
        (settings("orchestrator", 'keys.a.secret_file = "/etc/marsql/a"', a="secret"), set()),
        (settings("sandbox", 'limits.workers = 8\ndatabases.a.rows.t = "id = :id"'), set()),
        ({"secrets": {"values": {"api-key": "new"}}}, set()),
        (settings("orchestrator", "limits.questions = 4"), {"orchestrator"}),
        (settings("agents", "agents.generation.temperature = 1.0"), AGENTS),
        ({"secrets": {"values": {"service-token": "new"}}}, set(SERVICES)),
        ({"secrets": {"values": {"engine-key": "new"}}}, AGENTS | ENGINES),
        ({"secrets": {"values": {"hf-token": "new"}}}, ENGINES),
    ],
)
def test_a_change_replaces_only_the_pods_that_cannot_reload_it(change, replaced):
    before, after = render(), render(change)
    assert after != before
    assert {name for name, pod in pods(after).items() if pod != pods(before)[name]} == replaced


def test_every_pod_is_scraped_under_the_job_that_it_has_in_compose():
    assert not render().keys() & {"PodMonitor", "PrometheusRule"}
    objects = render(MONITORED)
    monitor = objects["PodMonitor"]["marsql-pods"]["spec"]
    [endpoint] = monitor["podMetricsEndpoints"]
    jobs = {}
    for name in selected_by(monitor["selector"]["matchLabels"], objects):
        pod = pods(objects)[name]
        assert endpoint["port"] in [port["name"] for port in container(pod)["ports"]]
        jobs[name] = pod["metadata"]["labels"][monitor["jobLabel"]]
    assert jobs == {name: name for name in SERVICES} | dict.fromkeys(ENGINES, "engines")


@pytest.mark.slow
def test_an_alert_fires_on_its_own_releases_trouble_and_not_on_anothers_or_an_update(tmp_path):
    objects = render(MONITORED)
    rules = objects["PrometheusRule"]["marsql-alerts"]["spec"]
    [endpoint] = objects["PodMonitor"]["marsql-pods"]["spec"]["podMetricsEndpoints"]
    [(label, ours)] = [(r["targetLabel"], r["replacement"]) for r in endpoint["relabelings"]]
    rendered = {rule.get("alert"): rule for group in rules["groups"] for rule in group["rules"]}
    cases = yaml.safe_load(Path(__file__).with_name("alerts.yml").read_text())

    def of(release, series):
        return [
            {"series": f'{name}{{{label}="{release}"}}'.replace("}{", ","), "values": values}
            for name, values in (cases["healthy"] | series).items()
        ]

    def scenario(name, series, alerts):
        expected = {"alertname": name, "eval_time": "40m", "exp_alerts": alerts}
        return {"interval": "1m", "input_series": series, "alert_rule_test": [expected]}

    tests = []
    for name, rule in ALERTS.items():
        trouble, labels = cases[name]["series"], cases[name].get("labels", {}) | rule["labels"]
        alert = {
            "exp_labels": labels | {label: ours},
            "exp_annotations": rendered[name]["annotations"],
        }
        tests.append(scenario(name, of(ours, trouble) + of("other", {}), [alert]))
        tests.append(scenario(name, of(ours, {}) + of("other", trouble), []))
    surge = {'up{job="sandbox", instance="old"}': "_x15 1x3 stale"}
    tests.append(scenario("ReplicaLost", of(ours, surge), []))
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(rules))
    (tmp_path / "test.yml").write_text(
        yaml.safe_dump({"rule_files": ["rules.yml"], "tests": tests})
    )
    run(tool("promtool"), "test", "rules", tmp_path / "test.yml")
    assert "docker" not in str(rules)


def test_the_values_in_the_manual_render_and_their_settings_load(tmp_path):
    page = (ROOT / "docs/how-to/kubernetes.md").read_text()
    examples = [yaml.safe_load(text) for text in re.findall(r"(?s)```yaml\n(.*?)```", page)]
    assert examples
    for number, values in enumerate(examples):
        objects = render(values)
        host = Pods(objects, tmp_path / str(number))
        for name in SERVICES:
            given = host.options(name, container(pods(objects)[name]))["env"]
            with patch.dict(os.environ, given, clear=True):
                check_settings(read_settings())
