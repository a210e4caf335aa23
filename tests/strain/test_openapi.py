"""Schemathesis sends what each OpenAPI document allows, and what it forbids."""

import os
import subprocess
import sys

import httpx
import pytest

from tests.needs import ROOT

pytestmark = pytest.mark.slow

SCHEMATHESIS = [sys.executable, "-m", "schemathesis.cli", "run"]
FLAGS = [
    "--seed=1",
    "--phases=coverage,fuzzing",
    "--max-examples=25",
    "--checks=no_failure_of_ours",
]


def successes(server, route):
    lines = httpx.get(f"{server.url}/metrics", verify=False).text.splitlines()
    counted = [line for line in lines if f'route="{route}"' in line and 'status="200"' in line]
    return sum(float(line.split()[-1]) for line in counted)


@pytest.mark.parametrize(
    ("service", "main_route"), [("orchestrator", "/v1/ask"), ("sandbox", "/v1/execute")]
)
def test_no_request_meets_a_server_error(stack, tmp_path, service, main_route):
    server = stack[service]
    before = successes(server, main_route)
    run = subprocess.run(
        [*SCHEMATHESIS, f"{server.url}/openapi.json", *FLAGS],
        env=os.environ | {"SCHEMATHESIS_HOOKS": "tests.strain.fuzzing", "PYTHONPATH": str(ROOT)},
        cwd=tmp_path,  # where it keeps the examples that it has tried
        capture_output=True,
        text=True,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    assert successes(server, main_route) > before
