"""The Dockerfile's install step and health check, run without Docker."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.deploy.host import PORTUGAL, Host
from tests.deploy.tools import compose, run
from tests.needs import ROOT
from tests.scripted import solution
from tests.stack import SERVICES

pytestmark = pytest.mark.slow

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Installs what a service's image does, from the files that `.dockerignore` lets in."""
    context = tmp_path_factory.mktemp("context")
    for name in re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()):
        (context / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, context / name)

    shutil.copytree(ROOT / "examples/plugin", context / "plugins/example")

    @cache
    def install(extras):
        folder = tmp_path_factory.mktemp("image")
        step = re.search(r"(?m)^RUN (.*pip.*)", DOCKERFILE)[1].replace("/opt/marsql", str(folder))
        variables = os.environ | {"EXTRAS": extras, "PATH": str(Path(sys.executable).parent)}
        variables["PIP_COMPILE"] = "false"  # bytecode for modules that will never be imported
        run("/bin/sh", "-c", step, cwd=context, env=variables)
        return folder / "bin"

    return lambda service: install(service["build"].get("args", {}).get("EXTRAS", ""))


def is_healthy(host, name):
    check = re.search(r"(?m)^HEALTHCHECK .* CMD (.*)", DOCKERFILE)[1]
    command = json.loads(check.replace("8400", str(host.ports[name])))
    return subprocess.run(command, capture_output=True, **host.options(name)).returncode == 0


def test_each_service_starts_in_its_image_and_is_healthy_only_while_it_runs(
    programs, tmp_path, cast
):
    cast.stage([solution(PORTUGAL)])
    with Host(compose(), tmp_path, programs).up(cast) as host:
        assert host.ask(host.secret("api-key")).json()["sql"] == PORTUGAL
        assert all(is_healthy(host, name) for name in SERVICES)
    assert not is_healthy(host, "orchestrator")


@pytest.mark.parametrize("name", SERVICES)
def test_a_folder_in_plugins_is_installed_in_every_image(programs, name):
    command = [programs(compose()[name]) / "marsql", "plugins", "--json"]
    assert "thrifty" in json.loads(subprocess.check_output(command))["recipes"]


@pytest.mark.parametrize("name", SERVICES)
def test_an_image_has_only_the_drivers_that_it_needs_and_no_torch(programs, name):
    packages = programs(compose()[name]).parent.glob("lib/*/site-packages/*")
    drivers = {"psycopg", "pymysql", "duckdb", "python_calamine", "trino"}
    heavy = {path.name for path in packages} & {*drivers, "torch", "pip"}
    assert heavy == {"sandbox": drivers, "orchestrator": {"psycopg"}}.get(name, set())
