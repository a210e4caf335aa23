"""Pictures of the page with a real model's answer. The README's is `light.png`.

marsql serve --db ~/.marsql/bookshop.sqlite --model HuggingFaceTB/SmolLM3-3B
python -m tests.page.screenshots http://127.0.0.1:8400/ FOLDER
"""

import asyncio
import sys
from pathlib import Path

from playwright.async_api import expect

from tests.page.browsing import PHONE, Visitor, chromium

QUESTION = "How many copies of each genre were sold in Portugal, from most to fewest?"
PATIENCE_MS = 1_200_000


async def main(url, folder):
    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": 1280, "height": 1040})
        visitor = Visitor(page)
        await page.goto(url)
        await expect(visitor.find("navigation", "Questions to start with")).to_be_visible()
        await page.screenshot(path=folder / "empty.png")

        await visitor.send(QUESTION)
        await expect(visitor.answer).to_be_visible(timeout=PATIENCE_MS)
        await visitor.question.blur()
        height = await page.evaluate("document.documentElement.scrollHeight")
        await page.set_viewport_size({"width": 1280, "height": height})
        await page.screenshot(path=folder / "light.png")

        phone = await browser.new_page(**PHONE, color_scheme="dark")
        await phone.goto(page.url)
        await expect(Visitor(phone).answer).to_be_visible()
        await phone.screenshot(path=folder / "phone.png", full_page=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Path(sys.argv[2])))
