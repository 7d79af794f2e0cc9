import csv
import io
import os
import re
from html.parser import HTMLParser

import pexpect
import pytest

from support.cli import on_terminal

HOSTILE = "a\x1b[2J\x9b\rb\nc\u202egpj.exe\u200b[red]<img src=x onerror=alert(1)>" + os.fsdecode(b"\xff")
SHOWN = r"a⟦\x1b⟧[2J⟦\u009b⟧⟦\r⟧b⟦\n⟧c⟦\u202e⟧gpj.exe⟦\u200b⟧[red]<img src=x onerror=alert(1)>⟦\xff⟧"
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u200b\u202e\ud800-\udfff]")


@pytest.fixture
def card(world):
    world.file(HOSTILE)
    return world.propose("trash", paths=[HOSTILE], reason=HOSTILE)


def test_hostile_text_is_shown_escaped_by_every_command(world, cli, card):
    outputs = [cli("read", tool, ".").out for tool in ("list-folder", "scan-storage")]
    outputs += [cli(*command).out for command in (["queue"], ["approve", card.id, "--note", HOSTILE], ["run", card.id])]
    outputs += [cli(*command).out for command in (["activity"], ["trash"], ["audit", "replay", "--to", "2"])]
    outputs += [cli("plan", "trash", HOSTILE, status=3).err, cli("undo", card.id, "--reason", HOSTILE).out]
    for output in outputs:
        assert SHOWN in output
        assert not UNSAFE.search(output)


def test_json_is_safe_to_print_and_its_paths_can_be_given_back(world, cli, card):
    for output in (cli("queue", "--json").out, cli("events").out, cli("events", "--json").out):
        assert output.isascii()
        assert not UNSAFE.search(output)
    [written] = cli.card("show", card.id)["args"]["paths"]
    written.encode("utf-8")
    again = cli.card("plan", "trash", written)
    assert world.operator.card(again["id"]).args == card.args


def test_on_a_terminal_a_long_reason_stays_in_its_margin_and_nothing_is_cut(world, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    name = "x" * 250
    card = world.propose("trash", paths=[world.file(name)], reason="harmless" + " " * 400 + "0 B · can be undone")
    with on_terminal("show", card.id) as terminal:
        terminal.expect(pexpect.EOF)
    lines = terminal.before.splitlines()
    assert name in "".join(line.strip() for line in lines)
    assert [line.lstrip()[0] for line in lines if "harmless" in line or '0 B · can be undone"' in line] == ["│", "│"]
    assert "\x1b" not in terminal.before


def test_a_card_lists_every_path(world, cli):
    paths = [str(world.file(f"file-{number}")) for number in range(40)]
    shown = cli("plan", "trash", *paths).out
    assert all(f"{path} · " in shown for path in paths)


def test_a_shortened_list_says_so(world, cli):
    for name in "abc":
        world.file(name)
    assert "1 more" in cli("read", "list-folder", ".", "--limit", "2").out
    assert "There is more" in cli("activity", "--limit", "1").out


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", " =1"])
def test_a_spreadsheet_gets_no_formula(world, cli, card, formula):
    world.review.reject(card.id, reason=formula)
    rows = list(csv.DictReader(io.StringIO(cli("audit", "export", "--format", "csv").out)))
    assert rows[-1]["message"] == f"'{formula}"
    assert rows[-1]["target"].endswith(SHOWN)


def test_the_html_report_holds_no_element_of_anothers_making(cli, card):
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(page := cli("audit", "export", "--format", "html").out)
    assert not tags & {"img", "script", "link", "a", "iframe"}
    assert any(text.endswith(SHOWN) for text in texts)
    assert not UNSAFE.search(page)


def test_names_that_differ_do_not_look_the_same(world, cli):
    shown = cli("plan", "trash", world.file("a\nb"), world.file("a\\nb"), world.file("x ")).out
    assert all(text in shown for text in (r"/a⟦\n⟧b", r"/a\nb", "ends in a space"))
