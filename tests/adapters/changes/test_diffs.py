import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.adapters.changes.line_matching import replacements
from support.sandbox import needs, passage


def diff_for(world, old, new):
    world.file(text="".join(f"{line}\n" for line in old))
    card = world.propose("write_file", path="a.txt", content="".join(f"{line}\n" for line in new))
    [change] = world.operator.changed_paths(card.id, None).whole(names_only=False).changes
    return card, change.diff


def changed_lines(diff):
    return sum(line.startswith(("+", "-")) for line in diff.splitlines())


@pytest.mark.parametrize("apart", [6_000, 60_000])
def test_two_distant_changes_are_two_small_hunks(world, apart):
    middle = [f"line {number}" for number in range(apart)]
    card, diff = diff_for(world, ["a", *middle, "b"], ["A", *middle, "B"])
    assert (diff.count("@@ -"), changed_lines(diff), passage(card, "diff")) == (2, 4, diff)


@needs("git")
@pytest.mark.parametrize("rows", [4_900, 40_000])
def test_a_column_of_repeating_numbers_gives_a_diff_as_small_as_gits(world, rows):
    old = [number * 7 % 10 for number in range(rows)]
    new = [(value + 1) % 10 if number % 2 else value for number, value in enumerate(old)]
    _, diff = diff_for(world, old, new)
    world.file("new", "".join(f"{line}\n" for line in new))
    added, removed, *_ = subprocess.run(
        ["git", "diff", "--no-index", "--numstat", "a.txt", "new"], capture_output=True, text=True
    ).stdout.split()
    assert changed_lines(diff) <= int(added) + int(removed)


@needs("git")
def test_git_can_apply_a_diff(world):
    old = [*range(40)]
    new = [-1, *old[:9], *old[11:17], "x", "y", *old[18:39]]
    patch = f"--- a/a.txt\n+++ b/a.txt\n{diff_for(world, old, new)[1]}\n"
    subprocess.run(["git", "apply"], input=patch, text=True, check=True)
    assert (world.folder / "a.txt").read_text().split() == [*map(str, new)]


@given(st.lists(st.sampled_from("abcd")), st.lists(st.sampled_from("abce")))
def test_the_replacements_turn_the_old_lines_into_the_new(old, new):
    made = list(old)
    for each in reversed([*replacements(old, new)]):
        made[each.old_start : each.old_end] = new[each.new_start : each.new_end]
    assert made == new


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig"])
def test_a_file_in_another_encoding_has_a_diff(world, encoding):
    world.file().write_text("été\none\n", encoding=encoding)
    assert passage(world.propose("edit_file", path="a.txt", old="one", new="two"), "diff").endswith("été\n-one\n+two")
