"""What the compose files promise, as Compose itself reads them."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from marsql_core.settings import Limits
from tests.deploy.tools import VARIANTS, compose, engines
from tests.needs import ROOT
from tests.stack import SERVICES

AGENTS = {"grounding", "generation", "validation"}


@pytest.fixture(params=VARIANTS)
def services(request):
    return compose(request.param)


def mounting(services, volume):
    return {
        name: mount
        for name, service in services.items()
        for mount in service["volumes"]
        if mount["source"] == volume
    }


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
        "engine-key": AGENTS | engines(services).keys(),
        "grafana-password": {"grafana"},
    }
    for secret, readers in needed_by.items():
        mounts = mounting(services, secret)
        assert mounts.keys() == {"init", *readers}
        assert {name for name, mount in mounts.items() if mount.get("read_only")} == readers
        assert all("build" in services[n] or services[n]["group_add"] == ["10001"] for n in readers)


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


def test_agents_wait_for_the_engines_that_they_call_and_none_is_idle(services):
    called = set()
    for name in AGENTS:
        urls = services[name]["environment"]["MARSQL_ENGINES__DEFAULT__URLS"].split(",")
        hosts = {urlsplit(url).hostname for url in urls}
        assert hosts == engines(services[name]["depends_on"]).keys()
        called |= hosts
    assert called == engines(services).keys()


@pytest.mark.parametrize("variant", ["default", "24gb", "multi-gpu"])
def test_engines_that_share_a_card_fit_on_it_and_start_in_turn(variant):
    services, cards = compose(variant), defaultdict(list)
    for name, engine in engines(services).items():
        [device] = engine["deploy"]["resources"]["reservations"]["devices"]
        cards[device["device_ids"][0]].append(name)
    for names in cards.values():
        flags = " ".join(word for name in names for word in services[name]["command"])
        assert sum(map(float, re.findall(r"utilization=(\S+)", flags))) < 0.93
        assert list(services[names[0]]["depends_on"]) == ["init"]
        for earlier, later in pairwise(names):
            assert services[later]["depends_on"][earlier]["condition"] == "service_healthy"


def test_the_cpu_variant_asks_for_no_card():
    assert not any("deploy" in service for service in compose("cpu").values())


def test_the_example_lists_every_variable_and_no_other():
    files = "".join(path.read_text() for path in ROOT.glob("docker-compose*.yml"))
    listed = re.findall(r"^#(\w+)=", (ROOT / ".env.example").read_text(), re.MULTILINE)
    assert set(listed) == {"COMPOSE_FILE", *re.findall(r"\$\{(\w+)", files)}


def test_the_example_gives_the_defaults_and_mounts_ones_own_folders(tmp_path):
    example = (ROOT / ".env.example").read_text()
    (tmp_path / ".env").write_text(re.sub(r"(?m)^#(?=\w+=)", "", example))
    services = compose("default", tmp_path / ".env")
    assert engines(services) == engines(compose())
    assert mounting(services, "/srv/marsql/databases")["sandbox"]["read_only"]
    assert mounting(services, "/srv/marsql/config/sandbox").keys() == {"sandbox"}
