"""Work that once grew with the square of its size. These tests count it, and `ops/bench growth` times it."""

import os
import sys
from collections import Counter

import pytest

from sayso.adapters.changes.effects import removals
from sayso.adapters.cli import reviewing
from sayso.adapters.sandbox.bubblewrap import collecting, sandbox
from sayso.engine.log import chain
from sayso.engine.log.view import LogView
from support.models import last_sent
from support.patches import after_calls_of
from support.sandbox import rehearses
from support.stub import Says, calls
from support.world import refused

DONE = Says("Done.")


@pytest.fixture
def looked_up(monkeypatch):
    """Counts the cards and the attachments that are read from the log."""
    counts = Counter()

    def counting(name, method):
        def counted(*args, **kwargs):
            counts[name] += 1
            return method(*args, **kwargs)

        return counted

    for name in ("card", "attachment"):
        monkeypatch.setattr(LogView, name, counting(name, getattr(LogView, name)))
    return counts


def test_a_late_turn_reads_no_more_of_the_log_than_an_early_one(world, converse, looked_up):
    turn, work = None, []
    for number in range(6):
        world.file(f"{number}.txt")
        looked_up.clear()
        turn = converse(calls("list_folder", path="."), calls("trash", paths=[f"{number}.txt"]), DONE, after=turn)
        work.append(dict(looked_up))
    assert work[2] == work[5]


def test_a_later_turn_is_still_told_what_became_of_an_old_card(world, converse):
    world.file()
    turn = converse(calls("list_folder", path="."), calls("trash", paths=["a.txt"]), DONE)
    [card] = turn.cards
    turn = converse(DONE, after=converse(DONE, after=turn))
    assert turn.plan.news == ()
    world.apply(new := world.review.refresh(card.id))
    turn = converse(DONE, after=turn)
    assert [line.split()[1] for line in turn.plan.news] == [card.id, new.id]
    world.apply(world.review.undo(new.id))
    assert "has since been undone" in converse(DONE, after=turn).plan.news[0]


def test_what_is_erased_during_a_chat_no_longer_reaches_the_model(world, converse):
    turn = converse(calls("list_folder", path="."), DONE, request="The word is swordfish.")
    turn = converse(DONE, after=turn)
    assert "swordfish" in last_sent(converse)
    world.operator.erase()
    converse(DONE, DONE, after=turn)
    assert "swordfish" not in last_sent(converse)


def stack_edits(world, edits, after_each=lambda: None):
    world.file(text="0")
    cards = []
    with world.agent().turn("Count up.") as turn:
        turn.read("read_file", {"path": "a.txt"})
        for number in range(edits):
            turn.next_reply()
            cards.append(turn.propose("edit_file", {"path": "a.txt", "old": f"{number}", "new": f"{number + 1}"}))
            after_each()
    return cards


def test_a_late_edit_reads_no_more_cards_than_an_early_one(world, looked_up):
    totals = []
    stack_edits(world, 6, lambda: totals.append(looked_up["card"]))
    assert totals[2] - totals[1] == totals[5] - totals[4]


def test_a_card_names_only_the_card_right_below_it_and_falls_with_any_lower_one(world):
    cards = stack_edits(world, 4)
    assert cards[-1].builds_on == (cards[-2].id,)
    assert [card.id for card in world.operator.reject(cards[0].id)] == [card.id for card in cards]


def test_review_looks_up_each_card_a_fixed_number_of_times(world, looked_up, monkeypatch):
    monkeypatch.setattr(reviewing, "choose", lambda words, keys, **_: next(key for key in "aon" if key in keys))
    work = []
    for cards in (stack_edits(world, edits) for edits in (2, 4, 6)):
        looked_up.clear()
        reviewing.ReviewPass(world.operator).go_through(cards)
        work.append(looked_up["card"])
        assert {world.card(card).status for card in cards} == {"approved"}
        world.operator.reject(cards[0].id)
    assert work[2] - work[1] == work[1] - work[0]


