import os
import shutil

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect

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


@pytest.fixture
async def context():
    """A fresh browser profile."""
    chromium = shutil.which("chromium")
    if chromium is None:
        assert os.environ.get("CI") != "true", "CI must have chromium on PATH"
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield await browser.new_context(viewport={"width": 1280, "height": 900})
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
    """Plain HTTP, which remembers no cookie."""
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
        yield session
