"""Each parser of ours, on damaged copies of real input. It must answer or explain, and never act on the damage."""

import json
import random
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from sayso.adapters.app.journal import silent
from sayso.adapters.config.plan_file import read_plan
from sayso.adapters.feed.export_file import open_export
from sayso.engine.agent.call_parsing import recover
from sayso.engine.agent.planning import parse_plan
from sayso.engine.agent.toolbox import Toolbox
from sayso.engine.audit.verify import verify
from sayso.engine.core import lossless
from sayso.engine.core.errors import SaysoError
from sayso.engine.ports.model import RawCall, Reply
from support.fuzzing import ROUNDS, damaged
from support.sandbox import rehearses
from support.world import tree


def test_model_replies(world):
    call = b'{"name": "trash", "arguments": {"paths": ["/a/b"], "reason": "old"}}'
    tagged = b"<function=kill><parameter=pid>42</parameter></function>"
    toolbox = Toolbox(world.agent().tools().tools)
    for data in damaged(
        call, b"1. Look\n```json\n%s\n```" % call, b"<tool_call>%s</tool_call>" % call, tagged, rounds=ROUNDS * 10
    ):
        text = data.decode(errors="replace")
        for reply in (Reply(text), Reply("", [RawCall("trash", text)])):
            for found in recover(reply, toolbox.tools).calls:
                # Whatever is accepted goes into the log.
                lossless.dumps([found.name, toolbox.coerce(found.name, found.arguments)]).encode()
        assert all(parse_plan(text))


def test_plan_files(world):
    plan = {
        "title": "T",
        "cards": [{"action": "move", "args": {"paths": ["a.txt"], "to": "b/"}, "reason": "r", "key": "k"}],
    }
    yaml = b"title: &a T\ncards:\n  - action: write_file\n    args: {path: c, content: *a}\n    reason: r\n"
    world.file()
    before, accepted = tree(world.folder), 0
    for data in damaged(json.dumps(plan).encode(), yaml):
        (path := world.root / "plan").write_bytes(data)
        with suppress(SaysoError):
            title, requests = read_plan(str(path))
            accepted += len(world.operator.propose(requests, title=title))
    assert (tree(world.folder), world.audit(), accepted > 0) == (before, [], True)


def test_exports(world, cli):
    world.do("write_file", path="caf\udce9", content="x")
    export, records = cli("audit", "export", "--attachments").out.encode(), world.records()
    for data in damaged(export, rounds=ROUNDS * 3):
        (path := world.root / "export").write_bytes(data)
        with suppress(SaysoError), open_export(str(path)) as source:
            found = []
            verify(source, silent, lambda entries, found=found: found.extend(record for record, _ in entries))
            assert found == records[: len(found)]
            assert len(found) == len(records) or not source.states_its_head


def test_trash_records(world, cli):
    card = world.do("trash", paths=[path := world.file("a b%é.txt")])
    [record] = (world.trash / "info").iterdir()
    for data in damaged(record.read_bytes()):
        record.write_bytes(data)
        with suppress(SaysoError):
            undo = world.propose("undo", card=card.id)
            assert [change.path for change in undo.changes] == [str(path)]
            world.review.reject(undo.id)
    assert len(cli.json("trash")["items"]) == 1


@rehearses
@pytest.mark.parametrize("is_unpacked", [False, True])
def test_change_sets_and_snapshots(world, cli, is_unpacked):
    world.file("kept", "old"), world.file("gone/inner", "inner")
    before, shadow = tree(world.folder), Path(world.settings.snapshots)
    first = world.do("command", command="echo new > kept; rm -r gone", rehearse=False)
    after, dice = tree(world.folder), random.Random(is_unpacked)
    shutil.rmtree(world.trash)
    files = sorted(path for path in shadow.glob("*/*/*") if path.is_file()) + list(shadow.glob("caches/*"))
    for seed in range(ROUNDS // 5):
        target = dice.choice(files)
        whole = target.read_bytes()
        unpacks = is_unpacked and "objects" in target.parts
        *_, data = damaged(zlib.decompress(whole) if unpacks else whole, rounds=seed + 1)
        target.write_bytes(zlib.compress(data) if unpacks else data)
        assert "internal_error" not in "".join(
            cli(*each, status=None).err for each in (["snapshots"], ["diff", first.id])
        )
        undo = None
        with suppress(SaysoError):
            world.run(undo := world.approved("undo", card=first.id))
        assert all(state in (before.get(name), after.get(name)) for name, state in tree(world.folder).items())
        target.write_bytes(whole)
        if tree(world.folder) != after:
            world.do("undo", card=undo.id), shutil.rmtree(world.trash, ignore_errors=True)
        assert tree(world.folder) == after
