from functools import partial
from pathlib import Path

import pytest

from sayso.adapters.app.journal import silent
from sayso.engine.audit.recovery import accept
from sayso.engine.core.errors import SaysoError
from support import witness
from support.patches import after_calls_of
from support.world import SECRET, refused, tree


def attempt(world, card):
    """The code of whatever stops the run."""
    try:
        return world.run(card).error.code
    except SaysoError as error:
        return error.code


def test_replay_rebuilds_the_state_and_performs_no_effect(world, cli):
    world.do("undo", card=world.do("trash", paths=[world.file()]).id)
    world.do("tally"), world.approved("tally")
    before, queue, activity = tree(world.home), cli.json("queue"), cli.json("activity")
    for table in ("cards", "plans", "tokens", "activity"):
        world.tamper(f"DELETE FROM {table}")
    assert len(cli("audit", "replay", "--json", status=3).json["differences"]) == 4
    cli("audit", "replay", "--repair")
    assert (tree(world.home), cli.json("queue"), cli.json("activity")) == (before, queue, activity)


@pytest.mark.parametrize(
    "statements",
    [
        ["UPDATE events SET data = replace(data, 'ran', 'run') WHERE position = 2"],
        ["UPDATE events SET actor = 'user:someone' WHERE position = 3"],
        ["UPDATE events SET time = time + 1 WHERE position = 6"],
        ["UPDATE events SET data = x'ff' WHERE position = 3"],
        ["DELETE FROM events WHERE position = 1"],
        ["DELETE FROM events WHERE position = 4"],
        ["DELETE FROM events WHERE position = 6"],
        ["DELETE FROM events"],
        [
            "UPDATE events SET position = position - 9 WHERE position IN (4, 5)",
            "UPDATE events SET position = -position WHERE position < 0",
        ],
        [
            "DELETE FROM events WHERE position > 3",
            "UPDATE log_head SET position = 3, hash = (SELECT hash FROM events WHERE position = 3)",
        ],
    ],
)
def test_an_edited_removed_reordered_or_cut_off_event_fails_verify(world, cli, statements):
    world.do("tally")
    assert cli.json("audit", "verify")["events"] == 6
    for statement in statements:
        world.tamper(statement)
    assert cli.error("audit", "verify", status=3)["code"] == "log_tampered"


@pytest.mark.parametrize("statement", ["UPDATE attachments SET body = body || ' '", "DELETE FROM attachments"])
def test_a_changed_or_missing_attachment_fails_verify(world, cli, statement):
    world.read("list_folder", path=".")
    world.tamper(statement)
    assert cli.error("audit", "verify", status=3)["code"] == "log_tampered"


def test_a_tampered_card_is_not_shown_approved_or_run(world):
    pending, approved = world.propose("tally", line="good"), world.approved("tally", line="good")
    world.tamper("UPDATE events SET data = replace(data, 'good', 'evil')")
    with refused("log_tampered"):
        world.card(pending)
    with refused("log_tampered"):
        world.review.approve(pending.id)
    assert attempt(world, approved) == "log_tampered"
    assert witness.lines() == []


def test_a_rejection_forged_into_an_approval_does_not_run(world):
    card = world.review.reject(world.propose("tally").id)
    world.propose("tally")
    world.forge(3, type="card.approved", data=f'{{"card":"{card.id}","note":""}}')
    world.tamper("UPDATE cards SET status = 'approved' WHERE id = ?", card.id)
    assert attempt(world, card) == ("untrusted" if world.settings.is_shared else "log_tampered")
    assert witness.lines() == []


def test_removing_a_claim_from_the_middle_of_the_log_rearms_nothing(world):
    card = world.do("tally")
    world.propose("tally")
    world.tamper("DELETE FROM events WHERE stream = ? AND sequence > 2", card.id)
    world.tamper("UPDATE cards SET status = 'approved' WHERE id = ?", card.id)
    assert attempt(world, card) == "log_tampered"
    assert witness.lines() == ["ran"]


