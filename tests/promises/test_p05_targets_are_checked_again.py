import os
from itertools import count

import pytest

from sayso.adapters.changes.effects import apply as changes
from sayso.adapters.changes.effects import removals
from sayso.adapters.sandbox.bubblewrap import sandbox as bubblewrap
from sayso.adapters.system.effects import trash
from sayso.adapters.system.survey import survey
from sayso.adapters.tools.commands import effects as commands
from sayso.engine.core.errors import Failure
from support.cli import SAYSO
from support.patches import after_calls_of, is_locked, raising
from support.processes import in_namespaces, until
from support.sandbox import rehearses
from support.world import refused, tree


def swap(path):
    """Another file with the same name, size and modification time."""
    status = path.stat()
    path.unlink()
    path.write_text("CONTENTS")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def rewrite_and_hide_it(path):
    status = path.stat()
    until(lambda: path.write_text("CONTENTS") and path.stat().st_ctime_ns != status.st_ctime_ns)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def turn_into_link(path):
    path.symlink_to(path.rename(path.with_name("elsewhere")))


def turn_parent_into_link(path):
    turn_into_link(path.parent)


@pytest.mark.parametrize("change", [swap, rewrite_and_hide_it, turn_into_link, turn_parent_into_link])
@pytest.mark.parametrize(("action", "args"), [("trash", {}), ("move", {"to": "moved"})])
def test_a_changed_file_is_refused(world, change, action, args):
    path = world.file("sub/a.txt")
    card = world.approved(action, paths=[world.file("first"), path], **args)
    change(path)
    before = tree(world.home)
    assert world.run(card).error.code == "file_changed"
    assert world.card(card).status == "refused"
    assert tree(world.home) == before


@pytest.mark.parametrize("change", [swap, lambda path: path.with_name("new").touch(), lambda path: path.unlink()])
def test_a_change_deep_in_a_folder_is_refused(world, change):
    deep = world.file("project/a/b/c.txt")
    card = world.approved("trash", paths=["project"])
    change(deep)
    assert world.run(card).error.code == "file_changed"


def test_a_missing_file_is_refused(world):
    card = world.approved("trash", paths=[path := world.file()])
    path.unlink()
    assert world.run(card).error.code == "file_not_found"


def test_a_replaced_destination_folder_is_refused(world):
    (folder := world.folder / "to").mkdir()
    card = world.approved("move", paths=[world.file()], to=folder)
    folder.rename(world.folder / "was")
    folder.mkdir()
    assert world.run(card).error.code == "file_changed"


def test_a_swap_between_two_steps_is_caught_too(world):
    first, second = world.file("first"), world.file("second")
    world.open(progress=lambda message: message.startswith("Moving 2") and world.file("new").replace(second))
    outcome = world.run(world.approved("trash", paths=[first, second])).cards[0].outcome
    assert [item.status for item in outcome.items] == ["done", "failed"]
    assert second.exists()


def test_a_folder_that_is_no_longer_allowed_is_refused(world):
    card = world.approved("trash", paths=[path := world.file()])
    world.operator.disallow(str(world.folder))
    assert world.run(card).error.code == "not_allowed"
    assert path.exists()


@pytest.mark.parametrize("pattern", ["a.*", "b.*"])
def test_a_name_that_has_since_been_denied_is_refused(world, monkeypatch, pattern):
    card = world.approved("move", paths=[world.file("a.txt")], to="b.txt")
    monkeypatch.setenv("SAYSO_DENY_NAMES", pattern)
    world.open()
    assert world.run(card).error.code == "denied"


@pytest.mark.parametrize("reaped", [True, False])
def test_an_ended_process_is_not_found(world, children, reaped):
    child = children.idle()
    card = world.approved("terminate", pid=child.pid)
    child.kill()
    child.wait() if reaped else os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    error = world.run(card).error
    assert error.code == "process_not_found"
    assert "process not found" in error.message


@pytest.mark.slow
def test_a_reused_pid_is_a_changed_process():
    in_namespaces(
        """
        import time
        with World(root) as world:
            first = subprocess.Popen(["sleep", "60"])
            card = world.approved("kill", pid=first.pid)
            first.kill(), first.wait()
            time.sleep(0.05)
            Path("/proc/sys/kernel/ns_last_pid").write_text(str(first.pid - 1))
            second = subprocess.Popen(["sleep", "60"])
            assert second.pid == first.pid

            error = world.run(card).error
            assert error.code == "process_changed" and "process changed" in error.message, error
            assert second.poll() is None
            assert world.review.refresh(card.id).differences[0].replaced
        """,
        "--pid",
        "--fork",
        "--mount-proc",
    )