def calls_of(monkeypatch, module, name):
    """A list that gains the arguments of each call of a function."""
    made, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: made.append(args) or function(*args))
    return made


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems name the items in their Trash themselves.")
def test_a_free_name_in_the_trash_is_found_without_trying_every_number(world, monkeypatch):
    (files := world.trash / "files").mkdir(parents=True)
    for name in ("a.txt", *(f"a {number}.txt" for number in range(1, 500))):
        (files / name).touch()
    card = world.propose("trash", paths=[world.file()])
    tried = calls_of(monkeypatch, os.path, "lexists"), calls_of(monkeypatch, os.path, "exists")
    assert world.apply(card).outcome.items[0].location == str(files / "a 500.txt")
    assert sum(os.fsdecode(path).startswith(str(files)) for each in tried for (path,) in each) < 40


@rehearses
def test_an_undo_sorts_the_paths_among_the_trashed_items_in_one_pass(world, monkeypatch):
    paths = [world.file(f"{number}.log") for number in range(8)]
    undo = world.review.undo(world.do("command", command="rm *.log").id)
    looked_at = calls_of(monkeypatch, removals, "ancestors")
    world.apply(undo)
    # Each path is looked at once to find its item, and once to see that it has come back.
    assert Counter(looked_at) == {(str(path),): 2 for path in paths}


@rehearses
@pytest.mark.parametrize(
    "command", ["mkdir new; touch new/{1..5}", "rm -r old", "sed -i s/^/x/ *.txt", "chmod +x *.txt"]
)
def test_too_many_changes_are_refused_before_any_file_is_read(world, monkeypatch, command):
    for number in range(5):
        world.file(f"old/{number}")
    for number in range(6):
        world.file(f"{number}.txt", "text\n"), world.file(f"{number}.same", "text\n")
    # Each command changes six paths. Files that are only written again as they were must not count.
    command += "; sed -i s/absent// *.same"
    monkeypatch.setattr("sayso.adapters.changes.change_set.MAX_CHANGES_PER_CARD", 6)
    assert world.propose("command", command=command).status == "pending"
    monkeypatch.setattr("sayso.adapters.changes.change_set.MAX_CHANGES_PER_CARD", 5)
    measured = calls_of(monkeypatch, collecting, "node_of")
    with refused("too_large"):
        world.propose("command", command=command)
    assert len(measured) == 1  # Only the folder itself was measured.


@rehearses
def test_a_private_copys_masks_and_what_another_program_made_before_it_are_not_counted_as_changes(world, monkeypatch):
    world.file("old/file")
    for number in range(9):
        world.file(f"denied/{number}/.env")
    after_calls_of(monkeypatch, sandbox, "scan_folder", lambda: [world.file(f"built/{number}") for number in range(9)])
    monkeypatch.setattr("sayso.adapters.changes.change_set.MAX_CHANGES_PER_CARD", 6)
    # An overlay cannot rename a folder, so this is rehearsed again on a copy.
    assert world.propose("command", command="python3 -c \"import os; os.rename('old', 'new')\"").status == "pending"


def test_a_view_that_reads_every_card_keeps_only_the_latest(world, monkeypatch):
    monkeypatch.setattr("sayso.engine.log.view.MOST_FOLDS", 2)
    ids, folds = [world.propose("trash", paths=[world.file(name)]).id for name in "abcd"], {}
    with world.journal.read(folds) as log:
        assert [log.card(each).id for each in [*ids, *ids]] == [*ids, *ids]
    assert [name for name, _ in folds] == ids[-2:]


def test_a_run_verifies_each_event_of_its_plan_once(world, monkeypatch):
    first = world.approved("tally", line="0")
    for number in range(1, 20):
        world.approved("tally", line=str(number), plan=first.plan)
    verified, chain_after = Counter(), chain.chain_after

    def counted(reader, position):
        return (verified.update([record.position]) or record for record in chain_after(reader, position))

    monkeypatch.setattr(chain, "chain_after", counted)
    assert world.operator.run(first.plan).error is None
    assert (first.position in verified, max(verified.values())) == (True, 1)