def remove_the_rejection(world, card):
    world.tamper("DELETE FROM events WHERE type = 'card.rejected'")
    world.tamper("UPDATE cards SET status = 'approved' WHERE id = ?", card.id)


def test_a_rejection_that_comes_and_goes_while_the_target_is_checked_stops_the_claim(world, monkeypatch):
    def reject_then_remove():
        world.review.reject(card.id), world.propose("tally", line="later")
        remove_the_rejection(world, card)

    card = world.approved("tally")
    after_calls_of(monkeypatch, world.probe("tally"), "revalidate", reject_then_remove)
    assert (attempt(world, card), witness.lines()) == ("log_tampered", [])


def test_damage_to_a_later_cards_event_while_the_target_is_checked_stops_the_claim(world, monkeypatch):
    card, other = world.propose("tally"), world.propose("tally", line="other")
    world.review.approve(card.id), world.propose("tally", line="last")
    damage = partial(world.tamper, "UPDATE events SET actor = 'user:someone' WHERE stream = ?", other.id)
    after_calls_of(monkeypatch, world.probe("tally"), "revalidate", damage)
    assert (attempt(world, card), witness.lines()) == ("log_tampered", [])


def test_a_rejection_that_goes_after_an_earlier_card_of_the_run_verified_it_stops_the_claim(world):
    def tally_and_meddle(work, context):
        if not witness.lines():
            world.review.reject(cards[2].id), world.propose("tally", line="later")
        elif len(witness.lines()) == 1:
            remove_the_rejection(world, cards[2])
        return witness.tally(work, context)

    world.open(effects={"tally": tally_and_meddle})
    cards = [first := world.approved("tally", line="one")]
    cards += [world.approved("tally", line=line, plan=first.plan) for line in ("two", "three")]
    assert (world.operator.run(first.plan).error.code, witness.lines()) == ("log_tampered", ["one", "two"])


@pytest.mark.parametrize("done_before", [0, 1])
def test_a_run_ends_at_damage_and_names_the_cards_that_it_had_run(world, monkeypatch, done_before):
    def damage():
        if len(witness.lines()) == done_before:
            world.tamper("UPDATE events SET actor = 'user:x' WHERE stream = ? AND sequence = 1", cards[done_before].id)

    cards = [first := world.approved("tally", line="one")]
    cards += [world.approved("tally", line=line, plan=first.plan) for line in ("two", "three")]
    after_calls_of(monkeypatch, world.probe("tally"), "revalidate", damage)
    with refused("log_tampered") as caught:
        world.run(first.plan)
    assert witness.lines() == ["one"] * done_before
    assert (f"this run had finished {first.id} (done)." in caught.value.message) == bool(done_before)


def test_an_earlier_cards_refusal_does_not_hide_the_damage_that_ended_a_run(world):
    undecided = world.propose("tally")
    world.approved("tally", line="two", plan=undecided.plan)
    world.tamper("UPDATE events SET actor = 'user:x' WHERE stream = ?", world.propose("tally", line="other").id)
    assert (attempt(world, undecided.plan), witness.lines()) == ("log_tampered", [])


def test_a_tampered_attachment_does_not_run(world):
    card = world.approved("tally", line=SECRET)
    world.tamper("UPDATE attachments SET body = replace(body, 'ghp_', 'evil')")
    assert attempt(world, card) == "log_tampered"
    assert witness.lines() == []


def test_a_projection_row_neither_approves_nor_describes_a_card(world):
    card = world.propose("tally", line="good")
    world.tamper("UPDATE cards SET status = 'approved', target = 'evil'")
    assert (world.card(card).status, world.card(card).target) == ("pending", "good")
    assert attempt(world, card) == "undecided"


