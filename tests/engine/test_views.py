"""What the views say of a card, whichever front end shows it."""

from support.world import SECRET


def test_a_path_that_spells_its_own_folder_again_is_not_shortened_into_another_files(world):
    tricky = world.file(f"x {world.folder}/y.txt")
    card = world.propose("trash", paths=[tricky, world.file("old.txt")])
    assert [line.words(card.folder) for line in card.lines] == [f"x {world.folder}/y.txt · 8 B", "old.txt · 8 B"]


def test_an_auditor_is_told_when_only_a_secret_changes(world):
    card = world.propose("write_file", path=world.file(text=SECRET), content=SECRET.replace("a1", "c3"))
    [change] = world.operator.without_secrets().changed_paths(card.id).diffs()
    assert (change.diff, change.no_diff) == ("", "only a redacted secret changes")
