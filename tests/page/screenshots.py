"""Pictures of the page, with a scripted model on the sample bookshop.

Run as `python -m tests.page.screenshots FOLDER`. The README's is `light.png`.
"""

import asyncio
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.async_api import expect

from marsql.sample import create_sample
from tests.page.browsing import PHONE, Cue, Visitor, chromium, marsql_serving
from tests.scripted import Cast, explore, openai_app, solution
from tests.servers import serving

QUESTION = "Which genres earned the most in Portugal?"
EARNED = """\
SELECT g.name AS genre, SUM(s.copies) AS copies, ROUND(SUM(s.copies * b.price), 2) AS revenue
FROM sales s JOIN books b ON b.id = s.book_id JOIN genres g ON g.id = b.genre_id
WHERE s.shop_id IN (SELECT id FROM shops WHERE country = 'Portugal')
GROUP BY g.name ORDER BY revenue DESC"""
MONTHLY = """SELECT strftime('%Y-%m', sold_on) AS month, SUM(copies) AS copies
FROM sales GROUP BY month ORDER BY month"""
LOOK = "<think>First, how is the country spelled?</think>" + explore("SELECT * FROM shops")
SLIP = "<think>Sales may name the country.</think>" + explore("SELECT country FROM sales")


def final(sql, thought="Revenue is copies times price, over the shops in Portugal."):
    return f"<think>{thought}</think>{solution(sql)}"


class Eloquent(Cast):
    """Thinks in words, and keeps the play's number out of sight in the spacing of its SQL."""

    async def _write(self, messages):
        spaced = re.search(r"<sql>( *)", messages[2].content) if messages[2:] else None
        number = len(spaced[1]) if spaced else self.counts["trajectories"] % len(self.plays)
        self.counts["trajectories"] += not spaced
        turn = sum(message.role == "assistant" for message in messages)
        if turn == len(self.plays[number]) - 1 and number % 3:
            await self.go_on.wait()
        return self.plays[number][turn].replace("<sql>", "<sql>" + " " * number)


async def photograph(browser, url, cast, folder):
    page = await browser.new_page(viewport={"width": 1280, "height": 1090})
    visitor = Visitor(page)

    async def shoot(name, page=page, **options):
        await page.screenshot(path=folder / f"{name}.png", **options)

    await page.goto(url)
    await expect(page.get_by_text("genre_id")).to_be_visible()
    await shoot("empty")

    rivals = [MONTHLY.replace("SUM", name) for name in ("SUM", "COUNT", "SUM", "AVG", "MAX")]
    cast.stage(*([final(sql, "Group the sales by month.")] for sql in rivals))
    cast.go_on.set()
    await visitor.ask("How busy was each month?")
    await visitor.find("tab", "History").click()
    await visitor.press("Plan")
    await page.get_by_text("4 votes").or_(page.get_by_text("3 votes")).first.click()
    await page.evaluate("scrollTo(0, 0)")
    await shoot("doubtful", full_page=True)
    await visitor.find("tab", "Schema").click()

    plays = [[LOOK, final(EARNED)]] * 16
    plays[1] = plays[7] = plays[14] = [SLIP, LOOK, final(EARNED)]
    plays[4] = plays[10] = [LOOK, final(EARNED.replace("s.copies * b.price", "b.price"))]
    plays[12] = [final(EARNED.replace("= 'Portugal'", "IS NOT NULL"))]
    cast.stage(*plays)
    cast.go_on.clear()
    await visitor.send(QUESTION)
    await expect(page.get_by_text("6 of 16 ended")).to_be_visible()
    await page.locator(".progress .tile:has(.failed)").first.click()
    await shoot("streaming")
    cast.go_on.set()
    await expect(visitor.question).to_have_value("")
    await visitor.question.blur()
    await page.mouse.move(0, 0)
    await shoot("light")
    await page.emulate_media(color_scheme="dark")
    await page.locator(".tile:has(.failed)").first.click()
    await page.evaluate("scrollTo(0, 0)")
    await shoot("dark", full_page=True)

    phone = await browser.new_page(**PHONE)
    await phone.goto(page.url)
    await expect(Visitor(phone).answer).to_be_visible()
    await shoot("phone", phone, full_page=True)
    assert visitor.errors == []


async def main(folder):
    cast = Eloquent()
    cast.go_on = Cue()
    with TemporaryDirectory() as home, serving(openai_app(cast)) as engine_url:
        database = f"--db=bookshop={create_sample(Path(home))}"
        with marsql_serving(home, engine_url, database) as url:
            async with chromium() as browser:
                try:
                    await photograph(browser, url, cast, folder)
                finally:
                    cast.go_on.set()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
