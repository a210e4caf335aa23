"""What the compose files promise, as Compose itself reads them."""

import os
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import get_args
from unittest.mock import patch

import pytest

from marsql_core.contracts.jobs import RoleName
from marsql_core.methods.choices import choose
from marsql_core.settings.loading import check_settings, read_settings
from marsql_core.settings.sections import Limits
from tests.deploy.host import Host
from tests.deploy.tools import RECIPES, VARIANTS, compose, engines, mounting
from tests.needs import ROOT
from tests.stack import SERVICES

ROLES = {
    "grounding": ["grounding"],
    "generation": ["generation", "planner", "fixer"],
    "validation": ["validation", "critic", "selector"],
}


@pytest.fixture(params=VARIANTS)
def services(request):
    return compose(request.param)


@pytest.fixture
def settings_of(tmp_path):
    """Loads a service's settings from its variables and mounts. Each secret is its own name."""
    for secret in ("api-key", "service-token", "engine-key", "store-password"):
        (tmp_path / secret).mkdir()
        (tmp_path / secret / "value").write_text(secret)

    def load(services, name):
        host, variables = Host(services, tmp_path), services[name]["environment"]
        mounted = {variable: host.mounted(name, value) for variable, value in variables.items()}
        with patch.dict(os.environ, mounted, clear=True):
            return check_settings(read_settings())

    return load


def engine_of(settings, role):
    return settings.engine(settings.agent(role).engine)


def started_before(services, name):
    earlier = services[name].get("depends_on", {})
    return set(earlier).union(*(started_before(services, other) for other in earlier))


def test_every_compose_file_is_a_tested_variant():
    found = {path.name.split(".")[1] for path in ROOT.glob("docker-compose.*.yml")}
    assert found - {"override"} == set(VARIANTS) - {"default"}


def test_only_the_orchestrator_and_grafana_publish_ports_and_on_loopback(services):
    published = {
        (name, port["host_ip"]) for name in services for port in services[name].get("ports", [])
    }
    assert published == {("orchestrator", "127.0.0.1"), ("grafana", "127.0.0.1")}


def test_no_service_has_or_can_gain_a_capability(services):
    for service in services.values():
        assert service["cap_drop"] == ["ALL"]
        assert service["security_opt"] == ["no-new-privileges:true"]
        assert not service.keys() & {"cap_add", "privileged"}


def test_a_secret_reaches_only_those_that_need_it_and_only_init_writes_it(services):
    needed_by = {
        "api-key": {"orchestrator"},
        "service-token": set(SERVICES),
        "engine-key": ROLES.keys() | engines(services).keys(),
        "grafana-password": {"grafana"},
        "store-password": {"orchestrator", "store"},
    }
    for secret, readers in needed_by.items():
        mounts = mounting(services, secret)
        assert mounts.keys() == {"init", *readers}
        assert {name for name, mount in mounts.items() if mount.get("read_only")} == readers
        assert all("build" in services[n] or services[n]["group_add"] == ["10001"] for n in readers)


def test_only_the_orchestrator_can_reach_the_store(services):
    [network] = services["store"]["networks"]
    assert {n for n in services if network in services[n].get("networks", ())} == {
        "orchestrator",
        "store",
    }


def test_our_image_owns_every_folder_that_init_writes(services):
    words = (ROOT / "deploy/Dockerfile").read_text().split()
    assert all(mount["target"] in words for mount in services["init"]["volumes"])


def test_every_bound_path_exists(services):
    mounts = [mount for service in services.values() for mount in service["volumes"]]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")


def test_the_sandbox_can_write_only_its_cache_and_is_bounded(services):
    sandbox = services["sandbox"]
    assert sandbox["read_only"]
    assert [m["source"] for m in sandbox["volumes"] if not m.get("read_only")] == ["sandbox-cache"]
    assert sandbox["mem_limit"] == sandbox["memswap_limit"]
    assert sandbox["pids_limit"] > 0


def test_a_service_is_given_longer_to_stop_than_it_drains(services):
    for name in SERVICES:
        minutes, seconds = re.fullmatch(
            r"(\d+)m(\d+)s", services[name]["stop_grace_period"]
        ).groups()
        drain_s = int(services[name]["environment"]["MARSQL_LIMITS__DRAIN_S"])
        assert 60 * int(minutes) + int(seconds) > drain_s == Limits().drain_s


