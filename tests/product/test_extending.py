"""The manual's Extend pages show code that exists, and commands that work."""

import re

import pytest

from tests.needs import ROOT
from tests.plugins import EXAMPLE, declare, example_installed, visible
from tests.product.test_tutorial import shell


def blocks(page, language):
    text = (ROOT / f"docs/extend/{page}.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("kind", ["recipe", "selector", "engine", "database", "reward"])
def test_each_page_shows_the_examples_file(kind):
    assert blocks(kind, "python") == [(EXAMPLE / f"marsql_example/{kind}.py").read_text()]


def test_the_list_is_what_the_command_prints(marsql, tmp_path):
    with example_installed(tmp_path):
        assert blocks("index", "console")[0].endswith(marsql("plugins").out)


def test_a_selector_of_ones_own_is_tried_with_no_model(tmp_path):
    (tmp_path / "shortest.py").write_text(blocks("index", "python")[0])
    declare(tmp_path, "my-plugins", {"marsql.selectors": {"shortest": "shortest:SHORTEST"}})
    commands = blocks("selector", "sh")[0].replace("variety", "shortest")
    with visible(tmp_path):
        done = shell(f"set -e\n{commands}", tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search(r"shortest\D+100", done.stdout)