def test_a_projection_row_cannot_slip_a_card_into_another_plan(world):
    mine, other = world.approved("tally"), world.approved("tally")
    world.tamper("UPDATE cards SET plan = ? WHERE id = ?", mine.plan, other.id)
    assert attempt(world, mine.plan) == "projections_differ"
    assert witness.lines() == []


def test_an_edited_allowed_folder_allows_nothing(world):
    world.tamper("UPDATE events SET data = replace(data, '/work', '')")
    with refused("log_tampered"):
        world.read("list_folder", path=world.home)


@pytest.mark.parametrize("head_removed", [False, True])
def test_an_older_database_rearms_no_token(world, head_removed):
    card = world.approved("tally")
    copy = world.backup()
    world.run(card)
    world.restore(copy)
    if head_removed and world.settings.is_shared:
        # It is then like a host that has just joined, and only its own memory of the token stops it.
        Path(world.settings.head_file).unlink()
        assert (attempt(world, card), witness.lines()) == ("token_used", ["ran"])
        return
    if head_removed:
        Path(world.settings.head_file).unlink()
    # No amount of other activity may paper over the gap.
    for _ in range(5):
        with refused("log_tampered"):
            world.read("list_folder", path=".")
    assert attempt(world, card) == "log_tampered"

    accepted = accept(world.journal, silent)
    assert (accepted.found_position, accepted.expected_position) == (3, None if head_removed else 6)
    assert attempt(world, card) == "expired"
    assert witness.lines() == ["ran"]
    assert world.audit() == []


def test_a_different_history_of_the_same_length_is_noticed(world):
    card = world.propose("tally")
    head_file = Path(world.settings.head_file)
    fork, head_at_fork = world.backup(), head_file.read_text()
    world.review.approve(card.id)
    with_approval = world.backup()
    world.restore(fork)
    head_file.write_text(head_at_fork)
    world.review.reject(card.id)
    world.restore(with_approval)
    assert attempt(world, card) == "log_tampered"


def test_a_head_copy_that_cannot_be_read_is_named_and_nothing_runs(world):
    card, head = world.approved("tally"), Path(world.settings.head_file)
    head.unlink(), head.mkdir()
    with pytest.raises(IsADirectoryError, match=head.name):
        world.run(card)
    assert witness.lines() == []


def test_a_head_copy_that_lags_is_no_fault(world):
    head_file = Path(world.settings.head_file)
    earlier = head_file.read_text()
    card = world.approved("tally")
    head_file.write_text(earlier)
    assert world.audit() == []
    assert world.run(card).error is None


@pytest.mark.parametrize("forged", [False, True])
def test_a_folders_removal_cannot_be_dropped_or_forged_away(world, forged):
    path = world.file()
    world.operator.disallow(str(world.folder))
    world.propose("tally"), world.propose("tally")
    if forged:
        world.forge(2, type="folder.allowed")
    else:
        world.tamper("DELETE FROM events WHERE type = 'folder.removed'")
    with refused("log_tampered"):
        world.read("list_folder", path=".")
    with refused("log_tampered"):
        world.propose("trash", paths=[path])


def test_a_card_with_a_gap_in_its_events_is_not_shown(world):
    card = world.approved("tally")
    world.propose("tally")
    world.review.reject(card.id)
    world.tamper("DELETE FROM events WHERE type = 'card.approved'")
    with refused("log_tampered"):
        world.card(card)


def test_commands_that_only_look_warn_of_a_log_that_lost_events(world, cli):
    copy = world.backup()
    world.do("tally")
    assert cli("queue").err == ""
    world.restore(copy)
    for command in ("queue", "plans", "activity", "trash", "events", "allow"):
        assert "once reached event 6" in cli(command).err


@pytest.mark.sqlite_only("PostgreSQL enforces the types of columns")
def test_a_damaged_projection_row_names_its_repair(world, cli):
    world.propose("tally")
    world.tamper("UPDATE tokens SET expires_at = 'soon'")
    assert "--repair" in cli.error("allow", ".", status=1)["hint"]
