import codecs
import json
import os
import subprocess
from pathlib import Path

import pytest
from typer.main import get_command

from sayso.adapters.cli.app import build_app, own_words
from sayso.adapters.config.settings import load_settings
from support.cli import SAYSO, in_process_of_its_own

SAVED_AS = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
}
PLANS = {
    "plan.json": '{"title": "Tidy",\n"cards": [{"action": "trash", "args": {"paths": ["~/work/é", "007", "no"]}},\n'
    '{"action": "terminate", "args": {"pid": "PID"}, "reason": "idle"}]}\n',
    "plan.yaml": "title: Tidy\ncards:\n- action: trash\n  args:\n    paths: [~/work/é, 007, no]\n"
    "- action: terminate\n  args: {pid: PID}\n  reason: idle\n",
}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("name", PLANS)
def test_a_plan_reads_the_same_however_it_was_saved(world, cli, children, name, saved):
    paths, pid = [str(world.file(each)) for each in ("é", "007", "no")], children.idle().pid
    Path(name).write_bytes(SAVED_AS[saved](PLANS[name].replace("PID", str(pid))))
    cards = cli.json("plan", "--file", name)["cards"]
    assert [(card["args"], card["reason"]) for card in cards] == [({"paths": paths}, ""), ({"pid": pid}, "idle")]
    assert cli.json("plans")["plans"][0]["title"] == "Tidy"


@pytest.mark.parametrize("saved", SAVED_AS)
def test_so_does_the_config(world, saved):
    text = '# é\ntoken_ttl_seconds = "60"\ndeny_paths = "~/é"\n'
    (world.root / "state/config.toml").write_bytes(SAVED_AS[saved](text))
    settings = load_settings()
    assert (settings.token_ttl_seconds, settings.deny_paths) == (60, (f"{world.home}/é",))


def test_a_plan_can_come_on_standard_input(world):
    plan = json.dumps({"cards": [{"action": "trash", "args": {"paths": str(world.file())}}]})
    assert len(in_process_of_its_own("plan", "--file", "-", "--json", input=plan).json["cards"]) == 1


def trash(*paths):
    return {"action": "trash", "args": {"paths": paths}}


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefghi", "bcdefghij", strict=True)
)
BAD_PLANS = {
    "empty": ("", 2, "empty"),
    "cut off": ('{"cards": [\n{"action": "tr', 2, "line 2"),
    "repeated key": ('{"cards": [], "cards": []}', 2, "twice"),
    "repeated in yaml": ("cards: []\ncards: []", 2, "line 2"),
    "tabs": ("cards:\n\t- action: trash", 2, "line 2"),
    "python tag": ("cards: !!python/object/apply:os.getcwd []", 2, "no cards"),
    "a list": ("[1]", 2, "top level"),
    "misspelt": ('{"card": []}', 2, "card is not a known name"),
    "latin-1": (b"title: caf\xe9\ncards: []", 2, "UTF-8"),
    "binary": (bytes(range(256)), 2, "plan"),
    "unknown action": ({"cards": [trash("a"), {"action": "shred"}]}, 2, "Card 2 of 2"),
    "no arguments": ({"cards": [{"action": "move"}]}, 2, "to is missing"),
    "nul": ({"cards": [trash("a\0b")]}, 2, "should be a path"),
    "half a character": ({"cards": [trash("\ud800")]}, 2, "should be a path"),
    "number for a path": ({"cards": [trash(7)]}, 2, "string"),
    "second card refused": ({"cards": [trash("a"), trash("missing")]}, 3, "Card 2 of 2"),
    "overlap": ({"cards": [trash("a"), trash("a")]}, 3, "card 1"),
    "same key": ({"cards": [trash("a") | {"key": "k"}, trash("plan") | {"key": "k"}]}, 2, "same key"),
    "too big": (" " * 2**20 + "{}", 3, "1,048,576 bytes"),
    "deep json": ("[" * 100_000, 3, "16 levels"),
    "deep yaml": ("cards: " + "[" * 100_000, 3, "16 levels"),
    "aliases": (BOMB, 3, "200,000"),
    "many cards": ({"cards": [trash("a")] * 501}, 3, "500"),
    "many paths": ({"cards": [trash(*["a"] * 1001)]}, 3, "1,000"),
    "long reason": ({"cards": [trash("a") | {"reason": "x" * 4097}]}, 3, "4,096"),
}


@pytest.mark.parametrize("case", BAD_PLANS)
def test_a_bad_plan_names_its_fault_and_makes_no_card(world, cli, case):
    content, status, named = BAD_PLANS[case]
    world.file("a")
    content = json.dumps(content) if isinstance(content, dict) else content
    Path("plan").write_bytes(content.encode() if isinstance(content, str) else content)
    assert named in cli.error("plan", "--file", "plan", status=status)["message"]
    assert world.operator.queue() == []


