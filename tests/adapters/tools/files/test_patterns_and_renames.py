import os

import pytest

from support.stub import Says, calls
from support.world import refused, tree


def names(result):
    return [entry["name"] for entry in result["entries"]]


def test_a_folder_is_filtered_sorted_and_paged(world):
    for age, name in enumerate(["a.PDF", "b.jpg", "c.png", ".d.png", "e.txt"]):
        os.utime(world.file(name, "x" * age), (0, world.clock().wall / 1e6 - age * 86_400 - 60))
    assert names(world.read("list_folder", path=".", pattern="*.{pdf, png}")) == ["a.PDF", "c.png"]
    assert names(world.read("list_folder", path=".", older_than_days=3, sort="oldest")) == ["e.txt", ".d.png"]
    page = world.read("list_folder", path=".", sort="size", offset=1, limit=2)
    assert (names(page), page["omitted"], page["next_offset"]) == ([".d.png", "c.png"], 3, 3)


def test_a_pattern_is_fixed_when_the_card_is_made(world):
    first, _, _ = world.file("a.tmp"), world.file("b.txt"), world.file(".env.tmp")
    card = world.propose("trash", paths=["."], pattern="*.tmp")
    world.file("later.tmp")
    assert (card.args, world.review.refresh(card.id).args) == ({"paths": [str(first)]},) * 2


def test_one_match_still_goes_into_a_folder_and_that_folder_is_not_matched(world):
    world.file("a.pdf"), world.do("move", paths=["."], pattern="*.pdf", to="Papers")
    world.file("b"), world.do("move", paths=["."], pattern="*", to="Papers")
    assert sorted(tree(world.folder)) == ["Papers", "Papers/a.pdf", "Papers/b"]


@pytest.mark.parametrize(
    ("folder", "pattern", "code"),
    [
        (".", "*.iso", "file_not_found"),
        (".", "", "bad_argument"),
        (".", "{a,b}.{c,d}", "bad_argument"),
        (".", "../*", "bad_argument"),
        ("a.txt", "*", "bad_argument"),
        ("..", "*", "not_allowed"),
    ],
)
def test_a_bad_pattern_makes_no_card_and_names_nothing_outside(world, folder, pattern, code):
    world.file(), (world.home / "private-name").touch()
    with refused(code) as caught:
        world.propose("trash", paths=[folder], pattern=pattern)
    assert "private-name" not in str(caught.value)


def test_an_agents_pattern_takes_only_what_a_read_showed(world, converse):
    world.file("a.tmp"), world.file("b.txt")
    everything, shown = (calls("trash", paths=["."], pattern=pattern) for pattern in ("*", "*.tmp"))
    turn = converse(calls("list_folder", path=".", pattern="*.tmp"), everything, shown, Says("Done."))
    assert [each.code for each in turn.exchanges] == [None, "ungrounded", None]


@pytest.mark.parametrize(
    ("pairs", "code"),
    [
        (["a", "b"], "destination_exists"),
        (["a", "c", "b", "c"], "overlap"),
        (["a", "c", "b"], "bad_argument"),
        (["a", "../c"], "bad_argument"),
        (["a", "a"], "bad_argument"),
        (["", "c"], "bad_argument"),
        (["a", "c\0"], "bad_argument"),
    ],
)
def test_a_rename_never_overwrites_or_leaves_its_folder(world, pairs, code):
    world.file("a"), world.file("b")
    with refused(code):
        world.propose("rename", pairs=pairs)


def test_rules_on_move_bind_rename(world, cli):
    world.file("a"), cli("policy", "require", "--action", "move", "--reviewers", 2)
    assert cli.json("plan", "rename", "a", "b")["cards"][0]["requires"]["reviewers"] == 2


def test_a_retry_with_a_key_is_not_taken_for_another_request(world):
    world.file("a"), world.file("b.tmp")
    for action, args in (("rename", {"pairs": ["a", "c"]}), ("trash", {"paths": ["."], "pattern": "*.tmp"})):
        card = world.do(action, key=action, **args)
        again = world.propose(action, key=action, **args)
        assert again.id == card.id


def test_a_renames_paths_do_not_depend_on_where_a_schedule_fires(world):
    args = world.runtime.catalogue.action("rename").arguments.parse("rename", {"pairs": ["a", "b"]})
    assert args.as_json() == {"pairs": [[str(world.folder / "a"), "b"]]}


def test_sorting_a_folder_by_type_without_a_pattern_is_refused(world):
    world.file("Downloads/a.pdf")
    with refused("bad_argument"):
        world.propose("move", paths=["Downloads"], to="Sorted", by_type=True)


def test_a_pattern_passes_over_a_denied_name(world):
    plain, _ = world.file("id_card"), world.file("id_rsa")
    assert world.propose("trash", paths=["."], pattern="id_*").args == {"paths": [str(plain)]}
