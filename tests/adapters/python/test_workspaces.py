import pytest

from sayso import Sayso
from support.sandbox import confines
from support.workspaces import wrap

pytestmark = confines


def test_a_workspace_is_listed_compared_synced_proposed_and_discarded(world):
    workspace = wrap(world, "echo 1 > a; touch b").workspace
    world.file("mine")
    with Sayso.open() as sayso:
        assert [each["id"] for each in sayso.workspaces()["workspaces"]] == [workspace]
        assert [each["diff"] for each in sayso.workspace_diff(workspace, "a")["changes"]] == ["@@ -0,0 +1,1 @@\n+1"]
        assert sayso.sync_workspace(workspace)["paths"] == 1
        sayso.run(sayso.approve(sayso.propose_workspace(workspace, exclude=[world.folder / "b"]).id).id)
        assert sorted(each.name for each in world.folder.iterdir()) == ["a", "mine"]
        assert sayso.discard_workspace(workspace)["kept_in"]
        sayso.allow_host("example.org")
        assert sayso.policy()["hosts"] == ["example.org"]


@pytest.mark.parametrize("name", ["apply_workspace", "allow_host", "rename", "history"])
def test_a_users_own_action_cannot_take_a_built_in_name(world, name):
    with Sayso.open() as sayso, pytest.raises(TypeError, match="already"):
        sayso.action(name=name)(lambda: None)