@pytest.mark.slow
def test_a_plan_cannot_grow_past_its_limit_one_card_at_a_time(world, cli, monkeypatch):
    monkeypatch.setattr("sayso.engine.core.arguments.MAX_CARDS_PER_PLAN", 5)
    names = [world.file(str(number)).name for number in range(5)]
    Path("plan").write_text(json.dumps({"cards": [trash(name) for name in names]}))
    plan = cli.json("plan", "--file", "plan")
    assert cli.error("plan", "trash", "plan", "--plan", plan["plan"], status=3)["code"] == "too_large"
    cli("refresh", plan["cards"][0]["id"])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("token_ttl_seconds = ", "line 1"),
        ("token_ttl = 5", "token_ttl is not a known name"),
        ("token_ttl_seconds = true", "should be a number"),
        ('deny_paths = ["taxes"]', "absolute"),
        ('deny_paths = ["~/*.pdf"]', "deny_names"),
        ('deny_names = ["a/b"]', "deny_paths"),
        ('database_url = "mysql://me:hunter2@db/sayso"', "me:[redacted]@"),
    ],
)
def test_a_bad_config_is_named(world, cli, text, named):
    (world.root / "state/config.toml").write_text(text + "\n")
    message = cli.error("queue", status=2)["message"]
    assert "config.toml" in message
    assert named in message


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("show cnothing", "unknown_id"),
        ("run %", "unknown_id"),
        ("undo \udcff", "unknown_id"),
        ("plan trash a --plan pnothing", "unknown_id"),
        ("reject c", "ambiguous_id"),
        ("frobnicate", "bad_usage"),
        ("plan", "bad_usage"),
        ("plan trash", "bad_usage"),
        ("plan --file missing.json", "unreadable"),
        ("plan --file .", "unreadable"),
        ("read port-owner 70000", "bad_argument"),
        ("allow missing", "bad_argument"),
        ("allow .. --remove", "bad_argument"),
        ("activity --since yesterday-ish", "bad_argument"),
        ("activity --outcome fine", "bad_argument"),
        ("events --after 99", "unknown_position"),
        ("events --after 99999999999999999999", "bad_usage"),
        ("audit replay --to 99", "unknown_position"),
        ("audit erase", "bad_usage"),
        ("audit verify a", "malformed"),
    ],
)
def test_a_bad_command_exits_2_with_one_message(world, cli, command, code):
    world.file("a"), world.propose("tally"), world.propose("tally")
    assert cli.error(*command.split(), status=2)["code"] == code
    result = cli(*command.split(), status=2)
    assert (result.out, len(result.err.splitlines())) == ("", 2)


def test_a_state_folder_that_cannot_be_made_is_named(world, cli, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(world.file()))
    assert cli.error("queue", status=1)["code"] == "store_unwritable"


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_output_that_cannot_be_written_gives_no_traceback(world, options):
    reader, closed = os.pipe()
    os.close(reader)
    with open("/dev/full", "wb") as full, open(closed, "wb") as broken:
        for output, said in ((full, "disk_full"), (broken, "")):
            done = subprocess.run([*SAYSO, "events", *options], stdout=output, stderr=subprocess.PIPE, text=True)
            assert (done.returncode, said in done.stderr) == (1, True)
            assert len(done.stderr.splitlines()) <= 2


def test_a_yaml_null_is_no_value(world, cli):
    cards = "".join(
        f"- {{action: trash, args: {{paths: {world.file(name)}}}, key: null, reason: ~}}\n" for name in "ab"
    )
    made = cli.json("plan", "--file", world.file("plan.yaml", f"cards:\n{cards}"))["cards"]
    assert (len({card["id"] for card in made}), made[0]["reason"]) == (2, "")


@pytest.mark.parametrize("command", ["approve", "reject"])
def test_a_plan_given_for_a_card_is_called_a_plan(world, cli, command):
    card = world.propose("trash", paths=[world.file()])
    error = cli.error(command, card.plan, status=2)
    assert error["message"] == f"{card.plan} is a plan, not a card."
    assert card.id in cli(*error["hint"].split("sayso ")[1].split()).out


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["command", "make", "clean"], "in quotes"), (["my_plan.yaml"], "sayso plan --file my_plan.yaml")],
)
def test_a_usual_slip_in_proposing_is_told_its_fix(world, cli, arguments, advice):
    assert advice in cli.error("plan", *arguments, status=2)["hint"]


def test_a_wrong_choice_lists_the_right_ones_plainly(world, cli):
    assert "'--format': 'xml' is not one of 'jsonl'" in cli("audit", "export", "--format", "xml", status=2).err


@pytest.mark.parametrize(
    ("words", "is_json"),
    [
        ("--folder nowhere true --json", False),
        ("--folder=nowhere true --format json -- x", False),
        ("--folder nowhere --json true", True),
        ("--json --folder=nowhere true --help", True),
    ],
)
def test_an_option_after_a_wrapped_programs_name_is_the_programs(cli, words, is_json):
    done = cli("wrap", *words.split(), status=None)
    assert (done.status != 0, '"error"' in done.out, bool(done.err)) == (True, is_json, not is_json)


@pytest.mark.parametrize("url", ["https://a.example:99999", "https://a.example:0", "https://[:::]"])
def test_a_public_url_that_cannot_be_an_address_is_refused(cli, monkeypatch, url):
    monkeypatch.setenv("SAYSO_PUBLIC_URL", url)
    assert cli.error("queue", status=2)["code"] == "bad_setting"


def test_each_option_of_wrap_is_told_from_the_programs_name():
    for option in (each for each in get_command(build_app(["wrap"])).commands["wrap"].params if each.opts[0][0] == "-"):
        own = ["wrap", option.opts[0], *([] if option.is_flag else ["value"])]
        assert own_words([*own, "program", "--json"]) == own
