"""One task, one review."""

import random
from contextlib import nullcontext

import pytest

from sayso.adapters.changes.merging import merged_text
from support.repositories import propose_steps, shell, start_repository, state
from support.sandbox import changes, needs, passage, rehearses
from support.world import refused, tree

LINES = "".join(f"line {number}\n" for number in range(20))


def edits(world, count=2, path="a.txt"):
    world.file(path, LINES)
    cards = []
    for number in range(count):
        plan = cards[0].plan if cards else None
        cards.append(world.propose("edit_file", path=path, old=f"line {number}\n", new=f"new {number}\n", plan=plan))
    return cards


def combine(world, card, *exclude):
    return world.operator.combine(card.plan, exclude)[0]


def append(path, text="mine\n"):
    with open(path, "a") as file:
        file.write(text)


def test_eighteen_edits_are_one_card_even_once_expired_and_one_card_undoes_them(world):
    steps = edits(world, 18)
    world.review.approve(steps[0].id)
    world.clock.wait(400)
    card = combine(world, steps[0])
    assert (card.status, card.approved_by, card.combines) == ("pending", (), tuple(step.id for step in steps))
    assert {world.card(step).superseded_by for step in steps} == {card.id}
    assert passage(card, "diff").count("+new") == 18
    assert [each.diff for each in world.operator.changed_paths(card.plan).diffs()] == [passage(card, "diff")]
    world.apply(card)
    [undo] = world.operator.undo_plan(card.plan).cards
    world.apply(undo)
    assert ((world.folder / "a.txt").read_text(), world.audit()) == (LINES, [])


@rehearses
def test_no_command_runs_again_and_each_step_is_listed_with_its_output(world):
    steps = propose_steps(world, "date +%N | tee a", "echo second | tee b; exit 3")
    card = world.apply(world.review.refresh(combine(world, steps[0]).id))
    assert (
        passage(card, "output")
        == f"{(world.folder / 'a').read_text()}\nsecond\n"
        == "\n".join(passage(each, "output") for each in steps)
    )
    assert card.steps[-1].endswith("exit status 3")


def test_rejected_and_finished_steps_are_left_out_and_a_trash_stays_a_card_of_its_own(world):
    plan = world.do("write_file", path="done", content="").plan
    world.review.reject(world.propose("write_file", path="rejected", content="", plan=plan).id)
    trash = world.propose("trash", paths=[world.file("junk")], plan=plan)
    world.propose("write_file", path="wanted", content="", plan=plan)
    assert (changes(world, combine(world, trash)), world.card(trash).status) == ({"wanted": "added"}, "pending")
    with refused("nothing_to_combine"):
        combine(world, world.propose("trash", paths=[world.file("other")]))


@rehearses
def test_an_unrehearsed_command_stays_a_card_and_builds_on_the_combined_one(world):
    first, _ = edits(world)
    world.propose("command", command="cp a.txt b.txt", rehearse=False, plan=first.plan)
    card, command = world.operator.combine(first.plan)
    assert command.builds_on == (card.id,)
    world.apply(card), world.apply(command)
    assert "new 1" in (world.folder / "b.txt").read_text()


def test_it_takes_the_steps_rules_even_those_added_or_dropped_later(world):
    world.operator.add_rule("edit_file", None, False, 1, True)
    first, _ = edits(world)
    world.operator.drop_rule("edit_file", None, False)
    other = world.operator.acting_as("user:other")
    card = other.refresh(other.combine(first.plan)[0].id)[0]
    with refused("own_proposal"):
        world.review.approve(card.id)
    world.operator.add_rule("edit_file", None, False, 2, False)
    assert other.approve(card.id).status == "pending"


def test_an_agent_cannot_combine(world):
    with refused("unknown_action"):
        world.propose("combine")


def test_a_prune_keeps_what_a_refresh_or_a_merge_needs(world):
    card = combine(world, edits(world)[0])
    append("a.txt")
    world.run(world.review.approve(card.id))
    assert world.card(card).status == "refused"
    world.operator.prune()
    world.apply(world.review.refresh(card.id))
    assert (world.folder / "a.txt").read_text().endswith("line 19\nmine\n")


