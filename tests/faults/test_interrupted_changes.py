"""A kill, a full disk or a power cut leaves no litter, empties no file, and is reported as what it was."""

from itertools import count

import pytest

from sayso.adapters.system.effects.entries import replace_keeping_a_backup
from sayso.engine.core.errors import SaysoError
from support import sync_calls
from support.crashes import die_at_call
from support.power_cuts import cuts_during, restart
from support.processes import in_namespaces
from support.sandbox import needs, rehearses, skip_unless
from support.sources import by_command, by_workspace
from support.tree_witness import Witness
from support.world import tree

pytestmark = [rehearses, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


def test_a_kill_at_any_step_leaves_no_temporary_name(world):
    world.file("a", "a"), world.file("b", "b"), world.file("d/c", "c")
    before = tree(world.folder)
    for last in count(1):
        card = world.review.approve(by_command(world, "mv a t; mv b a; mv t b; echo new > d/c; mkdir e; touch e/f").id)
        was_killed = die_at_call(world, card, last, world.folder)
        world.operator.catch_up()
        assert [*world.folder.rglob(".sayso-*")] == []
        if tree(world.folder) != before:
            world.do("undo", card=card.id)
        elif world.card(card).status == "approved":
            world.review.reject(card.id)
        assert tree(world.folder) == before
        if not was_killed:
            break
    assert last > 10


def test_a_project_disk_that_is_full_is_the_reported_cause():
    in_namespaces("""
        from support.sources import by_workspace
        from support.volumes import mount_small
        mount_small(root / "home/work", 256), os.chdir(root / "home/work")
        with World(root) as world:
            card = world.review.approve(by_workspace(world, "head -c 500000 /dev/urandom > large").id)
            assert (world.run(card).error.code, os.listdir()) == ("disk_full", [])
    """)


@needs("git")
@pytest.mark.parametrize("full", ["state/workspaces", "state/snapshots", "tmp"])
@pytest.mark.sampled
def test_a_full_disk_during_a_sync_or_a_proposal_is_the_reported_cause(full):
    in_namespaces(f"""
        from contextlib import suppress
        from sayso import SaysoError
        from support.repositories import shell, start_repository
        from support.volumes import mount_small
        from support.workspaces import wrap
        (root / "state").mkdir(0o700, exist_ok=True), mount_small(place := root / {full!r}, 4_000)
        with World(root) as world:
            start_repository(world.folder)
            ran = wrap(world, "sed -i s/1/agent/ a; head -c 99999 /dev/urandom > c; git add c; git commit -qm Agent")
            shell("sed -i s/5/person/ a; git commit -qam Person")
            workspaces, codes = world.operator.workspaces, set()
            with suppress(OSError), open(place / "ballast", "wb", 0) as ballast:
                while True:
                    ballast.write(b"x" * 4_096)
            while True:
                try:
                    workspaces.sync(ran.workspace)
                    card = workspaces.propose(ran.workspace)
                    break
                except SaysoError as error:
                    assert error.code in ("disk_full", "no_space"), error
                    assert os.path.getsize(place / "ballast") > 16_384, error
                    codes.add(error.code)
                os.truncate(place / "ballast", os.path.getsize(place / "ballast") - 16_384)
            os.unlink(place / "ballast")
            world.apply(card)
            assert codes or "snapshots" in str(place)
            assert shell("cat a; git fsck --no-dangling; ls") == "agent\\n2\\n3\\n4\\nperson\\na\\nb\\nc\\n"
            assert {{*shell("git log --all --format=%s").split()}} == {{"First", "Agent", "Person"}}
    """)


@skip_unless(sync_calls.IS_SUPPORTED, "Linux on x86-64 or ARM64")
@pytest.mark.parametrize("many", [False, True])
@pytest.mark.sampled
def test_no_power_cut_from_a_first_copy_to_the_end_of_its_undo_empties_a_file(
    world, tmp_path_factory, monkeypatch, many
):
    if many:
        for module in ("changes.effects.apply", "workspaces.copy.workspace"):
            monkeypatch.setattr(f"sayso.adapters.{module}.MOST_SYNCED_SINGLY", 0)
    for name in ("a", "b", "untouched", "d/c"):
        world.file(name, f"{name}\n" * 20)
    witness = Witness(world.folder, tmp_path_factory.mktemp("witness") / "notes")
    witness.note("started")

    def work():
        card = by_workspace(world, "echo more >> a; mv b e; echo more >> e; echo new > d/new")
        world.do("undo", card=world.apply(card).id)

    cuts = cuts_during(world, witness, work)
    for cut in cuts:
        real = {path: entry for path, entry in cut.image.items() if path.is_relative_to(world.folder)}
        empty = [path.name for path, entry in real.items() if entry.mode & 0o100000 and not entry.data]
        assert [name for name in empty if not name.startswith(".sayso-partial")] == [], cut.name
    # What a cut left in the workspace must not be taken for work either.
    monkeypatch.setattr("sayso.adapters.workspaces.copy.durability.system_clock", world.clock)
    in_the_copy = {
        repr({path: entry.data for path, entry in cut.image.items() if "/workspaces/" in str(path)}): cut
        for cut in cuts
    }
    for cut in in_the_copy.values():
        restart(world, cut)
        world.operator.catch_up()
        for workspace in world.operator.workspaces.listed().workspaces:
            try:
                world.apply(world.operator.workspaces.propose(workspace.id))
            except SaysoError as error:
                print(cut.name, error)
        found = {name: content for name, (content, _) in tree(world.folder).items()}
        assert (b"" in found.values(), found["untouched"], "d/c" in found) == (False, b"untouched\n" * 20, True), (
            cut.name
        )
        assert [*world.folder.rglob(".sayso-*")] == []


@pytest.mark.parametrize("has_moved_the_old_file", [True, False])
def test_a_replacement_that_windows_gives_up_on_loses_neither_file(world, has_moved_the_old_file):
    old, new = world.file("old", "old"), world.file("new", "new")

    def replace_file(backup):
        if has_moved_the_old_file:
            old.rename(backup)
        raise OSError(1177 if has_moved_the_old_file else 1176, "Unable to move the replacement file")

    with pytest.raises(OSError, match="Unable to move"):
        replace_keeping_a_backup(str(new), str(old), replace_file)
    assert {path.name: path.read_text() for path in world.folder.iterdir()} == {"old": "old", "new": "new"}