def test_every_role_has_a_running_engine_and_its_key_and_none_is_embedded(services, settings_of):
    assert {role for roles in ROLES.values() for role in roles} == set(get_args(RoleName))
    running = {f"http://{name}:8000/" for name in engines(services)}
    for name, roles in ROLES.items():
        settings = settings_of(services, name)
        for engine in (engine_of(settings, role) for role in roles):
            assert engine.urls
            assert set(map(str, engine.urls)) <= running
            assert engine.api_key.get_secret_value() == "engine-key"


def test_agents_wait_for_the_engines_that_they_call_and_none_is_idle(services, settings_of):
    called = set()
    for name, roles in ROLES.items():
        settings = settings_of(services, name)
        hosts = {url.host for role in roles for url in engine_of(settings, role).urls}
        assert hosts == engines(services[name]["depends_on"]).keys()
        called |= hosts
    assert called == engines(services).keys()


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_default_recipe_is_the_variants_and_grounding_expects_it(variant, settings_of):
    chosen = {name: choose(settings_of(compose(variant), name).pipeline) for name in SERVICES}
    assert chosen["orchestrator"].recipe == (variant if variant in RECIPES else "mars")
    assert chosen["grounding"].grounder == chosen["orchestrator"].grounder


def test_each_role_of_mats_has_an_engine_of_its_own_whose_model_can_be_changed(
    settings_of, tmp_path
):
    homes = {role: name for name, (_, *more) in ROLES.items() for role in more}
    (tmp_path / ".env").write_text("".join(f"{role.upper()}_MODEL=my/{role}\n" for role in homes))
    services = compose("mats", tmp_path / ".env")
    assert len(engines(services)) == len(homes) == 4
    for role, name in homes.items():
        [url] = engine_of(settings_of(services, name), role).urls
        assert services[url.host]["command"][0] == f"my/{role}"


def test_prometheus_can_find_every_engine(services):
    for engine in engines(services).values():
        assert engine["networks"]["default"]["aliases"] == ["engines"]


@pytest.mark.parametrize("variant", [variant for variant in VARIANTS if variant != "cpu"])
def test_engines_that_share_a_card_fit_on_it_and_start_in_turn(variant):
    services, cards = compose(variant), defaultdict(list)
    for name, engine in engines(services).items():
        [device] = engine["deploy"]["resources"]["reservations"]["devices"]
        cards[device["device_ids"][0]].append(name)
    for names in cards.values():
        names.sort(key=lambda name: len(started_before(services, name)))
        flags = " ".join(word for name in names for word in services[name]["command"])
        assert sum(map(float, re.findall(r"utilization=(\S+)", flags))) < 0.93
        assert list(services[names[0]]["depends_on"]) == ["init"]
        for earlier, later in pairwise(names):
            assert services[later]["depends_on"][earlier]["condition"] == "service_healthy"


def test_every_engine_can_serve_a_checkpoint_and_every_agent_can_read_its_style(services):
    mounts = mounting(services, "runs")
    assert mounts.keys() == ROLES.keys() | engines(services).keys()
    assert all(mount["target"] == "/runs" and mount["read_only"] for mount in mounts.values())


@pytest.mark.parametrize("variant", VARIANTS)
def test_one_variable_chooses_the_cuda_build_of_every_gpu_engine(variant, tmp_path):
    (tmp_path / ".env").write_text("VLLM_CUDA=cu129\n")
    usual, chosen = compose(variant), compose(variant, tmp_path / ".env")
    suffix = "" if variant == "cpu" else "-cu129"
    for name, engine in engines(usual).items():
        assert re.fullmatch(r"vllm/[\w-]+:v[\d.]+", engine["image"])
        assert chosen[name] == engine | {"image": engine["image"] + suffix}


def test_the_cpu_variant_asks_for_no_card():
    assert not any("deploy" in service for service in compose("cpu").values())


def test_the_example_lists_every_variable_and_no_other():
    files = "".join(path.read_text() for path in ROOT.glob("docker-compose*.yml"))
    listed = re.findall(r"^#(\w+)=", (ROOT / ".env.example").read_text(), re.MULTILINE)
    assert set(listed) == {"COMPOSE_FILE", *re.findall(r"\$\{(\w+)", files)}


@pytest.mark.parametrize("variant", ["default", "mats"])
def test_the_example_gives_the_defaults_and_mounts_ones_own_folders(variant, tmp_path):
    example = (ROOT / ".env.example").read_text()
    (tmp_path / ".env").write_text(re.sub(r"(?m)^#(?=\w+=)", "", example))
    services = compose(variant, tmp_path / ".env")
    assert engines(services) == engines(compose(variant))
    assert mounting(services, "/srv/marsql/databases")["sandbox"]["read_only"]
    assert mounting(services, "/srv/marsql/config/sandbox").keys() == {"sandbox"}
