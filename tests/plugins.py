"""Making plug-ins visible to this process and its children, as installing them would."""

import os
import tomllib
from contextlib import contextmanager

import pytest

from marsql.registries import REGISTRIES
from marsql_core import registry
from tests.needs import ROOT

EXAMPLE = ROOT / "examples/plugin"


@contextmanager
def visible(*folders):
    def forget():
        registry.installed.cache_clear()
        for each in REGISTRIES:
            each._loaded.clear()

    with pytest.MonkeyPatch.context() as patch:
        for folder in folders:
            patch.syspath_prepend(folder)
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        forget()
        try:
            yield
        finally:
            forget()


def declare(folder, name, groups):
    """Write the metadata of a distribution with these entry points."""
    (info := folder / f"{name.replace('-', '_')}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    lines = [
        line
        for group, points in groups.items()
        for line in (f"[{group}]", *map(" = ".join, points.items()))
    ]
    (info / "entry_points.txt").write_text("\n".join(lines))


def example_installed(folder):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    declare(folder, project["name"], project["entry-points"])
    return visible(folder, EXAMPLE)
