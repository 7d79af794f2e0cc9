"""The whole loop in a browser."""

import subprocess

import pytest
from playwright.sync_api import expect

from support.browser import browsing, press, serious_faults
from support.cli import SAYSO
from support.repositories import shell, start_repository
from support.sandbox import confines, needs
from support.workspaces import Wrapper

pytestmark = [pytest.mark.slow, confines, needs("git"), needs("chromium")]
LINES = "".join(f"{number}\n" for number in range(1, 41))
SCRIPT = """
case "$REVIEW_COMMENTS" in *"a:1: A capital."*) sed -i s/one/One/ a; exit; esac
sed -i 's/^1$/one/; s/^20$/bad/; s/^40$/end/' a; echo agent > b; echo started >&2; read
"""


@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.sampled
def test_work_is_taken_early_settled_commented_on_and_compared_with_the_next_round(world, server, width):
    start_repository(world.folder, {"a": LINES, "b": "b\r\n"})
    with (
        Wrapper(SCRIPT, "--check", "echo checked") as wrapper,
        browsing(server, viewport={"width": width, "height": 800}) as page,
    ):
        wrapper.wait_for("started")
        shell("echo mine > b")
        press(page, "Review the work so far")
        press(page, "Settle it")
        expect(page.get_by_role("textbox")).to_have_value("<<<<<<< workspace\nagent\n=======\nmine\n>>>>>>> yours\n")
        assert serious_faults(page) == []
        page.get_by_role("textbox").fill("both\n")
        press(page, "Save this text")
        press(page, "Make its card")

        page.get_by_role("checkbox", name="the hunk at line 20 of a").check()
        page.get_by_role("button", name="Comment on a, line 1").click()
        page.get_by_role("textbox", name="Comment on line 1").fill("A capital.")
        assert (serious_faults(page), page.evaluate("document.documentElement.scrollWidth") <= width) == ([], True)
        press(page, "Approve and run")
        expect(page.locator("body")).to_contain_text("Your comments have not been sent")
        press(page, "Send back")
        expect(page.locator(".card.rejected")).to_contain_text("a:1 A capital.")
        wrapper.finish("\n")
        subprocess.run([*SAYSO, "wrap", "--resume"], check=True, capture_output=True, stdin=subprocess.DEVNULL)

        page.goto(server.url)
        expect(page.locator(".round")).to_contain_text("A capital.")
        expect(page.locator(".round .diff .added")).to_have_text(["1+One"])
        assert serious_faults(page) == []
        press(page, "Approve and run")
        expect(page.locator(".card.done")).to_be_visible()
    assert shell("grep -h '[a-z]' a b").split() == ["One", "end", "both"]
