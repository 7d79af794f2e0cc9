"""Each action's parts fit together, and work of every format is read as the right type."""

import inspect
import json
import subprocess
from pathlib import Path

from sayso.adapters.app.catalogue import build_catalogue
from sayso.adapters.config.settings import load_settings
from sayso.adapters.tools.functions.preparing import FunctionCall, FunctionUndo
from sayso.adapters.tools.upstream.forwarding import UpstreamCall
from sayso.engine.core import lossless
from sayso.engine.core.work import kind_of_work

EVERY_WORK = Path(__file__).parents[2] / "compatibility/format-1-every-work.tar.xz"


def handlers():
    actions = build_catalogue(load_settings()).actions.values()
    return [
        each for action in actions for each in (action.handler if type(action.handler) is tuple else [action.handler])
    ]


def test_each_effect_takes_the_work_of_its_handler():
    # The catalogue names its effects as text, so the type checker cannot see this.
    for handler in handlers():
        assert next(iter(inspect.signature(handler.load_effect()).parameters.values())).annotation is handler.work


def test_no_two_kinds_of_work_share_a_tag():
    assert len({each.work.kind for each in handlers()}) == len({each.work for each in handlers()})


def test_new_work_is_stored_with_its_tag(world):
    assert world.folded(world.propose("trash", paths=[world.file()])).proposal.work["kind"] == "relocations"


def test_the_untagged_work_of_format_1_is_read_as_its_type_and_loses_nothing():
    export = subprocess.run(["tar", "-xOf", EVERY_WORK, "export.jsonl"], capture_output=True, check=True).stdout
    kinds = {each.kind: each for each in (FunctionCall, FunctionUndo, UpstreamCall, *(h.work for h in handlers()))}
    seen = set()
    for event in filter(lambda event: event["type"] == "card.proposed", map(json.loads, export.splitlines())):
        bodies = [lossless.loads(body)["value"] for body in event.get("bodies", {}).values()]
        if stored := (bodies or [event["data"]])[0]["work"]:
            work = kinds[kind_of_work(stored)].from_json(stored)
            assert work.from_json(work.as_json()) == work
            assert stored.keys() <= work.model_dump(by_alias=True).keys()
            seen.add((event["data"]["action"], work.kind))
    assert {kind for _, kind in seen} == kinds.keys() - {"push"}
    assert {
        ("undo", "function_undo"),
        ("command", "command_run"),
        ("command", "change_set"),
        ("kill", "signal"),
    } <= seen