class TestMerging:
    def test_two_approved_edits_and_the_persons_append_all_arrive(self, world):
        steps = [world.review.approve(step.id) for step in edits(world)]
        append("a.txt")
        assert world.operator.run(steps[0].plan).error.code == "file_changed"
        card = world.apply(combine(world, steps[0]))
        assert (world.folder / "a.txt").read_text() == LINES.replace("line 0", "new 0").replace(
            "line 1\n", "new 1\n"
        ) + "mine\n"
        assert ("Merged" in card.warnings[0], "mine" in passage(card, "diff")) == (True, False)

    def test_a_conflict_is_refused_with_its_paths_and_the_rest_can_go_on(self, world):
        first, _ = edits(world)
        last = world.propose("write_file", path="b.txt", content="b", plan=first.plan)
        world.file("a.txt", LINES.replace("line 1\n", "mine\n"))
        with refused("conflict") as caught:
            combine(world, first)
        assert f"{world.folder}/a.txt" in world.agent().card(last.id).conflict == caught.value.message
        assert changes(world, world.apply(combine(world, first, "a.txt"))) == {"b.txt": "added"}

    @rehearses
    @pytest.mark.parametrize(
        ("task", "meanwhile"),
        [
            ("rm d/f", "echo mine >> d/f"),
            ("rm -r d", "echo mine > d/g"),
            ("echo x > d/g", "rm -r d"),
            ("echo x > g", "echo mine > g"),
            ("echo x >> d/f", "rm d/f"),
            ("echo x >> d/f", "echo mine >> d/f"),
        ],
    )
    def test_nothing_of_the_persons_is_lost(self, world, task, meanwhile):
        world.file("d/f", LINES)
        [card] = propose_steps(world, task)
        shell(meanwhile)
        with refused("conflict"):
            combine(world, card)

    @rehearses
    def test_the_persons_edit_follows_a_rename(self, world):
        world.file("a", LINES)
        [card] = propose_steps(world, "mv a b")
        append("a")
        world.apply(combine(world, card))
        assert {name: each[0] for name, each in tree(world.folder).items()} == {"b": f"{LINES}mine\n".encode()}

    @rehearses
    @pytest.mark.parametrize("exclude", [(), ("e/c",)])
    def test_a_file_that_is_renamed_and_edited_is_merged_or_left_out_as_one(self, world, exclude):
        world.file("d/a", LINES)
        steps = propose_steps(world, "mv d e", "mv e/a e/c", "sed -i 1d e/c", "touch n")
        append("d/a")
        card = world.apply(combine(world, combine(world, steps[0], *exclude)))
        files = {name: each[0].decode() for name, each in tree(world.folder).items() if each[0]}
        assert files == ({"d/a": f"{LINES}mine\n"} if exclude else {"e/c": f"{LINES[7:]}mine\n"})
        assert any(warning.startswith("Merged") for warning in card.warnings) != bool(exclude)

    @rehearses
    @pytest.mark.parametrize(
        ("steps", "edited", "ends_as"),
        [
            (["mv b c", "mv a b"], "b", "c"),
            (["mv b c", "mv a b"], "a", "b"),
            (["mv a t; mv b a; mv t b"], "a", "b"),
            (["mv b c", "cp a b; sed -i 1d b"], "b", "c"),
            (["mv a b"], "b", None),
        ],
    )
    def test_an_edit_never_lands_in_the_file_that_takes_its_place(self, world, steps, edited, ends_as):
        for name in "ab":
            world.file(name, f"{name}\n{LINES}")
        [card, *_] = propose_steps(world, *steps)
        append(edited)
        with nullcontext() if ends_as else refused("conflict"):
            world.apply(combine(world, card))
        mine = {name: text.decode() for name, (text, _) in tree(world.folder).items() if b"mine" in text}
        assert mine == {ends_as or edited: f"{edited}\n{LINES}mine\n"}

    @rehearses
    def test_the_advice_for_several_conflicts_can_be_followed(self, world, cli):
        world.file("d/f"), world.file("a"), world.file("b")
        [card] = propose_steps(world, "mv d e; echo task | tee a b z")
        shell("echo mine | tee a b d/new")
        hint = cli.error("combine", card.plan, "--exclude", "a", status=3)["hint"]
        world.apply(world.operator.card(cli.card(*hint.partition("sayso ")[2].split())["id"]))
        assert {*tree(world.folder)} == {"a", "b", "d", "d/new", "e", "e/f", "z"}

    @needs("git")
    def test_whatever_git_merges_cleanly_is_merged_alike(self, world):
        dice, merged = random.Random(0), 0
        for _ in range(40):
            sides = [
                [
                    dice.choice([line] * 12 + ["", f"{name}\r\n{line}", f"{name}\xe9\n"])
                    for line in LINES.splitlines(True)
                ]
                for name in "xy"
            ]
            texts = [text.encode("latin-1") for text in (LINES, *map("".join, sides))]
            for name, text in zip("boa", texts, strict=True):
                (world.folder / name).write_bytes(text)
            is_clean = shell("git merge-file -q o b a; echo $?") == "0\n"
            assert merged_text(*texts) == ((world.folder / "o").read_bytes() if is_clean else None)
            merged += is_clean
        assert 3 < merged < 37


