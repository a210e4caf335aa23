"""What some tests need from outside. Without it they skip; in CI, which supplies it, they fail."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must supply this: {reason}")
    pytest.skip(reason)


def shared_data(relative):
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        missing(f"the public data set {relative} is not in ../shared/data")
    return path


def program(name):
    found = shutil.which(name)
    if found is None:
        missing(f"{name} is not on PATH")
    return found
