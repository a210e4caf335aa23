"""Searching the history and the schema, and opening a colleague's answer."""

import json

import httpx
import pytest
from playwright.async_api import expect

from tests.page.browsing import marsql_serving
from tests.sandbox.databases import create
from tests.sandbox.engines.tenants import MARKER, RULES, script
from tests.scripted import solution

pytestmark = pytest.mark.slow


async def test_an_old_answer_is_found_by_its_words(visitor, server, cast):
    cast.stage([solution("SELECT COUNT(*) FROM invoices")])
    async with httpx.AsyncClient(base_url=server, timeout=60, verify=False) as http:
        for question in ["The needle in May?", *(f"Straw {n}?" for n in range(40))]:
            asked = {"database": "wide", "question": question, "trajectories": 1}
            (await http.post("/v1/ask", json=asked)).raise_for_status()
    await visitor.find("combobox", "Database").select_option("wide")
    await visitor.find("tab", "History").click()
    await visitor.find("searchbox", "Find a question or query").fill("may NEEDLE")
    links = visitor.find("tabpanel", "History").locator(".question")
    await expect(links).to_have_text(["The needle in May?"])


async def test_the_best_of_300_tables_come_first(visitor):
    await visitor.find("combobox", "Database").select_option("wide")
    await expect(visitor.find("tabpanel", "Schema")).to_contain_text("300 tables")
    for words, best in {
        "orders of the customers": "customer_orders",
        "order line": "CustomerOrderLines",
        "invioce": "invoices",
        "log 12": "log_12",
    }.items():
        await visitor.find("searchbox", "Find a table or column").fill(words)
        await expect(visitor.page.locator("#schema summary").first).to_have_text(best)


async def test_a_shared_address_opens_on_the_readers_own_rows(visit, tmp_path, cast):
    async def signed_in(url, key):
        visitor = await visit(url)
        await visitor.page.get_by_label("Key", exact=True).fill(key)
        await visitor.press("Use key")
        return visitor

    flags = [f"--set=databases.saas.url={create(tmp_path / 'saas.sqlite', script(7, 8))}"]
    flags.append(f"--set=databases.saas.rows={json.dumps(RULES)}")
    for key, tenant in ("ana", 7), ("bo", 8):
        flags += [f"--set=keys.{key}.secret={key}", f"--set=keys.{key}.attributes.tenant={tenant}"]
    cast.stage([solution(sql := "SELECT name FROM customers ORDER BY id LIMIT 1")])
    with marsql_serving(tmp_path, cast.url, *flags) as url:
        owner = await signed_in(f"{url}/", "bo")
        await owner.ask("Who came first?")
        await expect(owner.cells).to_contain_text([MARKER])
        await owner.press("Share")
        reader = await signed_in(
            await owner.find("textbox", "Address to share").input_value(), "ana"
        )
        await expect(reader.cells).to_have_text(["Oslo Mills 2"])
        await expect(reader.editor).to_have_value(sql)
        assert MARKER not in await reader.page.content()
        for unoffered in "Right", "Delete", "Stop sharing", "Ask follow-up":
            await expect(reader.find("button", unoffered)).to_have_count(0)

        await owner.press("Stop sharing")
        await expect(owner.find("button", "Share")).to_be_visible()
        await reader.page.reload()
        await expect(reader.page.get_by_role("alert")).to_contain_text("no such answer")
        owner.was_refused(401)
        reader.was_refused(401, 404)