def test_a_process_that_became_another_program_has_changed(world, children):
    child = children.start(["sh", "-c", "echo; read go; exec cat"])
    child.stdout.readline()
    card = world.approved("kill", pid=child.pid)
    print("go", file=child.stdin, flush=True)
    until(lambda: world.read("process_details", pid=child.pid)["name"] == "cat")
    assert world.run(card).error.code == "process_changed"
    assert child.poll() is None


def test_the_effect_checks_the_process_once_more_with_its_handle_held(world, children):
    child = children.idle()
    handler, work = world.runtime.catalogue.work_of(world.folded(world.propose("kill", pid=child.pid)))
    status, outcome = handler.load_effect()(work.model_copy(update={"started": "an earlier process"}), world.context())
    assert (status, outcome.code, child.poll()) == ("refused", "process_changed", None)


def test_a_runner_does_not_signal_the_process_that_it_runs_under(world, children):
    parent = children.idle(
        "import subprocess", *SAYSO, then="print(subprocess.run([*sys.argv[1:], 'run', input(), '--json']))"
    )
    print(world.approved("kill", pid=parent.pid).id, file=parent.stdin, flush=True)
    assert '"code": "denied"' in parent.communicate()[0]
    assert parent.returncode == 0


def test_file_cards_hold_their_paths_from_revalidation_to_outcome(world):
    path, attempts = world.file(), []
    world.open(progress=lambda message: attempts.append(is_locked(world, path)))
    world.do("trash", paths=[path])
    assert (attempts, is_locked(world, path)) == ([True], False)


@pytest.mark.parametrize("target", ["sub", "sub/a.txt"])
@pytest.mark.parametrize(("action", "args"), [("trash", {}), ("move", {"to": "moved"})])
def test_a_write_while_earlier_paths_are_handled_keeps_that_path_in_place(world, target, action, args):
    path = world.file("sub/a.txt")
    world.open(progress=lambda message: message.startswith("Moving 2") and path.write_text("new work"))
    outcome = world.run(world.approved(action, paths=[world.file("first"), target], **args)).cards[0].outcome
    assert ([item.status for item in outcome.items], path.read_text()) == (["done", "failed"], "new work")


def test_a_write_in_the_instant_of_the_move_is_reported_and_can_be_undone(world, monkeypatch):
    path, put = world.file(), trash.put
    monkeypatch.setattr(trash, "put", lambda *given: path.write_text("new work!") and put(*given))
    card = world.do("trash", paths=[path])
    assert f"{path} changed while it was being moved" in card.outcome.warnings[0]
    world.do("undo", card=card.id)
    assert path.read_text() == "new work!"


def test_a_write_while_the_replacement_is_made_is_not_overwritten(world, monkeypatch):
    card, create = world.approved("write_file", path=(path := world.file()), content="the card's"), changes.create
    monkeypatch.setattr(
        changes, "create", lambda *given, **options: path.write_text("new work!") and create(*given, **options)
    )
    assert world.run(card).cards[0].status == "failed"
    assert (path.read_text(), os.listdir(world.folder)) == ("new work!", ["a.txt"])


@rehearses
@pytest.mark.parametrize("name", ["sub/deep/a.txt", "sub/deep/new.txt"])
def test_a_folder_that_changes_after_the_check_is_not_removed(world, name):
    world.file("sub/deep/a.txt")
    world.open(progress=lambda message: message.startswith("Moving to the Trash") and world.file(name, "new work"))
    assert world.run(world.approved("command", command="rm -r sub")).cards[0].status == "failed"
    assert (world.folder / name).read_text() == "new work"


def test_a_command_does_not_start_if_what_it_builds_on_changes_during_its_snapshot(world, monkeypatch):
    monkeypatch.setenv("SAYSO_SANDBOX", "off")
    world.open(progress=lambda message: message.startswith("Taking a snapshot") and world.file(text="another's"))
    base = world.approved("write_file", path=world.folder / "a.txt", content="the card's")
    world.approved("command", command="cp a.txt b.txt", plan=base.plan)
    assert [card.outcome.code for card in world.run(base.plan).cards] == ["done", "file_changed"]
    assert os.listdir(world.folder) == ["a.txt"]


