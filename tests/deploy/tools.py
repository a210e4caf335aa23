"""The programs that `.ci/install-deploy-tools` leaves."""

import json
import subprocess
from functools import cache

from tests.engines.real_servers import TOOLS
from tests.needs import ROOT, missing

VARIANTS = ("default", "24gb", "multi-gpu", "cpu", "mats", "sql-r1")
RECIPES = {"mats", "sql-r1"}
"""The variants that serve a recipe's own models, and are named after it."""


def tool(name):
    found = next((TOOLS / "deploy").glob(f"**/bin/{name}"), None)
    return found or missing(f"{name} is not installed; run .ci/install-deploy-tools")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@cache
def compose(variant="default", env_file="/dev/null", *, train=False, only=()):
    """The services as Compose itself resolves them, whatever is in this shell or in `.env`.

    `train` turns that profile on. `only` names services, which bring those that they depend on.
    """
    flags = ["--file=docker-compose.yml", f"--env-file={env_file}"]
    if variant != "default":
        flags.append(f"--file=docker-compose.{variant}.yml")
    if train:
        flags.append("--profile=train")
    command = [tool("docker-compose"), *flags, "config", "--format=json", *only]
    done = run(*command, cwd=ROOT, env={})
    assert done.stderr == ""
    return json.loads(done.stdout)["services"]


def mounting(services, volume):
    return {
        name: mount
        for name, service in services.items()
        for mount in service["volumes"]
        if mount["source"] == volume
    }


def engines(services):
    return {name: service for name, service in services.items() if "-engine" in name}
