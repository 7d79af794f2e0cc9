import json
from pathlib import Path

import pytest

from sayso.adapters.app.proof_files import Expected, verify_document
from sayso.engine.audit.proofs.checkpoint import Checkpoint
from sayso.engine.core.arguments import Request
from sayso.engine.core.limits import MAX_RECEIPT_CHARACTERS
from sayso.engine.core.wording import timestamp
from support.proofs import LONG_TEXT, STRANGER, git_digest, key_of, mutations, saved, signed_again
from support.sandbox import rehearses
from support.workspaces import card_of, web_server
from support.world import SECRET, refused


def receipt_of(world, card, operator=None):
    receipt = (operator or world.operator).proofs.receipt(card.id).as_json()
    assert verify_document(receipt, Expected(key=key_of(world).key)).signer_checked
    return receipt


def digests_in(receipt):
    return {Path(each["path"]).name: each["digest"] for each in receipt["card"]["applied"]["files"]}


@pytest.fixture
def undone(world):
    card = world.propose("write_file", path="notes.txt", content=LONG_TEXT)
    world.run(world.review.approve(card.id, note="Looks right"))
    world.operator.proofs.checkpoint()
    world.do("undo", card=card.id)
    return card


def test_it_tells_a_cards_story_and_verifies_with_no_state_folder(world, cli, undone, monkeypatch):
    before, path = world.operator.head(), world.root / "receipt"
    cli("audit", "receipt", undone.id[:5], "--output", path)
    receipt, actor, key = json.loads(path.read_text()), world.operator.actor, key_of(world).key
    assert (world.operator.head(), path.stat().st_mode & 0o777, path.stat().st_size < 30_000) == (before, 0o600, True)
    assert (receipt["card"]["shown"]["title"], digests_in(receipt)) == (
        undone.title,
        {"notes.txt": git_digest(LONG_TEXT)},
    )
    assert [(each["by"], each["note"]) for each in receipt["card"]["course"]["approvals"]] == [(actor, "Looks right")]
    assert receipt["summary"][-1] == f"Undo by card {world.card(undone).undone_by}: done, approved by {actor}"
    assert "long enough" not in path.read_text()
    monkeypatch.setenv("SAYSO_HOME", str(nowhere := world.root / "nowhere"))
    shown = cli("audit", "verify", path, "--key", key).out
    assert (all(line in shown for line in receipt["summary"]), "unchecked" in shown) == (True, False)
    assert "The signer is unchecked" in cli("audit", "verify", path).out
    assert cli.json("audit", "verify", path)["signer_checked"] is False
    assert cli.error("audit", "verify", path, "--key", STRANGER.key, status=3)["code"] == "wrong_signer"
    assert not nowhere.exists()


def test_altering_dropping_adding_or_reordering_any_part_fails_it(world, undone):
    changed = [*mutations(receipt_of(world, undone))]
    assert len(changed) > 800
    for _, receipt in changed:
        with refused("bad_proof"):
            verify_document(receipt, Expected())


def test_even_its_signer_cannot_make_it_disagree_with_its_events(world, undone):
    receipt, key = receipt_of(world, undone), key_of(world)
    proven = [("summary",), ("checkpoint",), ("card", "id"), ("card", "shown"), ("card", "course")]
    proven += [(part, 0, name) for part in ("events", "earlier") for name in ("position", "hash", "proof")]
    proven += [("events", 1, name) for name in receipt["events"][1]]
    for place, changed in mutations(receipt):
        if any(place[: len(each)] == each for each in proven):
            try:
                forged = signed_again(changed, key)
            except ValueError:
                continue
            with refused("bad_proof"):
                verify_document(forged, Expected())
    account, [undo] = receipt["card"], receipt["card"]["undos"]
    for lie in ({"hosts": ["example.org"]}, {"undos": [undo | {"status": "failed"}]}):
        with refused("bad_proof") as caught:
            verify_document(signed_again(receipt | {"card": account | lie}, key), Expected())
        assert "its events do not agree" in caught.value.message
    for forged in (signed_again(receipt | {"events": receipt["events"][::-1]}, key), signed_again(receipt, STRANGER)):
        with refused("bad_proof"):
            verify_document(forged, Expected())


