import os
import subprocess
from pathlib import Path

import pytest

from tests.needs import ROOT
from tests.trainer.cluster.head import openrlhf_python, openrlhf_variables


@pytest.mark.slow
def test_the_real_openrlhf_runs_our_agent_and_takes_our_commands(tmp_path):
    """In a process of its own: transformers and TRL behave otherwise if they can see DeepSpeed."""
    tests = Path(__file__).with_name("in_openrlhf.py")
    done = subprocess.run(
        [openrlhf_python(), "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path}/t", tests],
        cwd=ROOT,
        env=os.environ | openrlhf_variables() | {"HF_DATASETS_CACHE": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(done.stdout)
    assert done.returncode == 0