@rehearses
@pytest.mark.parametrize(
    ("path", "left"),
    [("old/f", {"old", "old/f", "new", "new/n", "b"}), ("new/n", {"b"}), ("b", {"new", "new/n", "a"})],
)
def test_leaving_a_path_out_keeps_its_folder_and_both_ends_of_its_rename(world, path, left):
    world.file("old/f", "f"), world.file("old/g", "g"), world.file("a", "a")
    first = combine(world, propose_steps(world, "rm -r old", "mkdir new; echo n > new/n", "mv a b")[0])
    with refused("bad_argument"):
        combine(world, first, "unchanged")
    card = world.apply(combine(world, first, path))
    assert ({*tree(world.folder)}, f"Left out: {world.folder}/{path}" in card.warnings) == (left, True)


class TestUndo:
    def test_a_plan_that_ran_card_by_card_is_undone_as_one(self, world):
        steps = [*map(world.apply, edits(world, 3))]
        [undo] = world.operator.undo_plan(steps[0].plan).cards
        world.apply(undo)
        assert ((world.folder / "a.txt").read_text(), {world.card(step).undone_by for step in steps}) == (
            LINES,
            {undo.id},
        )
        with refused("nothing_to_undo"):
            world.operator.undo_plan(steps[0].plan)

    def test_what_the_person_did_between_two_cards_is_not_undone_with_them(self, world):
        first = world.apply(edits(world, 1)[0])
        append("a.txt")
        world.do("edit_file", path="a.txt", old="line 9\n", new="", plan=first.plan)
        with refused("file_changed"):
            world.operator.undo_plan(first.plan)
        assert world.operator.queue() == []

    def test_a_mixed_plan_is_undone_as_cards_in_reverse_order(self, world):
        world.file("junk")
        before, write = tree(world.folder), world.do("write_file", path="new", content="")
        trash = world.do("trash", paths=["junk"], plan=write.plan)
        undos = world.operator.undo_plan(write.plan).cards
        assert [undo.args["card"] for undo in undos] == [trash.id, write.id]
        assert ([world.apply(undo).status for undo in undos], tree(world.folder)) == (["done"] * 2, before)

    def test_an_undo_that_needs_another_to_have_run_says_so(self, world):
        world.file("a")
        plan = world.do("move", paths=["a"], to="b").plan
        world.do("move", paths=["b"], to="c", plan=plan)
        for _ in range(2):
            [undo] = (attempt := world.operator.undo_plan(plan)).cards
            world.apply(undo)
        assert ({*tree(world.folder)}, attempt.error) == ({"a"}, None)

    @rehearses
    @needs("git")
    @pytest.mark.parametrize("rehearse", [True, False])
    def test_one_file_is_undone_alone_and_then_the_rest(self, world, rehearse):
        start_repository(world.folder)
        before, card = state(world.folder), world.do("command", command="echo x | tee -a a b", rehearse=rehearse)
        with refused("bad_argument"):
            world.operator.undo(card.id, paths=["other"])
        world.apply(world.operator.undo(card.id, paths=["a"]))
        assert (shell("git diff --name-only"), world.card(card).undone_by) == ("b\n", None)
        world.do("undo", card=card.id)
        assert state(world.folder) == before

    def test_one_trashed_file_is_restored_alone(self, world):
        card = world.do("trash", paths=[world.file("a"), world.file("b")])
        world.apply(world.operator.undo(card.id, paths=["b"]))
        assert {*tree(world.folder)} == {"b"}