def test_it_is_tied_to_the_checkpoints_that_someone_may_hold(world):
    def checkpoint():
        return Checkpoint.parse(world.operator.proofs.checkpoint().note)

    def witnessed(held):
        return verify_document(receipt, Expected(held, key.key)).witnessed

    key, older = key_of(world), checkpoint()
    receipt = receipt_of(world, card := world.do("trash", paths=[world.file()]))
    first = checkpoint()
    assert (witnessed(older), witnessed(first)) == (0, 5)
    between, latest = checkpoint(), checkpoint()
    receipt = receipt_of(world, card)
    assert (witnessed(first), witnessed(latest)) == (5, 5)
    for held, code in [
        (between, "unrelated_checkpoint"),
        (Checkpoint.signed(first.origin, first.size, latest.root, key), "history_differs"),
        (Checkpoint.signed("sayso/other", first.size, first.root, key), "history_differs"),
        (Checkpoint.signed(first.origin, first.size, first.root, STRANGER), "wrong_signer"),
    ]:
        with refused(code):
            witnessed(held)


@pytest.mark.parametrize("action", ["trash", "write_file"])
def test_it_reveals_no_neighbour_in_the_log_the_plan_or_an_undo(world, action):
    def request(name):
        return Request(
            action, {"paths": [str(world.file(name))]} if action == "trash" else {"path": name, "content": "x"}
        )

    *cards, _ = world.operator.propose([request("confidential-1"), request("mine"), request("confidential-2")])
    for card in cards:
        world.review.approve(card.id)
    world.run(cards[0].plan)
    if action == "trash":
        undo = world.propose("undo", card=cards[0].plan, reason="confidential reason")
    else:
        undo = world.operator.undo_plan(cards[0].plan, "confidential reason").cards[-1]
    world.run(world.review.approve(undo.id, note="confidential note"))
    receipt = receipt_of(world, cards[1])
    assert ("confidential" in json.dumps(receipt), cards[0].id in json.dumps(receipt)) == (False, False)
    assert [(each["card"], each["status"]) for each in receipt["card"]["undos"]] == [(undo.id, "done")]
    assert f"card.finished of {undo.id}" in verify_document(receipt, Expected()).unproven[0]


def test_a_combined_cards_proposal_is_not_withheld_for_bearing_its_own_steps_title(world):
    plan = world.propose("write_file", path="a", content="a").plan
    world.propose("write_file", plan=plan, path="b", content="b")
    card = world.apply(world.operator.combine(plan)[0])
    assert all(event["data"] for event in world.operator.proofs.receipt(card.id).as_json()["events"])


def test_a_plans_title_is_withheld_only_if_the_plan_has_other_cards(world):
    [card] = world.operator.propose([Request("trash", {"paths": [str(world.file())]})], title="Private plan")
    assert "Private plan" in json.dumps(receipt_of(world, card))
    world.propose("trash", plan=card.plan, paths=[world.file("b")])
    assert "Private plan" not in json.dumps(receipt_of(world, card))


def test_an_undo_of_some_paths_is_found_and_so_is_an_undo_of_that(world):
    card = world.do("trash", paths=[first := world.file("a"), world.file("b")])
    world.review.reject(world.propose("undo", card=card.id).id)
    world.do("undo", card=(undo := world.do("undo", card=card.id, paths=[first])).id)
    [found] = receipt_of(world, card)["card"]["undos"]
    assert (found["card"], found["whole"], found["reversed"]) == (undo.id, False, True)


def test_no_secret_and_no_digest_that_would_give_one_away(world):
    short = world.do("write_file", path="pin", content="1234")
    long = world.do("write_file", path=f"{SECRET}.txt", content=LONG_TEXT + SECRET, reason=SECRET)
    assert digests_in(receipt_of(world, short)) == {"pin": None}
    assert SECRET not in json.dumps(receipt_of(world, long))
    assert [*digests_in(receipt_of(world, long, world.operator.without_secrets())).values()] == [None]


