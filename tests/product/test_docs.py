"""The reference pages are checked against the code."""

import re

import pytest

from marsql_core.contracts.answers import Answer, Question
from marsql_core.contracts.errors import error_classes
from marsql_core.settings.sections import Section
from tests.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def missing_from(page, names):
    text = (ROOT / "docs" / page).read_text()
    return [name for name in names if not re.search(rf"`\[?{name}\b", text)]


@pytest.mark.parametrize("section", Section.__subclasses__())
def test_every_setting_is_documented(section):
    assert missing_from("settings.md", section.model_fields) == []


def test_every_field_and_problem_code_is_documented():
    codes = [kind.code for kind in error_classes()]
    assert missing_from("api.md", [*Question.model_fields, *Answer.model_fields, *codes]) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
