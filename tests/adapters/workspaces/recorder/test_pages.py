"""The steps in the browser, over HTTP and in Python."""

import pytest
from playwright.sync_api import expect

from sayso import Sayso
from support.browser import browsing, press, serious_faults
from support.sandbox import confines, needs
from support.web import error, ok

pytestmark = [confines, needs("git")]
STEPS = ("sed -i s/^1$/one/ a", "echo '<script>alert(1)</script>' | tee c")


@pytest.mark.slow
@needs("chromium")
def test_a_hunk_leads_to_its_step_and_the_timeline_rewinds(agent, server, cli):
    agent(*STEPS, prompts=["Spell <b>it</b> out."])
    with browsing(server) as page:
        expect(page.get_by_role("heading", name="Spell <b>it</b> out.")).to_be_visible()
        page.get_by_role("link", name="step 1", exact=True).click()
        expect(page.locator("main")).to_contain_text("command: sed -i s/^1$/one/ a")
        assert serious_faults(page) == []
        page.get_by_role("link", name="All steps").click()
        page.locator("#step-2 summary").click()
        expect(page.locator("#step-2 .diff")).to_contain_text("<script>alert(1)</script>")
        assert serious_faults(page) == []
        press(page, "Rewind to before this step 2")
        expect(page.locator("#step-3")).to_contain_text("rewound to just before step 2")
    assert len(cli.json("workspace", "diff")["changes"]) == 1


def test_the_same_operations_exist_over_http_and_in_python(world, agent, server):
    at, reviewer = f"/workspaces/{agent(*STEPS)['workspace']}", server.client("reviewer")
    with Sayso.open() as sayso:
        assert ok(reviewer.get(f"{at}/log")) == sayso.workspace_log()
        assert ok(reviewer.get(f"{at}/log?format=atif")) == sayso.workspace_log(format="atif")
        assert ok(reviewer.get(f"{at}/blame", params={"path": f"{world.folder}/a"})) == sayso.workspace_blame("a")
        assert "+one" in ok(reviewer.get(f"{at}/steps/1/diff"))["changes"][0]["diff"]
        assert error(server.client("agent").post(f"{at}/rewind", json={"step": 2}))[0] == 403
        assert ok(reviewer.post(f"{at}/rewind", json={"step": 2}))["paths"] == sayso.rewind_workspace(3)["paths"] != []