def test_only_what_is_known_to_be_applied_is_listed(world):
    def account(card):
        found = receipt_of(world, card)["card"]
        return found["course"]["status"], found["applied"]

    rejected, crashed, erased = (world.propose("write_file", path=name, content=LONG_TEXT) for name in "abc")
    world.review.reject(rejected.id), world.crashed(crashed), world.apply(erased)
    world.operator.resolve(crashed.id, "done", "I looked")
    world.operator.erase(erased.id)
    assert [*map(account, (rejected, crashed, erased))] == [("rejected", None), ("done", None), ("done", None)]


@rehearses
@pytest.mark.parametrize("rehearse", [True, False])
def test_a_commands_files_are_listed_up_to_a_limit(world, monkeypatch, rehearse):
    monkeypatch.setattr("sayso.engine.audit.proofs.issuing.MAX_FILES_PER_RECEIPT", 2)
    world.file("source", LONG_TEXT)
    receipt = receipt_of(world, world.do("command", command="tee a b c < source", rehearse=rehearse))
    assert (digests_in(receipt), receipt["card"]["applied"]["unlisted"]) == (
        dict.fromkeys("ab", git_digest(LONG_TEXT)),
        1,
    )
    assert "long enough" not in json.dumps(receipt)


@rehearses
@pytest.mark.slow
def test_a_workspaces_card_has_the_hosts_of_its_own_runs(world):
    with web_server() as server:
        first = world.apply(card_of(world, f"curl -s http://{server.host} > a", hosts=[server.host]))
        second = world.apply(card_of(world, "echo > b"))
    assert [receipt_of(world, card)["card"]["hosts"] for card in (first, second)] == [[server.host], []]


def test_it_verifies_however_it_was_saved_and_whatever_its_names(world, cli):
    card = world.do("write_file", path="caf\udce9 \ufffd00E9 é\n\x1b", content=LONG_TEXT)
    text, path = cli("audit", "receipt", card.id).out, world.root / "receipt"
    receipt = json.loads(text)
    texts = [
        text.rstrip(),
        text.replace("\n", "\r\n"),
        json.dumps(receipt),
        cli("audit", "receipt", card.id, "--json").out,
    ]
    rewritten = "\n" + json.dumps(receipt, sort_keys=True, indent="\t", ensure_ascii=False)
    for data in (*map(str.encode, texts), rewritten.encode("utf-8-sig"), rewritten.encode("utf-16")):
        path.write_bytes(data)
        assert "caf⟦\\xe9⟧ \ufffdE9 é⟦\\n⟧⟦\\x1b⟧" in cli("audit", "verify", path, "--key", key_of(world).key).out


def test_a_receipt_of_the_first_format_still_verifies(cli):
    receipt = Path(__file__).parents[3] / "compatibility/receipt-1.json"
    assert "Status: done" in cli("audit", "verify", receipt).out


def test_what_is_not_one_is_explained(world, cli, undone):
    text, path = cli("audit", "receipt", undone.id).out, world.root / "receipt"
    for spoilt, status, cause in [
        (text[:-10], 2, "not valid JSON"),
        (text.replace("{", '{"summary": ["All is well"],', 1), 2, "given twice"),
        (text.replace('"sayso_receipt": 1', '"sayso_receipt": 2'), 3, "Upgrade"),
        (text.replace('"sayso_receipt": 1,', ""), 3, "sayso_receipt"),
        (text + " " * MAX_RECEIPT_CHARACTERS, 3, "limit"),
        ('{"other": {"issued": 1}}', 2, "not a receipt"),
    ]:
        path.write_text(spoilt)
        assert cause in cli("audit", "verify", path, status=status).err
    assert cli.error("audit", "verify", saved(path, {}), status=2)["code"] == "malformed"


def test_a_late_approvals_receipt_gives_the_first_proposal_and_the_refresh(world, cli):
    first = world.propose("trash", paths=[world.file()])
    world.clock.wait(3_600)
    [card] = world.operator.approve_refreshed(first.id).cards
    cli("audit", "receipt", card.id, "--output", "receipt.json"), cli("audit", "verify", "receipt.json")
    summary = json.loads((world.folder / "receipt.json").read_text())["summary"]
    times = [timestamp(record.time) for record in world.records() if record.type == "card.proposed"]
    assert (summary[3].endswith(times[0]), summary[4]) == (True, f"Refreshed from card {first.id} at {times[1]}")
