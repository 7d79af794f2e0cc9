import json
import shlex
import threading

from playwright.sync_api import expect

from support.browser import HOSTILE, browsing, press
from support.processes import until
from support.sandbox import confines, needs
from support.web import Server, receiver
from support.workspaces import wrap
from support.world import tree

pytestmark = needs("chromium")


def test_from_chat_to_card_to_edit_to_approve_to_run_to_undo(world):
    hostile, other = world.file(HOSTILE), world.file("other.txt")
    before, script = tree(world.folder), world.root / "script.json"
    calls = [("list_folder", {"path": "."}), ("trash", {"paths": [HOSTILE], "reason": HOSTILE})]
    replies = [{"text": HOSTILE, "calls": [{"name": name, "arguments": args}]} for name, args in calls]
    script.write_text(json.dumps({"plan": [HOSTILE], "replies": [*replies, {"text": f"</main>{HOSTILE}"}]}))
    with Server(world, "--model", f"scripted:{script}") as server, browsing(server) as page:

        def stays_text():
            expect(page.locator("main")).to_contain_text(HOSTILE.replace("\u202e", "⟦\\u202e⟧"))
            assert (page.locator("img").count(), "\u202e" in page.content()) == (0, False)

        page.get_by_role("link", name="Chat").click()
        page.get_by_label("Your request").fill("Tidy up."), page.keyboard.press("Enter")
        expect(page.get_by_text("The model says")).to_be_visible(), stays_text()
        card = page.locator(".card.pending")
        expect(card.get_by_role("timer")).to_contain_text("4:")
        card.get_by_text("Edit", exact=True).click()
        card.get_by_label("paths").fill(json.dumps([str(hostile), str(other)])), press(card, "Make a new card")
        expect(page.locator(".card.superseded")).to_be_visible()
        press(card, "Approve card")
        expect(page.locator(".card.approved")).to_contain_text("other.txt")
        assert tree(world.folder) == before
        press(page, "Run card")
        expect(page.locator(".card.done")).to_contain_text("Moved 2 items")
        assert tree(world.folder) == {}

        page.get_by_role("link", name="Activity").click(), stays_text()
        press(page, "Undo the whole card"), page.wait_for_url("**/plans/*"), stays_text()
        press(page, "Approve and run")
        expect(page.locator(".card.done")).to_be_visible()
        assert tree(world.folder) == before
        page.get_by_role("link", name="System").click(), stays_text()
        press(page, "Trash <img"), page.wait_for_url("**/plans/*")
        assert [each.args for each in world.operator.queue()] == [{"paths": [str(hostile)]}]


def test_a_stack_is_reviewed_as_one_card_with_a_path_left_out(world, server):
    plan = world.propose("write_file", path="a", content="a").plan
    for name in "bc":
        world.propose("write_file", path=name, content=name, plan=plan)
    with browsing(server) as page:
        press(page, "Review 3 steps as one card")
        expect(card := page.locator(".card")).to_have_count(1)
        card.get_by_text("Leave out…").click()
        card.get_by_label("The rest of the plan").fill("b"), press(card, "Leave it out")
        expect(card).to_contain_text("Left out")
        press(card, "Approve card"), press(page.locator(".card.approved"), "Run card")
        expect(page.locator(".card.done")).to_be_visible()
    assert {*tree(world.folder)} == {"a", "c"}


def test_on_a_phone_nothing_slides_under_a_click(world, server):
    first = world.propose("tally", line="first")
    last = world.propose("tally", line="x" * 300, confirm="203.0.113.7")
    with browsing(server, link=False) as page:
        page.set_viewport_size({"width": 360, "height": 2_000})
        page.goto(server.url)
        page.get_by_label("Token").fill(server.credentials.create("phone", "reviewer")), page.keyboard.press("Enter")
        approve = page.get_by_role("button", name=f"Approve card {last.id}")
        page.get_by_label("To approve, type").fill("203.0.113.7")
        expect(approve).to_be_enabled()
        place = approve.bounding_box()
        world.review.reject(first.id)
        expect(page.locator(".card.rejected")).to_be_visible()
        assert approve.bounding_box() == place

        # Clicks in the very instant that an arriving card has moved the button.
        approve.evaluate("""(button) => {
            const top = button.getBoundingClientRect().top;
            new MutationObserver((_, observer) => {
                if (button.getBoundingClientRect().top !== top) observer.disconnect(), button.click();
            }).observe(button.closest("main"), { childList: true, subtree: true });
        }""")
        world.propose("tally", line="arrives", plan=first.plan)
        expect(page.get_by_text("arrives").first).to_be_visible(), expect(approve).to_be_enabled()
        assert (approve.bounding_box() != place, world.card(last).status) == (True, "pending")
        approve.focus(), page.keyboard.press("Enter")
        expect(page.locator(".card.approved")).to_be_focused()
        assert world.card(last).decided_by == "reviewer:phone"
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()


