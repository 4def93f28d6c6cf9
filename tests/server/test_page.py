"""The page, in Chromium."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import httpx2
import pytest
from igmc_pipeline.bench.served import Served
from playwright.sync_api import expect, sync_playwright

MARKUP = '<img src=x onerror="document.title=1"> ' + "W" * 80
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def opened(browser, url, width):
    page, asked, errors = browser.new_page(viewport={"width": width, "height": 700}), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert all(place.startswith(f"{url}/") for place in asked) and not errors
    page.close()


def test_rating_by_keyboard_on_a_phone(browser, rated, sqlite, tmp_path):
    (model := rated.with_titles({"item0": MARKUP})).save(tmp_path / "model")
    with Served(tmp_path / "model", sqlite) as server, opened(browser, server.url, 320) as page:
        listed = page.locator("#list bdi")
        expect(listed).to_have_text(model.recommend("nobody")["title"].to_pylist())
        page.keyboard.press("Tab")
        page.keyboard.type("onerror")
        expect(page.locator("#found bdi")).to_have_text([MARKUP])
        for key in ["Tab"] * 5 + ["Enter"]:
            page.keyboard.press(key)
        expect(listed).to_have_text(model.recommend(history={"item0": 5})["title"].to_pylist())
        expect(page.locator("#list small").first).to_contain_text(f"Because you liked {MARKUP}")
        expect(page.locator("#mine [aria-pressed=true]")).to_have_text(["5"])
        first = listed.first.inner_text()
        for key in ["Tab", "Space"]:
            page.keyboard.press(key)
        expect(listed.first).not_to_have_text(first)
        expect(page.locator("#list button").first).to_be_focused()
        assert page.locator("img").count() == 0
        assert httpx2.get(f"{server.url}/model").json()["position"] == 0


def test_events_behind_a_token(browser, clicked, sqlite, tmp_path):
    clicked.save(tmp_path / "model")
    options = {"env": os.environ | {"IGMC_TOKEN": "s3cret"}, "stderr": subprocess.PIPE}
    with (
        Served(tmp_path / "model", sqlite, **options) as server,
        opened(browser, server.url, 1200) as page,
    ):
        for token, problem in [("wrong", "That is not the token."), ("s3cret", "")]:
            page.get_by_label("token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("#problem")).to_have_text(problem)
        page.locator("#found button").first.click()
        item = page.locator("#mine bdi").inner_text()
        expected = clicked.recommend(history=[item])["item"].to_pylist()
        expect(page.locator("#list bdi")).to_have_text(expected)
