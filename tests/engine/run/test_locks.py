"""Only cards whose paths overlap wait for each other."""

import pytest

from support.cli import SAYSO
from support.patches import is_locked, raising
from support.processes import until


def test_a_long_command_holds_up_only_its_own_folder_and_only_while_it_lives(world, children):
    (other := world.home / "work-2").mkdir(), world.operator.allow(str(other)), (other / "junk").touch()
    card = world.approved("command", command="touch started; sleep 60", rehearse=False)
    runner = children.start([*SAYSO, "run", card.id])
    until((world.folder / "started").exists)
    places = (world.folder / "inner", world.folder, world.home, other)
    assert [is_locked(world, place) for place in places] == [True, True, True, False]
    world.do("trash", paths=[other / "junk"])
    assert runner.poll() is None
    runner.kill(), runner.wait()
    assert not is_locked(world, world.folder)


@pytest.mark.parametrize(
    ("action", "args"),
    [
        ("trash", {"paths": ["busy/a"]}),
        ("move", {"paths": ["free"], "to": "busy/"}),
        ("write_file", {"path": "busy/b", "content": ""}),
    ],
)
def test_a_card_waits_before_it_is_claimed(world, action, args):
    def stop_at_a_wait(text):
        if text.startswith("Waiting"):
            raise InterruptedError

    world.file("busy/a"), world.file("free")
    card = world.approved(action, **args)
    world.open(progress=stop_at_a_wait)
    with world.runtime.host.lock_paths([str(world.folder / "busy")], print), pytest.raises(InterruptedError):
        world.run(card)
    assert world.card(card).status == "approved"


def test_unrelated_plans_never_share_a_lock(world):
    host, plans = world.runtime.host, [f"p{number:07}" for number in range(100)]

    def hold(first, *rest):
        with host.lock(first, raising(BlockingIOError())) as has_waited:
            return [has_waited, *(hold(*rest) if rest else ())]

    assert hold(*plans) == [False] * 100
