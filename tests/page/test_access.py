"""Keys, a proxy's prefix, and pages of other origins."""

import re

import httpx
import pytest
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from playwright.async_api import expect

from marsql_orchestrator.page import add_page
from tests.page.browsing import Visitor, marsql_serving
from tests.servers import serving


def proxy_to(url):
    app = FastAPI()

    @app.api_route("/tools/sql/{path:path}", methods=["GET", "POST"])
    async def forward(path: str, request: Request):
        async with httpx.AsyncClient(base_url=url, timeout=60, verify=False) as http:
            sent = {"headers": request.headers, "params": request.query_params}
            reply = await http.request(request.method, path, content=await request.body(), **sent)
        kind = reply.headers["Content-Type"]
        return Response(reply.content, reply.status_code, media_type=kind)

    return app


@pytest.fixture
def guarded(tmp_path, bookshop, cast):
    """A server whose one key may only ask, behind a proxy."""
    flags = [f"--db=shop={bookshop}", "--set=keys.bo.secret=open-sesame", "--set=keys.bo.can=ask"]
    with marsql_serving(tmp_path, cast.url, *flags) as url, serving(proxy_to(url)) as proxy:
        yield f"{proxy}/tools/sql/"


async def test_the_files_are_served_under_a_strict_policy_and_outside_openapi():
    add_page(app := FastAPI())
    transport = httpx.ASGITransport(app)
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
        page, script = await http.get("/"), await http.get("/static/main.js")
        same = await http.get("/", headers={"If-None-Match": page.headers["ETag"]})
        source = await http.get("/static/..%2F__init__.py")
    policy = page.headers["Content-Security-Policy"]
    assert set(re.findall(r"'(.*?)'", policy)) == {"none", "self", "script"}
    assert {"default-src 'none'", "frame-ancestors 'none'"} < set(policy.split("; "))
    assert script.headers["Content-Type"].startswith("text/javascript")
    assert script.headers["X-Content-Type-Options"] == "nosniff"
    assert (same.status_code, source.status_code, app.openapi()["paths"]) == (304, 404, {})


@pytest.mark.slow
async def test_a_key_is_asked_for_kept_and_forgotten_under_a_prefix(visit, guarded):
    visitor = await visit(guarded)
    page, dialog = visitor.page, visitor.find("dialog", "API key")
    for reason, key in (("needs a key", "wrong"), ("not accepted", "open-sesame")):
        await expect(dialog).to_contain_text(reason)
        await page.keyboard.type(f"{key}\n")
    await visitor.ask("May I?")
    await page.reload()
    await expect(visitor.cells).to_have_text(["1"])
    assert await page.evaluate("localStorage.getItem(`marsql key ${location.pathname}`)") is None

    for unoffered in "Run", "Plan", "Right", "Curate":
        await expect(visitor.find("button", unoffered)).to_have_count(0)
    await expect(visitor.editor).not_to_be_editable()
    await visitor.press("Key")
    await visitor.press("Sign out")
    await expect(dialog).to_contain_text("needs a key")
    await expect(visitor.answer).to_have_count(0)
    visitor.was_refused(401, 401, 401)


@pytest.mark.slow
@pytest.mark.parametrize("remembered", [False, True])
async def test_signing_out_clears_every_tab(browser, guarded, remembered):
    async with await browser.new_context() as window:
        tabs = [Visitor(await window.new_page()) for _ in range(2)]
        for tab in tabs:
            await tab.page.goto(guarded)
            if tab is tabs[0] or not remembered:
                await tab.page.get_by_label("Remember").set_checked(remembered)
                await tab.page.get_by_label("Key", exact=True).fill("open-sesame")
                await tab.press("Use key")
            await tab.ask("May I?")
            await expect(tab.cells).to_have_text(["1"])
        await tabs[0].press("Key")
        await tabs[0].press("Sign out")
        for tab in tabs:
            await expect(tab.find("dialog", "API key")).to_contain_text("needs a key")
            await expect(tab.cells).to_have_count(0)
            stored = await tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
            assert "open-sesame" not in stored + await tab.page.content()


@pytest.mark.slow
async def test_a_page_of_another_origin_cannot_call_a_server_with_no_key(browser, server, cast):
    async def refusals():
        metrics = await (await page.request.get(f"{server}/metrics")).text()
        return sum(map(float, re.findall(r'http_requests_total.*status="403".* (.+)', metrics)))

    other = FastAPI()
    other.get("/")(lambda: HTMLResponse(f'<iframe src="{server}/"></iframe>'))
    calls = """async (server) => {
        const body = new Blob([JSON.stringify({ database: "bookshop", question: "Who?" })]);
        await fetch(`${server}/v1/ask`, { method: "POST", mode: "no-cors", body }).catch(() => {});
        return fetch(`${server}/v1/databases`).then((reply) => reply.text(), () => "unreadable");
    }"""
    with serving(other) as url:
        async with await browser.new_page() as page:
            before = await refusals()
            await page.goto(url)
            assert await page.evaluate(calls, server) == "unreadable"
            assert (await refusals() - before, cast.calls) == (2, [])
            assert page.frames[1].url.startswith("chrome-error:")
