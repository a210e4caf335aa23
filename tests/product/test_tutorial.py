"""The tutorial's commands, read from the page, print what the page shows.

Its install step is left to the test of an install in `test_real_model.py`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.needs import ROOT

AFTER_INSTALL = (ROOT / "docs/start/tutorial.md").read_text().partition("## Make a database")[2]
STEPS = re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", AFTER_INSTALL, re.DOTALL)
"""Each command, with the output that the page shows below it."""
WITH_MODEL = [step for step in STEPS if "--model" in step[0]]
MAKE_DATABASE, *QUERIES = [step for step in STEPS if step not in WITH_MODEL]


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "120", "PYTHONUTF8": "1"}
    return subprocess.run(
        ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    shell(MAKE_DATABASE[0], folder).check_returncode()
    return folder


def test_the_queries_print_what_the_page_shows(folder):
    assert QUERIES
    for command, shown in QUERIES:
        done = shell(command, folder)
        assert done.stdout + done.stderr == shown


@pytest.mark.slow
def test_the_model_gives_the_answer_that_the_page_shows(folder):
    assert WITH_MODEL
    for command, shown in WITH_MODEL:
        done = shell(command, folder)
        assert done.returncode == 0, done.stderr
        # The last line has the time taken, and votes that a processor's rounding can change.
        assert done.stdout.partition("Confidence")[0] == shown.partition("Confidence")[0]