def test_a_write_just_after_the_old_file_is_compared_is_not_overwritten(world, monkeypatch):
    card = world.approved("write_file", path=(path := world.file()), content="the card's")
    after_calls_of(monkeypatch, changes, "check_just_before", lambda: path.write_text("new work!"))
    assert (world.run(card).cards[0].status, path.read_text()) == ("failed", "new work!")


@pytest.fixture(params=["change set", "unrehearsed command"])
def run_with_snapshot(request, world, monkeypatch):
    """Runs a card that replaces a.txt, and calls `act` as its snapshot ends."""

    def run(act):
        if request.param == "change set":
            card = world.approved("write_file", path=path, content="the card's")
            after_calls_of(monkeypatch, changes, "save_before", act)
        else:
            card = world.approved("command", command='printf "the card\'s" > a.txt', rehearse=False)
            after_calls_of(monkeypatch, bubblewrap, "scan_folder", act)
        ended = world.run(card).cards[0]
        return ended.status, ended.outcome.code, path.read_text()

    path = world.file()
    return run


def test_a_card_that_expires_during_its_snapshot_does_not_act(world, run_with_snapshot):
    assert run_with_snapshot(lambda: world.clock.wait(300)) == ("refused", "expired", "contents")


def test_a_folder_that_is_disallowed_during_the_snapshot_is_not_touched(world, run_with_snapshot):
    ended = run_with_snapshot(lambda: world.operator.disallow(str(world.folder)))
    assert ended == ("refused", "not_allowed", "contents")


def test_allowing_another_folder_during_the_snapshot_stops_nothing(world, run_with_snapshot):
    (other := world.home / "other").mkdir()
    assert run_with_snapshot(lambda: world.operator.allow(str(other))) == ("done", "done", "the card's")


def test_a_store_that_fails_after_the_snapshot_leaves_a_card_that_has_not_acted(world, run_with_snapshot, monkeypatch):
    unreachable = raising(Failure("store_unreachable", "No.", "Wait."))
    ended = run_with_snapshot(lambda: monkeypatch.setattr(world.journal.store, "reading", unreachable))
    assert ended == ("refused", "store_unreachable", "contents")


@rehearses
def test_a_rehearsed_card_is_refused_if_what_it_builds_on_changes_during_its_snapshot(world, monkeypatch):
    base = world.approved("write_file", path=world.folder / "a.txt", content="the card's")
    card = world.approved("command", command="cp a.txt b.txt", plan=base.plan)
    world.run(base)
    after_calls_of(monkeypatch, changes, "save_before", lambda: world.file(text="another's"))
    assert (world.run(card).error.code, os.listdir(world.folder)) == ("file_changed", ["a.txt"])


@rehearses
@pytest.mark.parametrize("target", ["sub/a.txt", "sub"])
def test_a_save_while_contents_are_compared_is_not_removed(world, monkeypatch, target):
    path = world.file("sub/a.txt")
    card = world.approved("command", command=f"rm -r {target}")
    after_calls_of(monkeypatch, removals, "check_just_before", lambda: path.write_text("new work!"))
    assert (world.run(card).cards[0].status, path.read_text()) == ("failed", "new work!")


@rehearses
def test_a_save_in_the_instant_of_a_removal_is_reported_with_its_place_in_the_trash(world, monkeypatch):
    path, put = world.file(), trash.put
    monkeypatch.setattr(trash, "put", lambda *given: path.write_text("new work!") and put(*given))
    [warning] = world.do("command", command="rm a.txt").outcome.warnings
    assert str(landed := world.trash / "files/a.txt") in warning
    assert landed.read_text() == "new work!"


def test_a_save_during_a_commands_snapshot_is_in_that_snapshot(world, monkeypatch):
    path, saves = world.file(), ["new work", "newer work"]
    after_calls_of(monkeypatch, commands, "snapshot", lambda: saves and path.write_text(saves.pop(0)))
    card = world.do("command", command="echo card > a.txt", rehearse=False)
    world.do("undo", card=card.id)
    assert (path.read_text(), "Still changing" in "".join(card.outcome.warnings)) == ("newer work", False)


