"""The whole loop in one real terminal."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from sayso.adapters.workspaces.terminal.screen_key import ScreenKey
from support.processes import until
from support.repositories import shell, start_repository
from support.sandbox import confines, needs
from support.shell_model import END, install_small_agent, shell_model
from support.tmux import terminal_with
from support.workspaces import ORDINARY_SAYSO, web_server

in_tmux = [pytest.mark.slow, confines, needs("git"), needs("tmux")]
LINES = "".join(f"{number}\n" for number in range(1, 41))
WIPES = r"printf '\e[r\e[2J\e[Hdrawn\n'"


def marked(test):
    for mark in in_tmux:
        test = mark(test)
    return test


@contextmanager
def wrapping(world, *arguments, **variables):
    start_repository(world.folder, {"a": LINES})
    with terminal_with(
        [*ORDINARY_SAYSO, "wrap", *arguments], os.environ | {"PAGER": "cat", "SHELL": "/bin/sh"} | variables
    ) as terminal:
        yield terminal


@marked
def test_a_host_a_wrong_step_a_comment_and_a_second_round_take_one_terminal(world):
    start, program = install_small_agent(world)
    with web_server() as server:
        steps = [
            f"curl -s {server.host} > c",
            "sed -i 's/^1$/one/; s/^20$/bad/; s/^40$/end/' a",
            "rm a",
            END,
            "sed -i s/one/One/ a",
        ]
        with (
            shell_model(steps) as model,
            wrapping(world, *start[-2:], *program, "anthropic", "--chat", **model.variables) as terminal,
        ):
            terminal.answer("ready>", "Spell them out.")
            terminal.wait_for(f"allow {server.host}? Press Ctrl-]")
            terminal.press("C-]")
            terminal.choose("g")
            terminal.wait_for("Spell them out.\nready>")
            terminal.wait_for("Press Ctrl-]", gone=True)
            picture = terminal.screen("-e")

            terminal.press("C-]")
            terminal.choose("w")
            terminal.answer("which step?", "3")
            terminal.choose("h")
            terminal.answer("To leave it: exit", "cat c; exit")
            terminal.wait_for("hello")
            terminal.choose("C-]")
            terminal.wait_for("ready>")
            assert terminal.screen("-e") == picture

            terminal.press("C-]")
            for key in "rhc":
                terminal.choose(key)
            terminal.answer("Line (Enter for 1)", "")
            terminal.answer("Comment (Enter", "A capital, please.")
            for key in "yxqb":
                terminal.choose(key)
            terminal.wait_for("The small agent")
            until(lambda: len(model.bodies) == 6)
            assert "a:1: A capital, please." in model.bodies[-1]

            terminal.press("quit", "Enter")
            terminal.wait_for("Since your last review")
            assert "a:1 A capital, please.\n    │ @@ -1,4 +1,4 @@\n    │ -one\n    │ +One" in terminal.screen()
            terminal.choose("w")
            terminal.choose("g")
            terminal.wait_for("ended with 0")
    assert shell("grep -h '[a-z]' a c").split() == ["One", "end", "hello"]


@marked
def test_a_notice_outlasts_what_is_drawn_and_the_main_screen_comes_back_as_it_was(world):
    with web_server() as server:
        script = f"curl -s {server.host} & while kill -0 $! 2> /dev/null; do {WIPES}; sleep 0.2; done; seq 3; read"
        with wrapping(world, "--", "bash", "-c", script) as terminal:
            terminal.wait_for("Press Ctrl-]")
            for _ in range(5):
                terminal.wait_for("drawn", seconds=1)
                terminal.wait_for("Press Ctrl-]", seconds=0.1)
            terminal.press("C-]")
            terminal.choose("r")
            terminal.answer("Reason", "")
            terminal.wait_for("1\n2\n3\n")
            terminal.wait_for("Press Ctrl-]", gone=True)
            picture = terminal.screen("-e")
            terminal.press("C-]")
            terminal.choose("q")
            terminal.wait_for("1\n2\n3\n")
            assert terminal.screen("-e") == picture


@marked
def test_a_conflict_is_edited_where_it_is_shown_and_a_failed_check_goes_back_with_one_key(world):
    script = '[ -n "$REVIEW_COMMENTS" ] && touch fixed && exit; sed -i s/^1$/agent/ a; echo waiting; read'
    editor = "sed -i '/^[<=>]/d'"
    with wrapping(world, "--check", "ls fixed", "--", "bash", "-c", script, EDITOR=editor, VISUAL=editor) as terminal:
        terminal.wait_for("waiting")
        shell("sed -i s/^1$/mine/ a")
        terminal.press("Enter")
        for key in "se":
            terminal.choose(key)
        terminal.wait_for("Your check failed with status 2")
        for key in "bwg":
            terminal.choose(key)
        terminal.wait_for("ended with 0")
    assert (shell("head -3 a").split(), Path("fixed").exists()) == (["agent", "mine", "2"], True)


@pytest.mark.parametrize("key", [b"\x1d", b"\x1b[93;5u", b"\x1b[93;69:1u", b"\x1b[93:125;5u", b"\x1b[27;5;93~"])
def test_the_key_is_found_in_every_protocol_but_never_in_a_reply_or_a_paste(key):
    assert ScreenKey("ctrl-]").before(b"ab" + key) == b"ab"
    for start, end in ((b"\x1b[200~", b"\x1b[201~"), *[(b"\x1b]l", b"\x1b\\")] * (key == b"\x1d")):
        finder = ScreenKey("ctrl-]")
        assert [finder.before(each) for each in (start, key, end, key)] == [None, None, None, b""]
