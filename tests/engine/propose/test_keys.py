"""A key gives the same card for the same request, and is refused for any other."""

import os

import pytest

from sayso.engine.core.arguments import Request
from support.world import refused

REQUESTS = [
    ("trash", {"paths": ["a.log"]}),
    ("trash", {"paths": ["b.txt"]}),
    ("trash", {"paths": ["."], "pattern": "*.log"}),
    ("trash", {"paths": ["."], "pattern": "*.txt"}),
    ("move", {"paths": ["a.log"], "to": "elsewhere"}),
    ("write_file", {"path": "c", "content": "one"}),
    ("write_file", {"path": "c", "content": "two"}),
]


@pytest.mark.parametrize("first", REQUESTS)
@pytest.mark.parametrize("is_for_the_plan", [False, True])
def test_only_the_first_request_gets_the_card_even_once_it_has_run_and_been_erased(world, first, is_for_the_plan):
    def propose(action, args):
        if is_for_the_plan:
            return world.operator.propose([Request(action, args)], key="k")[0]
        return world.propose(action, key="k", **args)

    world.file("a.log"), world.file("b.txt")
    card = world.apply(propose(*first))
    matched = [os.path.basename(path) for path in card.args.get("paths", ())]
    world.operator.erase(card.id)
    assert propose(*first).id == card.id
    # Naming just what a pattern matched is the same request.
    for other in (each for each in REQUESTS if each != first and each != (card.action, {"paths": matched})):
        with refused("key_reused"):
            propose(*other)
    assert (world.operator.queue(), world.audit()) == ([], [])
