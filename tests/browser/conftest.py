import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.installation import Forked, migrated

# The first is the same engine without a window's own toolbars and menus, which the others build for every test.
BROWSERS = ["chromium-headless-shell", "chromium", "google-chrome"]
# A page is left before the optimising compilers could repay their work.
FLAGS = ["--disable-quic", "--js-flags=--no-opt --no-maglev"]
TIMEOUT_MS = 45_000  # only a test that fails waits so long, and a busy machine should not fail one
# With motion, a busy badge would be drawn sixty times a second for as long as a test waits for a run.
WINDOW = {"viewport": {"width": 1360, "height": 900}, "reduced_motion": "reduce"}


@pytest.fixture(scope="package")
def browser():
    path = os.environ.get("TEST_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        pytest.skip("Chromium is not installed. Put it on PATH, or name it in TEST_CHROMIUM.")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, which Django would take for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def installation(tmp_path, either_database):
    """The two processes that `serve` starts, with no user yet."""
    with migrated(tmp_path / "home", Forked) as installation:
        (installation.home / "encryption.key").write_text("for the browser")  # forks stretch each key only once
        installation.start("engine")
        installation.serve("web")
        yield installation


@pytest.fixture
def page(browser, installation):
    """A tab on the installation. A script error, failed swap or Content-Security-Policy breach fails the test."""
    faults = []
    with browser.new_context(base_url=installation.url, **WINDOW) as context:
        context.set_default_timeout(TIMEOUT_MS)
        expect.set_options(timeout=TIMEOUT_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        context.on("console", lambda message: "htmx:swapError" in message.text and faults.append(message.text))
        yield context.new_page()
    assert faults == []