def test_stop_ends_a_turn_whose_model_has_gone_quiet(world):
    released = threading.Event()
    with receiver(lambda _: released.wait(60) and None) as (url, asked):
        with Server(world, "--base-url", url) as server, browsing(server) as page:
            page.goto(f"{server.url}/chat")
            page.get_by_label("Your request").fill("Hello"), press(page, "Send")
            expect(page.locator("#status")).to_contain_text("Waiting for")
            until(lambda: asked), press(page, "Stop")
            expect(page.get_by_text("Stopped.")).to_be_visible()
        released.set()
    assert world.records()[-1].fields()["outcome"] == "cancelled"


def test_an_open_edit_fits_a_phone_and_holds_back_approval_and_one_approval_is_not_asked_for_twice(world, server, cli):
    cli("policy", "require", "--all", "--reviewers", 2)
    proposed = world.propose("trash", paths=[world.file("a" * 60)])
    with browsing(server) as page:
        page.set_viewport_size({"width": 360, "height": 2_000})
        edit = page.get_by_text("Edit", exact=True)
        edit.click(), page.get_by_label("paths").fill("b" * 60), press(page, "Approve card")
        expect(page.get_by_role("alert")).to_contain_text("Your edit is not part of the card")
        assert (world.card(proposed).approved_by, page.evaluate("document.documentElement.scrollWidth")) == ((), 360)
        press(page, "Drop the edit"), press(page, "Approve card")
        expect(page.get_by_text("Waiting for another reviewer.")).to_be_visible()
        assert page.get_by_role("button", name="Approve").count() == 0
        press(page, "Sign out")
        expect(page.get_by_text(f"sayso token link --url {server.url}")).to_be_visible()


@confines
def test_a_workspace_is_compared_synced_proposed_and_discarded(world, server):
    world.review.reject(wrap(world, f"echo {shlex.quote(HOSTILE)} > a; touch b").card.id), world.file("a", "mine\n")
    with browsing(server) as page:
        page.get_by_role("link", name="Workspaces").click()
        page.get_by_role("link", name="Its changes").click()
        expect(page.locator(".diff")).to_contain_text("<img src=x")
        page.get_by_role("link", name="Back to the workspaces").click(), press(page, "Make its card")
        expect(page.get_by_role("alert")).to_contain_text("conflicts with what has been changed")
        press(page, "Bring my changes in")
        press(page, "Take the agent's")
        expect(page.get_by_text("No conflict is left.")).to_be_visible()
        press(page, "Make its card")
        expect(page.locator(".card.pending")).to_contain_text("<img src=x")
        (
            page.get_by_role("link", name="Workspaces").click(),
            press(page, "Discard"),
            press(page.get_by_role("dialog"), "Discard"),
        )
        expect(page.locator("#result")).to_contain_text("Its changed files stay in")
        page.get_by_label("A host to allow").fill("example.org"), press(page, "Allow")
        expect(page.get_by_role("button", name="Remove example.org")).to_be_visible()
    assert (world.operator.queue(), world.operator.policy().hosts) == ([], ("example.org",))


def test_a_browser_holds_no_cookie_for_another_port_to_receive_and_a_page_keeps_its_place(world, server):
    cards = [world.propose("tally", line=str(number)) for number in range(12)]
    with browsing(server) as page:
        page.goto(f"{server.url}/#{cards[0].id}"), page.reload()
        expect(page.locator(f"[id='{cards[0].id}']")).to_be_in_viewport()
        page.goto(f"{server.url}/system"), page.goto(f"{server.url}/"), page.mouse.wheel(0, 900)
        until(lambda: page.evaluate("scrollY") == 900), page.reload(), until(lambda: page.evaluate("scrollY") == 900)
        with page.expect_download():
            page.goto(f"{server.url}/activity/export?format=csv")
        assert page.context.cookies() == []
