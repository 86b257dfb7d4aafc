"""Debian's Chromium, driven by Playwright."""

import shlex
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.office import PASSWORD

PATIENCE_MS = 120_000


@contextmanager
def chromium(folder, inside=()):
    """`inside` is a command that enters a network namespace. Playwright reaches the browser by pipes."""
    launcher = folder / "chromium"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([*inside, shutil.which("chromium")])} "$@"\n')
    launcher.chmod(0o700)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=launcher) as browser:
        yield browser


@contextmanager
def logged_in(browser, address, name):
    """A page at the worklist. It must end with no script error, dialog or request to anywhere else."""
    faults = []
    with browser.new_context(base_url=address, viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.goto("/")
        page.get_by_label("User name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url("/")
        yield page
    assert not faults
