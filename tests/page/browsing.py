"""A real server, a real browser, and what a person does with them."""

import asyncio
import csv
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from playwright.async_api import async_playwright, expect

from tests.needs import program
from tests.scripted import solution
from tests.servers import free_port, running
from tests.stack import MARSQL

PATIENCE_MS = 30_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def marsql_serving(home, engine_url, *flags):
    url = f"http://127.0.0.1:{(port := free_port())}"
    settings = [f"home={home}", "pipeline.grounder=none", "pipeline.selector=vote"]
    command = [*MARSQL, "serve", f"--port={port}", f"--engine-url={engine_url}", *flags]
    with running([*command, *(f"--set={each}" for each in settings)], f"{url}/readyz", 120):
        yield url


@asynccontextmanager
async def chromium():
    path = program("chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        await browser.close()


class Cue:
    """Holds up the scripted model, which runs in the loop of another thread."""

    def __init__(self):
        self.given, self.waiting = False, 0

    def set(self):
        self.given = True

    def clear(self):
        self.given = False

    async def wait(self):
        self.waiting += 1
        try:
            while not self.given:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        finally:
            self.waiting -= 1


class Visitor:
    """Finds things by role and name, as a screen reader does, and notes all that goes wrong."""

    def __init__(self, page):
        self.page, self.requests, self.errors = page, [], []
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        self.question = self.find("textbox", "Question")
        self.editor = self.find("textbox", "SQL query")
        self.answer = self.find("article", "Answer")
        self.cells = page.locator(".result td")

    def find(self, role, name):
        return self.page.get_by_role(role, name=name, exact=True)

    async def press(self, name):
        await self.find("button", name).click()

    async def send(self, question, keys="Enter"):
        await expect(self.page.get_by_placeholder("Ask about your data")).to_have_count(0)
        await self.question.fill(question)
        await self.question.press(keys)

    async def ask(self, question, keys="Enter"):
        await self.send(question, keys)
        await expect(self.question).to_have_value("")

    async def run(self, sql):
        await self.editor.fill(sql)
        async with self.page.expect_response("**/v1/execute"):
            await self.editor.press("Control+Enter")
        await expect(self.find("button", "Run")).to_be_enabled()

    async def download(self):
        """The CSV's name and rows."""
        async with self.page.expect_download() as saving:
            await self.press("Download CSV")
        file = await saving.value
        return file.suggested_filename, _read_csv(await file.path())

    def was_refused(self, *statuses):
        """The browser logs every refusal as an error; these were meant."""
        assert [error.partition("status of ")[2][:3] for error in self.errors] == [
            str(status) for status in statuses
        ], self.errors
        self.errors.clear()


def _read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def held(cue, sql):
    async def reply():
        await cue.wait()
        return solution(sql)

    return reply


def last_prompt(cast):
    """Of a trajectory, since a summary's comes after it."""
    written = (messages[1].content for messages, _ in reversed(cast.calls))
    return next(text for text in written if text.startswith("Database Schema"))
