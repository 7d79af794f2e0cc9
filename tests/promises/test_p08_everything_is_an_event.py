import pytest

from sayso.adapters.app.journal import actor_name, person
from support.processes import in_namespaces, without_privileges
from support.world import refused


def test_every_step_is_recorded_with_who_did_it(world):
    world.file()
    with world.agent("model").turn("Tidy up.") as turn:
        with refused("ungrounded"):
            turn.propose("trash", {"paths": ["a.txt"]})
        with refused("not_allowed"):
            turn.read("list_folder", {"path": "/"})
        turn.read("list_folder", {"path": "."})
        turn.next_reply()
        card = turn.propose("trash", {"paths": ["a.txt"]})
    world.run(card)
    world.clock.wait(301)
    with refused("expired"):
        world.review.approve(card.id)
    world.run(world.review.approve(world.review.refresh(card.id).id))
    me, agent = (actor_name(each, world.settings) for each in (person(), "agent:model"))
    assert [(record.type, record.actor) for record in world.records()] == [
        ("folder.allowed", me),
        ("turn.started", me),
        ("proposal.refused", agent),
        ("read.refused", agent),
        ("read.done", agent),
        ("card.proposed", agent),
        ("turn.finished", agent),
        ("run.refused", me),
        ("card.expired", "system"),
        ("decision.refused", me),
        ("card.superseded", me),
        ("card.proposed", me),
        ("card.approved", me),
        ("card.claimed", me),
        ("card.revalidated", me),
        ("card.finished", me),
    ]


@pytest.mark.parametrize(("error", "outcome"), [(KeyboardInterrupt, "cancelled"), (RuntimeError, "failed")])
def test_a_turn_that_breaks_off_is_recorded(world, error, outcome):
    with pytest.raises(error), world.agent().turn("Tidy up."):
        raise error
    assert world.records()[-1].event().outcome == outcome


def test_outcomes_hold_figures_measured_before_and_after(world):
    outcome = world.do("trash", paths=[world.file("a", "x" * 700), world.file("sub/b", "x" * 300).parent]).outcome
    assert (outcome.before["items_at_source"], outcome.before["size_at_source_bytes"]) == (2, 1000)
    assert (outcome.after["items_at_source"], outcome.after["size_at_source_bytes"]) == (0, 0)
    assert outcome.after["volume_free_bytes"] > 0


@pytest.mark.slow
def test_nothing_runs_if_the_head_cannot_be_copied():
    without_privileges(
        """
        with World(root) as world:
            card = world.approved("trash", paths=[path := world.file()])
            (root / "state/head.json").chmod(0o400)
            with refused("disk_error"):
                world.run(card)
            assert path.exists()
        """
    )


@pytest.mark.slow
def test_on_a_full_disk_nothing_happens_and_nothing_is_lost():
    in_namespaces(
        """
        from support.cli import in_process_of_its_own as sayso
        from support.volumes import mount_small
        mount_small(root / "state", 2_048)
        with World(root) as world:
            card = world.approved("trash", paths=[path := world.file()])
        filler = root / "state/filler"
        for spare in (0, 36_000):
            filler.write_bytes(b"")
            volume = os.statvfs(filler)
            filler.write_bytes(b"x" * (volume.f_bavail * volume.f_frsize - spare))
            result = sayso("run", card.id)
            assert result.status == 1 and "full" in result.err and "Free some space" in result.err, result
            assert path.exists()
        filler.unlink()
        assert sayso("audit", "replay").status == 0
        assert sayso("run", card.id).status == 0 and not path.exists()
        """
    )