def test_a_file_that_never_comes_to_rest_is_named_in_the_outcome(world, monkeypatch):
    log = world.file("log")
    after_calls_of(monkeypatch, commands, "snapshot", lambda: log.write_text(log.read_text() + "more"))
    warning = world.do("command", command="touch made", rehearse=False).outcome.warnings[0]
    assert warning.endswith(f"may lack the last writes: {log}")


@rehearses
@pytest.mark.parametrize(("step", "saved"), [("Writing {}/b", ["b", "c"]), ("Moving to the Trash: {}/z", ["z/inner"])])
def test_a_card_that_a_save_stops_partway_can_be_undone_around_that_save(world, step, saved):
    for name in ("a", "b", "c", "gone", "z/inner"):
        world.file(name, "old")
    world.open(progress=lambda message: message == step.format(world.folder) and [world.file(n, "new") for n in saved])
    card = world.approved("command", command="echo card | tee a b c; rm -r gone z")
    assert world.run(card).error.code == "partly_done"
    world.open()
    undo = world.do("undo", card=card.id)
    assert f"Left out, as the card never changed it: {world.folder / saved[0]}" in "".join(undo.warnings)
    contents = {name: (world.folder / name).read_text() for name in ("a", "b", "c", "gone", "z/inner")}
    assert contents == dict.fromkeys(contents, "old") | dict.fromkeys(saved, "new")


@rehearses
def test_a_save_that_went_to_the_trash_is_reported_though_the_card_then_fails(world, monkeypatch):
    path, later, put = world.file(), world.file("later"), trash.put
    monkeypatch.setattr(trash, "put", lambda *given: path.write_text("new work!") and put(*given))
    after_calls_of(monkeypatch, trash, "put", lambda: later.write_text("new work!"))
    card = world.approved("command", command="rm a.txt; echo card > later")
    outcome, stored = world.run(card).cards[0].outcome, world.folded(card).outcome.items[0]
    assert outcome.code == "partly_done"
    assert f"{path} changed while it was being moved" in outcome.warnings[0]
    assert stored.detail["mark"] == survey(str(world.trash / "files/a.txt"), world.context()).mark


@rehearses
def test_a_removal_does_not_look_through_a_folder_that_has_become_a_link(world, monkeypatch):
    path, walks = world.file("sub/a.txt"), []
    world.open(progress=lambda message: message.startswith("Moving to the Trash") and turn_parent_into_link(path))
    after_calls_of(monkeypatch, removals, "survey", lambda: walks.append(path))
    assert (world.run(world.approved("command", command="rm sub/a.txt")).cards[0].status, walks) == ("failed", [])


def test_a_file_that_is_only_touched_during_the_snapshot_is_no_cause_for_a_warning(world, monkeypatch):
    path, times = world.file(), count()
    after_calls_of(monkeypatch, commands, "snapshot", lambda: os.utime(path, (0, next(times))))
    assert world.do("command", command="touch made", rehearse=False).outcome.warnings == ()


@pytest.mark.parametrize("options", [pytest.param({}, marks=rehearses), {"rehearse": False}])
def test_what_a_command_builds_on_is_checked_after_the_last_wait_for_the_store(world, monkeypatch, options):
    base = world.approved("write_file", path=world.folder / "a.txt", content="the card's")
    card = world.approved("command", command="cp a.txt b.txt", plan=base.plan, **options)
    world.run(base)

    def write_during_each_later_read():
        after_calls_of(monkeypatch, world.journal.store, "reading", lambda: world.file(text="another's"))

    # The first read of the store after the snapshot is the one that confirms the deadline and the folders.
    after_calls_of(
        monkeypatch,
        *((bubblewrap, "scan_folder") if options else (changes, "save_before")),
        write_during_each_later_read,
    )
    assert (world.run(card).cards[0].outcome.code, os.listdir(world.folder)) == ("file_changed", ["a.txt"])


def test_an_undo_says_that_the_file_changed_when_its_folder_has_become_a_link(world):
    card = world.do("write_file", path=(path := world.file("sub/a.txt")), content="the card's")
    turn_parent_into_link(path)
    with refused("file_changed"):
        world.propose("undo", card=card.id)
