import asyncio
import json

import pytest

from sayso import Sayso
from sayso.engine.core.event_filter import names_of
from sayso.engine.views.history import ActivityFilter
from support.world import refused


def printed(cli, *options, key="type"):
    return [json.loads(line)[key] for line in cli("events", *options).out.splitlines()]


def test_types_are_globs_with_or_without_the_cloudevents_prefix(world, cli):
    world.do("tally")
    assert printed(cli, "--type", "card.*") == world.types()[1:]
    assert printed(cli, "--type", "sayso.card.finished", "--type", "*.allowed") == ["folder.allowed", "card.finished"]


@pytest.mark.parametrize("command", [["events"], ["webhook", "add", "https://example.org/hook"]])
def test_a_pattern_that_can_match_nothing_is_refused_with_the_nearest(world, cli, command):
    result = cli(*command, "--type", "card.aproved", "--type", "folder.*", "--json", status=2)
    assert result.json["error"]["hint"] == "Did you mean card.approved?"
    assert cli.json("events", "--type", "card.expired") == {"events": []}


def test_an_actor_goes_by_its_whole_name_its_kind_and_its_bare_name():
    assert names_of("user:ann@host") == {"user:ann@host", "user:ann", "user", "ann", "ann@host"}
    assert names_of("system") == {"system"}


@pytest.mark.parametrize("name", ["user", "reviewer", "reviewer:ann", "ann", "ann@host", "an", "host", "reviewer:"])
def test_an_actor_is_matched_as_in_activity(world, name):
    world.operator.acting_as("reviewer:ann@host").reject(world.propose("tally").id, reason="")
    found = world.operator.scan(0, 50, world.operator.event_filter(actor=name)).records
    entries = world.operator.activity(ActivityFilter(actor=name)).activity
    assert [each.position for each in found] == [each.position for each in entries]


def test_a_plan_has_every_event_of_its_cards_and_of_those_added_later(both):
    first, _ = both.do("tally"), both.do("tally", line="another plan's")
    wanted = both.operator.event_filter(plan=first.plan[:6])
    earlier = both.operator.scan(0, 50, wanted)
    later = both.propose("tally", line="later", plan=first.plan)
    assert [each.type for each in earlier.records] == both.types(first)
    assert [each.stream for each in both.operator.scan(earlier.reached.position, 50, wanted).records] == [later.id]
    with refused("unknown_id"):
        both.operator.event_filter(plan="pzzzzzzz")


def test_one_read_is_bounded_and_gets_past_events_that_do_not_match(world, cli, monkeypatch):
    monkeypatch.setattr("sayso.engine.api.feed.MOST_SCANNED", 2)
    world.do("tally")
    wanted = world.operator.event_filter(["card.finished"])
    reads = [world.operator.scan(after, 50, wanted) for after in (0, 2, 4)]
    assert [(len(found), reached.position, more) for found, reached, more in reads] == [
        (0, 2, True),
        (0, 4, True),
        (1, 6, False),
    ]
    assert printed(cli, "--type", "card.finished", key="position") == [6]


def test_an_event_that_is_filtered_out_is_still_checked(world, cli):
    world.do("tally")
    world.tamper("UPDATE events SET type = 'card.endorsed' WHERE type = 'card.approved'")
    assert "log_tampered" in cli("events", "--type", "card.approved", status=3).err


def test_a_log_that_has_lost_more_than_a_page_of_its_end_is_refused(world):
    world.do("tally")
    world.tamper("DELETE FROM events WHERE position > 2")
    with refused("log_tampered"):
        world.operator.scan(2, 1, world.operator.event_filter())


def test_python_filters_alike_whether_or_not_it_awaits(world):
    card, _ = world.do("tally"), world.do("tally", line="other")
    options = {"types": ["*.proposed", "*.finished"], "actor": "user", "plan": card.plan}

    async def awaited(sayso):
        return [each async for each in sayso.events_async(**options)]

    with Sayso.open() as sayso:
        assert [each.position for each in sayso.events(**options)] == [2, 6]
        assert asyncio.run(awaited(sayso)) == list(sayso.events(**options))
