"""The reference pages are checked against the code."""

import re

import pytest
from markdown.extensions.toc import slugify

from marsql_core.contracts.answers import Answer, Question
from marsql_core.contracts.errors import error_classes
from marsql_core.settings.sections import Section
from tests.needs import ROOT

DOCS = ROOT / "docs"


def missing_from(page, names):
    text = (DOCS / "reference" / page).read_text()
    return [name for name in names if not re.search(rf"`\[?{name}\b", text)]


def sections(parent=Section):
    return [each for child in parent.__subclasses__() for each in (child, *sections(child))]


@pytest.mark.parametrize("section", sections())
def test_every_setting_is_documented(section):
    assert missing_from("settings.md", section.model_fields) == []


def test_every_field_and_problem_code_is_documented():
    codes = [kind.code for kind in error_classes()]
    assert missing_from("api.md", [*Question.model_fields, *Answer.model_fields, *codes]) == []


def test_the_readmes_links_lead_somewhere():
    """`make docs` checks the links inside the manual, and does not see the README."""
    links = re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)", (ROOT / "README.md").read_text())
    assert [path for path, _ in links if not (ROOT / path).exists()] == []
    for path, anchor in links:
        if anchor:
            headings = re.findall(r"^#+ (.+)", (ROOT / path).read_text(), re.MULTILINE)
            assert anchor in [slugify(heading, "-") for heading in headings]


def test_every_page_is_in_the_navigation():
    listed = re.findall(r"- (\S+\.md)", (ROOT / "mkdocs.yml").read_text())
    assert {DOCS / path for path in listed} == set(DOCS.rglob("*.md"))


def test_no_link_leaves_the_site_for_a_file_of_the_repository():
    for page in DOCS.rglob("*.md"):
        for link in re.findall(r"\]\((\.\./[^)#]+)", page.read_text()):
            assert (page.parent / link).resolve().is_relative_to(DOCS.resolve()), page
