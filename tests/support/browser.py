"""A real browser on a real server."""

import json
import os
import re
import shutil
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = "<img src=x onerror=alert(1)>\"'{{7*7}}\u202egpj.exe"
PHONE, DESKTOP = {"width": 375, "height": 667}, {"width": 1_200, "height": 800}
_AXE = Path(sys.prefix, "axe/node_modules/axe-core/axe.min.js")
_REPORT_HELD = "addEventListener('click', (e) => e.target.closest('[aria-disabled=true]') && console.log('held'), true)"
# A button that has just moved is faint and then fades back, and its contrast meanwhile says nothing. A style sheet also
# ends a fade that is under way, and reaches the buttons that a live update brings while axe-core is at work.
_STEADY_BUTTONS = """() => {
  const sheet = new CSSStyleSheet()
  sheet.replaceSync('button { opacity: 1 !important; transition: none !important }')
  document.adoptedStyleSheets.push(sheet)
}"""
_held, _running = [], ExitStack()
expect.set_options(timeout=int(os.environ.get("PATIENCE_MS", 20_000)))


@cache
def _browser():
    # No name resolves, so the browser's own background traffic goes nowhere.
    options = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    # The browser outlasts a test, and Chromium puts a socket in TMPDIR, for which a test's own path is too long.
    own = _running.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
    env = os.environ | dict.fromkeys(("TMPDIR", "HOME", "XDG_DATA_HOME"), own)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", own), patch.chdir(own)
        playwright = _running.enter_context(sync_playwright())
    _running.callback(_browser.cache_clear)
    return _running.enter_context(
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options, env=env)
    )


def close_browser():
    _running.close()


@contextmanager
def browsing(server, link=True, elsewhere="data:", **options):
    """Fails if the page throws, breaks its content policy, opens a dialog or loads from elsewhere."""
    faults, own = [], (server.url, elsewhere, "data:", "blob:")
    with _browser().new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append), page.on("dialog", faults.append)
        page.on("console", lambda said: re.search("Content.Security", said.text) and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.add_init_script(_REPORT_HELD), page.on("console", lambda said: said.text == "held" and _held.append(said))
        if link:
            page.goto(server.link), page.wait_for_url(f"{server.url}/")
        yield page
    assert faults == []


def press(scope, name):
    """Press a button, and again if the page held it back just then because it had moved, as a person would."""
    button = scope.get_by_role("button", name=name)
    for _ in range(5):
        _held.clear(), button.click()
        if not _held:
            return


def serious_faults(page):
    """What axe-core finds on the page as it stands."""
    if not _AXE.exists() and not os.environ.get("CI"):
        pytest.skip("needs axe-core, which ops/test installs")
    page.evaluate(_AXE.read_text())
    page.evaluate(_STEADY_BUTTONS)
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = (each for each in found if each["impact"] in ("serious", "critical"))
    return [(each["id"], node["html"][:150], node["failureSummary"]) for each in serious for node in each["nodes"][:2]]


def scripted(world, *replies, plan=()):
    """The options of a server whose model gives these replies. A tuple is a call, with any words after it."""
    replies = [
        {"text": each}
        if isinstance(each, str)
        else {"calls": [{"name": each[0], "arguments": each[1]}], "text": "".join(each[2:])}
        for each in replies
    ]
    (script := world.root / "script.json").write_text(json.dumps({"plan": [*plan], "replies": replies}))
    return "--model", f"scripted:{script}"
