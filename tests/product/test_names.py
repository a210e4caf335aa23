"""A class's name leads to one place."""

import re
from collections import Counter

from tests.needs import ROOT


def test_no_two_classes_share_a_name():
    folders = ["marsql", "core", "services", "evaluation", "trainer"]
    source = "".join(path.read_text() for name in folders for path in (ROOT / name).rglob("*.py"))
    counts = Counter(re.findall(r"^class _?(\w+)", source, re.MULTILINE))
    assert "Answer" in counts
    assert [name for name, count in counts.items() if count > 1] == []
