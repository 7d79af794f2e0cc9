"""Each control does what it shows, once."""

import socket
import sys

import psutil
from playwright.sync_api import expect

from sayso.adapters.feed.webhooks import Webhooks
from sayso.engine.core.arguments import Request
from support.browser import PHONE, browsing, press, scripted, serious_faults
from support.processes import until
from support.sandbox import confines, needs
from support.web import Server, ok, receiver
from support.workspaces import Wrapper, wrap

pytestmark = needs("chromium")
WORKERS = "async def app(scope, receive, send): pass"


def confirm(page, name):
    press(page.get_by_role("dialog"), name)


@confines
def test_a_tick_counts_on_a_refused_card_and_past_the_first_page(world, server):
    world.file("a"), world.file("b")
    card = world.approved("command", command="echo new > a; echo new > b")
    world.operator.disallow(str(world.folder)), world.run(card), world.operator.allow(str(world.folder))
    with browsing(server) as page:
        page.get_by_label("Leave out a", exact=True).check(), press(page, "Leave out what is ticked")
        expect(page.locator(".card.pending")).to_contain_text("Left out")
        large = world.propose("command", command="for n in $(seq 100 310); do echo > f$n; done")
        page.goto(f"{server.url}/cards/{large.id}/diff?start=200")
        page.get_by_label("Leave out f305").check(), press(page, "Leave out what is ticked")
        page.wait_for_url(f"**/plans/{large.plan}")
    first, second = ({change.path.rpartition("/")[2] for change in each.changes} for each in world.operator.queue())
    assert (first, len(second), "f305" in second) == ({"b"}, 210, False)


@confines
def test_what_has_no_undo_is_confirmed_and_nothing_is_done_twice(world, server):
    with Wrapper("echo one > a; echo ready; read") as wrapper, browsing(server) as page:
        wrapper.wait_for("ready"), wrap(world, "true"), world.file("a", "mine\n")
        page.goto(f"{server.url}/workspaces"), expect(page.locator(".badge.running")).to_be_visible()
        wrapper.finish("\n")
        (
            expect(page.locator(".badge.running")).to_have_count(0),
            expect(page.locator(".warning")).to_contain_text("conflict"),
        )
        page.goto(server.url), expect(page).to_have_title("(1) Queue · Sayso")
        expect(page.get_by_text("Nothing is waiting")).to_have_count(0)

        page.goto(f"{server.url}/workspaces"), page.wait_for_timeout(750)
        page.get_by_role("button", name="Discard").first.dblclick()
        assert (len(world.operator.workspaces.listed().workspaces), serious_faults(page)) == (2, [])
        confirm(page, "Discard"), expect(page.get_by_role("button", name="Discard")).to_have_count(1)
        assert len(world.operator.workspaces.listed().workspaces) == 1

        world.operator.schedules.add("tidy", "@daily", None, "UTC", "Tidy up.")
        page.goto(server.url), press(page, "Remove"), confirm(page, "Cancel")
        assert world.operator.schedules.listed().schedules
        press(page, "Remove"), confirm(page, "Remove"), until(lambda: not world.operator.schedules.listed().schedules)
    done, reviewer = world.do("trash", paths=[world.file("x")]), server.client("reviewer")
    assert len({ok(reviewer.post(f"/cards/{done.id}/undo"))["cards"][0]["id"] for _ in range(2)}) == 1


def test_stop_beside_a_port_frees_it_and_processes_are_found_by_pid(world, server, children):
    world.file("site_with_workers.py", WORKERS)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = "--workers", "2", "--port", str(port), "--lifespan", "off", "--log-level", "error"
    parent = psutil.Process(children.start([sys.executable, "-m", "uvicorn", "site_with_workers:app", *options]).pid)
    try:
        until(lambda: len(world.read("port_owner", port=port)["owners"]) == 3)
        worker = parent.children()[-1]
        with browsing(server) as page:
            page.goto(f"{server.url}/system?name={worker.pid}&sort=cpu")
            expect(page.locator(".tree li").first).to_contain_text(f"under {parent.name()} {parent.pid}")
            press(page, f"Stop what holds port {port}"), press(page, "Approve and run")
            expect(page.locator(".card.done")).to_be_visible()
        assert not world.read("port_owner", port=port)["in_use"]
    finally:
        for each in parent.children(recursive=True) if parent.is_running() else ():
            each.kill()


