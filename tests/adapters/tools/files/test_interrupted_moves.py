"""A move between volumes that is killed at any step is reported as it stands, and can be undone."""

import pytest

from support.processes import in_namespaces


@pytest.mark.slow
@pytest.mark.parametrize("of_the_undo", [False, True])
@pytest.mark.parametrize("action", ["move", "trash"])
@pytest.mark.sampled
def test_a_kill_at_each_step_leaves_one_whole_side_and_nothing_stray(action, of_the_undo):
    in_namespaces(f"""
        from support.crossings import kill_at_each_step
        with World(root) as world:
            seen = kill_at_each_step(world, {action!r}, of_the_undo={of_the_undo})
        assert seen == {{("unknown", False), ("unknown", True), ("done", True)}}, seen
    """)
