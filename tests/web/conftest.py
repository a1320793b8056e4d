import os
import shutil

import aiohttp
import pytest
from playwright.async_api import Keyboard, Locator, Mouse, Page, Touchscreen, async_playwright, expect

from crows_shared import signin
from tests.support.flock import PATIENCE

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

ACTIONS = {
    Locator: "blur check clear click dblclick dispatch_event evaluate fill focus hover press "
    "press_sequentially select_option set_checked set_input_files tap type uncheck",
    Page: "check click dblclick evaluate fill focus hover press select_option set_input_files type uncheck",
    Keyboard: "down insert_text press type up",
    Mouse: "click dblclick down move up wheel",
    Touchscreen: "tap",
}


def once_loaded(action, context):
    """Playwright acts on a page that is parsed, though not yet drawn and with no script running."""

    async def act(self, *args, **options):
        limit = {"timeout": options.get("timeout")}
        if isinstance(self, Locator):
            await self.first.wait_for(state="attached", **limit)  # it may be on a page that is still to come
            await self.page.wait_for_load_state(**limit)
        for page in context.pages:
            if self in (page, page.keyboard, page.mouse, page.touchscreen):
                await page.wait_for_load_state(**limit)
        return await action(self, *args, **options)

    return act


@pytest.fixture
async def context(monkeypatch):
    """A fresh browser profile, in which every action waits for its page's scripts."""
    chromium = shutil.which("chromium")
    if chromium is None:
        assert os.environ.get("CI") != "true", "CI must have chromium on PATH"
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET)
        context = await browser.new_context(viewport={"width": 1280, "height": 900})
        for kind, names in ACTIONS.items():
            for name in names.split():
                monkeypatch.setattr(kind, name, once_loaded(getattr(kind, name), context))
        yield context
        await browser.close()


@pytest.fixture
async def visit(context):
    """`await visit(flock, path)` is a signed-in tab. A script error, a policy violation, an alert or a
    request to another host fails the test."""
    faults = []

    async def on_dialog(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        await dialog.accept()

    async def visit(flock, path="/"):
        page = await context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", on_dialog)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(flock.url) or faults.append(sent.url))
        await page.goto(signin.link(flock.url, flock.token))
        await page.wait_for_url(f"{flock.url}/")
        if path != "/":
            await page.goto(flock.url + path)
        return page

    yield visit
    assert not faults


@pytest.fixture
async def client():
    async with aiohttp.ClientSession() as session:
        yield session