def test_the_rename_form_has_rows_and_a_note_becomes_the_reason_and_storage_names_its_files(world, server):
    world.operator.allow(str((other := world.home / "other").mkdir() or other))
    (other / "a").touch(), (other / "b").touch(), world.file("deep/down/large", "x" * 99_999), world.file(".ssh/x")
    with browsing(server, viewport=PHONE) as page:
        page.goto(f"{server.url}/new/rename"), page.locator("[data-folder-choice]").select_option(label=str(other))
        for row, (old, new) in enumerate([("a", "c"), ("b", "d")]):
            page.get_by_label("Old name").nth(row).fill(old), page.get_by_label("New name").nth(row).fill(new)
        assert serious_faults(page) == []
        press(page, "Propose"), page.get_by_label("A note").fill("Not these.")
        [card] = world.operator.queue()
        (
            page.get_by_text("Reject…").click(),
            press(page, "Reject card"),
            expect(page.locator(".card.rejected")).to_be_visible(),
        )
        assert (card.args["pairs"], world.card(card).note) == ([[f"{other}/a", "c"], [f"{other}/b", "d"]], "Not these.")
        page.goto(f"{server.url}/system"), expect(page.locator("#storage")).to_contain_text("deep/down/large")
        expect(page.locator("#storage")).to_contain_text("Skipped")
        page.locator("#storage .rows").get_by_role("link", name="deep/").click()
        expect(page.locator(".trail")).to_contain_text("deep"), expect(page.locator(".treemap")).to_be_in_viewport()


def test_activity_keeps_its_order_and_the_focus_and_finds_a_file(world, server):
    first, other = world.propose("trash", paths=[world.file("deep/a.txt")]), world.propose("tally")
    world.review.reject(first.id), world.review.reject(other.id), world.read("read_file", path="deep/a.txt")
    with browsing(server) as page:
        page.goto(f"{server.url}/activity"), (field := page.get_by_label("File or folder")).fill("a.txt ")
        field.press("Enter"), expect(page.locator("[data-key=rows] > li")).to_have_count(2)
        expect(page.locator("[data-key=reads]")).to_contain_text("read file"), expect(field).to_be_focused()
        field.fill(""), field.press("Enter"), expect(page.locator("[data-key=rows] > li")).to_have_count(7)
        order = page.locator("[data-key=rows] > li").evaluate_all("rows => rows.map(row => +row.dataset.key)")
        assert order == sorted(order, reverse=True)
        (who := page.get_by_label("Who")).fill("half typ"), world.propose("tally", line="news")
        expect(page.locator("[data-key=rows] > li")).to_have_count(8)
        expect(who).to_have_value("half typ"), expect(who).to_be_focused()
        expect(page.get_by_text("verified")).to_be_visible()
        world.tamper("UPDATE events SET actor = 'someone' WHERE position = 3")
        page.get_by_role("link", name="JSONL").click(), expect(page.locator("[data-key=log] .alarm")).to_be_visible()
        expect(page.locator(".badge.verified")).to_have_count(0)


def test_the_trash_and_the_webhooks_say_what_is_so(world, server):
    agent, path = world.operator.session("agent:tidy"), str(world.file("same"))
    agent.read("list_folder", {"path": str(world.file("draft").parent)})
    [proposed] = agent.propose([Request("trash", {"paths": [str(world.folder / "draft")]})])
    world.apply(world.review.edit(proposed.id, {"paths": [path]})), world.do("trash", paths=[world.file("same")])
    with receiver(lambda received: 410) as (url, received), browsing(server) as page:
        hooks = Webhooks(world.settings, world.operator)
        hooks.add(url, None, allow_http=True), hooks.add(url, None, allow_http=True), world.propose("tally")
        page.goto(f"{server.url}/activity"), expect(page.get_by_text("nothing is being sent")).to_have_count(2)
        before = len(received)
        press(page.locator("[data-key=log] > [data-key]").first, "Resume"), until(lambda: len(received) > before)
        press(page.locator("#trash li").first, "Restore"), page.wait_for_url("**/plans/*")
        page.goto(f"{server.url}/activity"), expect(page.get_by_text("Restore pending")).to_have_count(1)
        page.get_by_label("Only items from").fill("tidy"), press(page, "Find items")
        (
            expect(page.locator("#trash li")).to_have_count(1),
            expect(page.locator("#trash li")).to_contain_text("agent:tidy, edited by"),
        )


def test_chat_keeps_a_nudged_answer_and_a_goals_schedule_leads_to_its_report(world):
    table = "| " + " | ".join(["Unbreakable"] * 8) + " |\n" + "|-" * 8 + "|\n"
    world.operator.schedules.add("audit", "@daily", None, "UTC", "Audit.")
    with (
        Server(world, *scripted(world, f"The first answer.\n\n{table}", "Nothing to add.")) as server,
        browsing(server, viewport=PHONE) as page,
    ):
        press(page, "Propose now"), page.wait_for_url("**/chat/*")
        page.goto(server.url), expect(page.get_by_text("Last at")).to_be_visible()
        page.get_by_role("link", name="its report").click()
        expect(page.locator(".turn")).to_contain_text("The first answer.")
        assert page.locator("th").first.bounding_box()["height"] < 40
        assert (page.evaluate("document.documentElement.scrollWidth"), serious_faults(page)) == (PHONE["width"], [])
