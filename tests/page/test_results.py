"""Tables, charts, plans and CSV, in a browser."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.scripted import giving, solution

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def counting(to):
    return (
        f"WITH RECURSIVE c(n) AS (VALUES (1) UNION SELECT n + 1 FROM c LIMIT {to}) SELECT * FROM c"
    )


async def test_markup_stays_text_and_large_integers_stay_exact(visitor, cast):
    sql = giving(f"'{MARKUP}' AS \"{MARKUP}\", 9007199254740993, -9223372036854775807")
    cast.stage([f"<think>{MARKUP}</think>{solution(sql)}"])
    await visitor.ask(MARKUP)
    values = [MARKUP, "9007199254740993", "-9223372036854775807"]
    await expect(visitor.cells).to_have_text(values)
    await visitor.page.reload()  # and so from the store
    await expect(visitor.cells).to_have_text(values)
    await visitor.press("Trajectory 1: result A, 1 turn")
    await expect(visitor.find("region", "Trajectory 1").locator("p")).to_contain_text(MARKUP)
    await expect(visitor.find("heading", MARKUP)).to_be_visible()
    await expect(visitor.page.locator("main img, aside img, b:text-is('bold')")).to_have_count(0)
    assert (await visitor.download())[1][1] == values


async def test_formulas_stay_text_in_the_csv_and_numbers_stay_numbers(visitor):
    written = {
        "'=1+1'": "'=1+1",
        "'+1'": "'+1",
        "'-1+1'": "'-1+1",
        "'@SUM(A1)'": "'@SUM(A1)",
        "' =1'": "' =1",
        "char(9) || 'a'": "'\ta",
        "-5": "-5",
        "-1.5e-9": "-1.5e-9",
        "'-1.50'": "-1.50",
        "0.1 + 0.2": "0.30000000000000004",
        "'a,\"b\"' || char(10) || '年'": 'a,"b"\n年',
        "NULL": "",
    }
    await visitor.ask("Anything to export?")
    await visitor.run(" UNION ALL ".join(f'SELECT {value} AS "=name"' for value in written))
    rows = [["'=name"], *([text] for text in written.values())]
    assert await visitor.download() == ("bookshop.csv", rows)


async def test_the_csv_of_a_cut_result_is_whole_or_says_that_it_is_not(visitor):
    await visitor.ask("Anything long?")
    await visitor.run(counting(2500))
    await expect(visitor.answer).to_contain_text("First 1,000 rows; there are more")
    name, rows = await visitor.download()
    assert (name, len(rows), rows[-1]) == ("bookshop.csv", 2501, ["2500"])

    await visitor.run(counting(3001))
    name, rows = await visitor.download()
    assert (name, len(rows)) == ("bookshop-partial.csv", 1001)
    await expect(visitor.page.get_by_role("alert")).to_contain_text("only the first 1,000 rows")
    visitor.was_refused(422)


async def test_a_chart_is_drawn_only_where_it_suits(visitor):
    yearly = "SELECT year, COUNT(*) AS n FROM books GROUP BY year ORDER BY"
    monthly = "COUNT(*) AS n FROM sales GROUP BY 1 ORDER BY 1"
    months = "SELECT n % 2 AS sold, 202401 + n * 3 % 5"
    charts = {
        "SELECT id, title, price - 30 AS gap FROM books": ["Bar chart of gap by title"],
        f"{yearly} year": ["Line chart of n by year"],
        f"{yearly} n, year DESC": ["Bar chart of n by year"],
        "SELECT sold_on, nullif(copies, 1) AS n FROM sales": ["Line chart of n by sold_on"],
        f"SELECT 0 + strftime('%Y%m', sold_on) AS ym, {monthly}": ["Line chart of n by ym"],
        f"SELECT strftime('%Y%m', sold_on) AS ym, {monthly}": ["Line chart of n by ym"],
        f"SELECT 2024 + n / 12 AS year, 1 + n % 12 AS month, n FROM ({counting(14)})": [
            "Line chart of n by year and month"
        ],
        f"SELECT 'group ' || n AS name, n FROM ({counting(30)})": ["Bar chart of n by name"],
        f"{months} AS ym FROM ({counting(5)})": ["Line chart of sold by ym"],
        f"{months} AS order_id FROM ({counting(5)})": ["Bar chart of sold by order_id"],
        "SELECT city, id FROM shops": [],
        "SELECT genre_id, price FROM books": [],
        "SELECT 'sale ' || id, copies FROM sales": [],
        "SELECT title, 1e999 AS endless FROM books": [],
    }
    await visitor.ask("Anything to draw?")
    for sql, names in charts.items():
        await visitor.run(sql)
        drawn = await visitor.answer.get_by_role("img").all()
        assert [await chart.get_attribute("aria-label") for chart in drawn] == names, sql


async def test_edited_sql_is_explained_and_goes_through_the_sandbox(visitor):
    await visitor.ask("Anything to edit?")
    await visitor.editor.fill("SELECT * FROM sales WHERE book_id IN (SELECT year FROM books)")
    await visitor.press("Plan")
    plan = visitor.find("group", "Query plan")
    assert "\n  SCAN books" in await plan.text_content()
    await visitor.run("DELETE FROM books")
    await expect(visitor.page.get_by_role("alert")).to_contain_text("The query was refused.")
    await expect(plan).to_have_count(0)


async def test_packed_months_are_spaced_as_time(visitor):
    await visitor.ask("Anything by month?")
    await visitor.run("SELECT column1 AS m, 5 AS n FROM (VALUES (202411), (202412), (202501))")
    dots = await visitor.page.locator(".chart circle").all()
    first, middle, last = [float((await dot.get_attribute("cx"))[:-1]) for dot in dots]
    assert middle == pytest.approx((first + last) / 2, abs=1)
    await expect(visitor.page.locator(".chart text.start")).to_have_text("2024-11")


async def test_an_edit_makes_the_result_stale_and_a_slow_query_can_be_cancelled(visitor, server):
    async def running():
        metrics = await (await visitor.page.request.get(f"{server}/metrics")).text()
        return sum(map(float, re.findall(r"^marsql_http_in_flight\S* (.+)", metrics, re.MULTILINE)))

    await visitor.ask("Anything slow?")
    stale, idle = visitor.page.get_by_text("Stale."), await running()
    await expect(stale).to_have_count(0)
    await visitor.editor.fill(
        f"SELECT COUNT(*) FROM ({counting(-1).replace('UNION', 'UNION ALL')})"
    )
    await visitor.press("Run")
    await expect(stale).to_be_visible()
    await visitor.press("Cancel query")
    await expect(visitor.answer).to_contain_text("The query was cancelled.")
    async with asyncio.timeout(10):
        while await running() > idle:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    await visitor.run(giving(2))
    await expect(stale).to_have_count(0)


async def test_the_sandboxs_hints_are_shown(visitor):
    await visitor.ask("Anything misspelt?")
    await visitor.run("SELECT city FROM shops WHERE country = 'portugal'")
    await expect(visitor.answer).to_contain_text("some have country = 'Portugal'")
    await visitor.run("SELECT citty FROM shops")
    await expect(visitor.page.get_by_role("alert")).to_contain_text(re.compile(r"citty.*\bcity"))
