"""Chat, Activity and System in a browser, and every page under axe-core."""

import os
import re
import socket
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from sayso.adapters.feed.webhooks import Webhooks
from support.browser import DESKTOP, HOSTILE, PHONE, browsing, press, scripted, serious_faults
from support.sandbox import confines, needs
from support.web import Server, receiver
from support.workspaces import wrap

pytestmark = needs("chromium")
LOOK = ("list_folder", {"path": "."})
SCROLL_TO = "top => new Promise((noticed) => (addEventListener('scroll', () => noticed()), scrollTo(0, top)))"
MARKDOWN = "# Found\n\n**Bold** `code`\n\n| a |\n|--:|\n| b |\n\n"
MARKDOWN += f"[link](http://a.example) ![i](http://a.example/i) <http://a.example> {HOSTILE} &#x202e;"


def ask(page, server, request="Tidy up."):
    page.goto(f"{server.url}/chat"), page.get_by_label("Your request").fill(request), page.keyboard.press("Enter")


def test_chat_renders_markdown_safely_shows_a_whole_thought_and_names_its_model(world):
    thought = f"{'I think so. ' * 40}The **end**."
    with Server(world, *scripted(world, (*LOOK, thought), MARKDOWN)) as server, browsing(server) as page:
        ask(page, server)
        expect((answer := page.locator("[data-key=summary]")).locator("strong, code, td")).to_have_text(
            ["Bold", "code", "b"]
        )
        expect(answer).to_contain_text(
            "[link](http://a.example) ![i](http://a.example/i) <http://a.example> <img src=x"
        )
        assert (answer.locator("a, img, h1").count(), "\u202e" in page.content()) == (0, False)
        expect(page.locator(".thought strong")).to_have_text("end")
        expect(page.locator(".docked")).to_contain_text("scripted:script.json answers. It is local")


@confines
def test_on_a_phone_the_page_follows_a_turn_until_the_person_scrolls_and_stop_ends_a_rehearsal(world):
    reads = [("list_folder", {"path": ".", "limit": number}, "Words. " * 40) for number in range(1, 7)]
    commands = [("command", {"command": f"sleep {seconds}; touch made{seconds}"}) for seconds in (0, 3, 600)]
    with Server(world, *scripted(world, *reads, *commands)) as server, browsing(server, viewport=PHONE) as page:
        ask(page, server)
        expect(page.locator(".card").last).to_be_in_viewport()
        expect(stop := page.get_by_role("button", name="Stop")).to_be_in_viewport()
        # A browser reports a scroll only with its next frame, and news of the turn can come first. Here it always does.
        page.evaluate("addEventListener('scroll', (event) => event.stopImmediatePropagation(), true)")
        page.evaluate("scrollTo(0, 0)"), expect(page.locator(".call", has_text="sleep 600")).to_be_attached()
        expect(page.locator("#status")).to_contain_text("Rehearsing")
        assert page.evaluate("scrollY") == 0
        stop.click(), expect(page.get_by_text("Stopped.")).to_be_attached()
    assert len(world.operator.queue()) == 2


@confines
@pytest.mark.parametrize("way_back", ["scrolling", "the End key"])
@pytest.mark.sampled
def test_a_turn_is_followed_again_once_the_person_goes_back_to_its_end(world, way_back):
    def bring_news(page, waiting):
        world.propose("trash", paths=[world.file(f"file{waiting}")])
        expect(page).to_have_title(re.compile(rf"^\({waiting}\)"))

    replies = (*LOOK, "Words. " * 400), ("command", {"command": "sleep 600"})
    with Server(world, *scripted(world, *replies)) as server, browsing(server, viewport=PHONE) as page:
        ask(page, server), expect(page.locator("#status")).to_contain_text("Rehearsing")
        expect(page.locator(".call", has_text="sleep 600")).to_be_in_viewport()
        page.evaluate(SCROLL_TO, 0), bring_news(page, waiting=1)
        if way_back == "scrolling":
            # A phone's keyboard comes up, which takes the end out of sight again.
            page.evaluate(SCROLL_TO, 100_000), page.set_viewport_size(PHONE | {"height": 300})
        else:
            # The key's own scrolling is left out, because it stops short if the page grows while it glides.
            page.dispatch_event("body", "keydown", {"key": "End"})
        bring_news(page, waiting=2)
        assert page.evaluate("document.documentElement.scrollHeight - scrollY - innerHeight") < 2
        page.get_by_role("button", name="Stop").click(), expect(page.get_by_text("Stopped.")).to_be_attached()


def test_a_turn_that_another_program_is_taking_is_running(world, server):
    reviewer = server.client("reviewer")
    with world.agent().turn("Look.") as turn:
        assert "Another program is taking this turn" in reviewer.get(f"{server.url}/chat/{turn.conversation}").text
    assert "Another program" not in reviewer.get(f"{server.url}/chat/{turn.conversation}").text


def test_the_trash_is_paged_and_marked_and_one_file_of_eight_is_restored(world, server):
    paths = [world.file(f"f{number}") for number in range(8)]
    world.do("trash", paths=paths)
    for number in range(4):
        world.do("trash", paths=[world.file(f"later{number}")])
    for number in range(21):
        world.do("command", command=f"touch made{number}", rehearse=False)
    with browsing(server) as page:
        page.goto(f"{server.url}/activity"), expect(page.locator("#trash")).to_contain_text("later3")
        page.get_by_role("link", name="Earlier items").click(), page.get_by_text("5 more items").click()
        earlier = page.url
        press(page, f"Restore {paths[5]}"), page.wait_for_url("**/plans/*"), page.goto(earlier)
        expect(page.locator("#trash")).to_contain_text("Restore pending")
        world.apply(*world.operator.queue())
        expect(page.locator("#trash .badge")).to_have_text("restored")
    assert [path.exists() for path in paths] == [number == 5 for number in range(8)]


def test_a_webhook_that_fails_and_recovers_is_shown_live(world, server):
    is_mended = threading.Event()
    with receiver(lambda _: 200 if is_mended.is_set() else 500) as (url, _), browsing(server) as page:
        page.goto(f"{server.url}/activity"), Webhooks(world.settings, world.operator).add(url, 0, allow_http=False)
        expect(page.locator(".badge.failing")).to_be_visible(), is_mended.set()
        expect(page.locator("p", has_text="Webhook").locator(".badge")).to_have_text("ok")


def test_verify_checks_the_projections_and_a_failed_export_gives_its_cause(world, server):
    world.do("tally")
    with browsing(server) as page:
        page.goto(f"{server.url}/activity")
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        assert download.value.suggested_filename == "sayso-log.csv"
        (
            world.tamper("UPDATE facets SET outcome = 'failed' WHERE outcome = 'done'"),
            press(page, "Verify now"),
        )
        expect(page.locator("main .alarm")).to_contain_text("The projections disagree")
        (
            world.tamper("UPDATE events SET actor = 'someone' WHERE position = 2"),
            page.get_by_role("link", name="CSV").click(),
        )
        expect(page.locator("#problem")).to_contain_text("The log cannot be trusted")


def test_activity_filters_in_place_in_the_browsers_zone_and_pages_both_ways(world, server):
    cards = [
        world.operator.acting_as("reviewer:other").reject(world.propose("tally", line=f"n{n}").id)[0] for n in range(60)
    ]
    with browsing(server, timezone_id="Pacific/Kiritimati") as page:
        page.goto(f"{server.url}/activity"), page.evaluate("window.stayed = true")
        rows = page.locator("ol.rows > li")

        def filtered(**values):
            for label in ("Who", "Card", "Since", "Until"):
                page.get_by_label(label, exact=True).fill(values.get(label, ""))
            press(page, "Filter")

        filtered(Who="other", Since="yesterday"), expect(rows.locator(".badge")).to_have_text(["rejected"] * 50)
        page.get_by_role("link", name="Earlier").click(), expect(rows).to_have_count(10)
        expect(page.locator("#history")).to_be_in_viewport()
        page.get_by_role("link", name="Newer").click(), expect(rows.first).to_contain_text(cards[-1].id)
        filtered(Card="czzzzzzz"), expect(page.get_by_text("No card has an id")).to_be_visible()
        now = datetime.now(ZoneInfo("Pacific/Kiritimati")).replace(tzinfo=None).isoformat()
        filtered(Since=now), expect(page.get_by_text("Nothing matches")).to_be_visible()
        world.propose("tally", line="new"), expect(rows).to_have_count(1)
        filtered(Until=now, Card=cards[0].id), expect(rows).to_have_count(2)
        assert page.evaluate("window.stayed")


def test_activity_answers_an_auditors_questions(world, server):
    written = world.do("write_file", path="a", content="text")
    renamed = world.do("rename", pairs=[["a", "b"]])
    world.do("tally")
    with browsing(server) as page:
        page.goto(f"{server.url}/activity")
        page.get_by_label("File or folder").fill(str(world.folder / "b")), press(page, "Filter")
        expect(page.locator("ol.rows > li .row a")).to_have_text([renamed.id] * 3 + [written.id] * 3)
        expect(page.locator("ol.rows > li").first).to_contain_text(f"run by {written.proposed_by}")
        page.get_by_label("Proposed by").fill("nobody"), press(page, "Filter")
        expect(page.locator("main .warning")).to_contain_text(f"Use one of: {written.proposed_by}")
        page.get_by_text("How things stood at a time").click()
        page.get_by_label("Time or position").fill(str(renamed.position)), press(page, "Show")
        expect(page.locator("#state .badge")).to_have_text(["pending", "done"])
        assert serious_faults(page) == []
        page.goto(f"{server.url}/plans/{renamed.plan}")
        with page.expect_download() as download:
            page.get_by_role("link", name="HTML").click()
        assert "This report is partial" in download.value.path().read_text()


def test_storage_is_a_treemap_that_is_drilled_into_and_that_outlasts_faults(world, server):
    (gone := world.home / "gone").mkdir(), world.operator.disallow(str(world.folder))
    world.operator.allow(str(gone)), world.operator.allow(str(world.folder)), gone.rmdir()
    world.do("trash", paths=[world.file("old", "x" * 3_000_000)])
    for number in range(20):
        world.file(f"big/f{number:02}", "x" * 5_000 * (30 - number))
    with browsing(server) as page:
        page.goto(f"{server.url}/system")
        expect(storage := page.locator("#storage")).to_contain_text("The Trash holds 3.0 MB")
        page.locator(".treemap .folder").click(), page.wait_for_url("**folder=*big#storage"), page.reload()
        expect(storage.locator(".treemap .file")).to_have_count(20)
        page.get_by_role("link", name="Show more entries").click(), expect(storage.locator("li")).to_have_count(20)
        page.route("**/system/storage*", lambda route: route.abort()), storage.locator(".trail a").click()
        (
            expect(storage).to_contain_text("No answer came"),
            page.unroute("**/system/storage*"),
            press(storage, "Try again"),
        )
        storage.get_by_role("link", name=str(gone)).click(), expect(storage.locator(".warning")).to_contain_text("gone")
        page.go_back(), expect(storage.locator("li").first).to_contain_text("big/")


def test_processes_are_a_tree_that_sorts_and_ports_can_be_searched(world, server, children):
    busy = children.idle("marker = 'sayso-test-tree'", then="while True: pass")
    large = children.idle("marker = 'sayso-test-tree'; held = b'x' * 80_000_000")
    with socket.create_server(("127.0.0.1", 0)) as listener, browsing(server) as page:
        page.goto(f"{server.url}/system?name=sayso-test-tree")
        expect(first := page.locator(".tree li").first).to_contain_text(f"PID {large.pid}")
        page.get_by_label("Sort by").select_option("cpu"), expect(first).to_contain_text(f"PID {busy.pid}")
        page.goto(f"{server.url}/system?processes=1000")
        expect(page.locator(".tree li", has_text=f"PID {busy.pid},")).to_contain_text(
            re.compile(f"under .* {os.getpid()}")
        )
        page.get_by_label("A port").fill(port := str(listener.getsockname()[1]))
        expect(page.locator("#listeners li:visible b")).to_have_text([port])


def test_allowing_the_whole_home_is_warned_of(world, server, cli):
    assert "your whole home folder" in cli("allow", world.home).err
    assert "your whole home folder" in server.client("reviewer").get(f"{server.url}/system").text


@confines
def test_no_page_has_a_serious_fault_or_is_wider_than_a_phone_in_light_or_dark(world):
    world.do("trash", paths=[world.file(f"old{number}") for number in range(4)]), world.crashed(world.propose("tally"))
    (
        world.file("code.py", "def old(x):\n    return 'a', 1  # Why.\n"),
        world.operator.schedules.add("a", "@daily", None, "UTC", "Go."),
    )
    ran = wrap(world, "sed -i 's/old/new/; s/Why/How/' code.py; echo 'x = 1' > more.py; mkdir .github")
    world.approved("tally", needs=ran.card.id), world.propose("tally", confirm="yes")
    with Server(world, *scripted(world, (*LOOK, "A *thought*."), MARKDOWN)) as server, browsing(server) as page:
        ask(page, server), expect(page.get_by_text("The model says")).to_be_visible()
        pages = [
            "/",
            f"/cards/{ran.card.id}",
            f"/plans/{ran.card.plan}",
            f"/workspaces/{ran.workspace}/diff",
            "/workspaces",
        ]
        pages += [
            page.url.removeprefix(server.url),
            "/chat",
            "/activity",
            "/system",
            "/new/move",
            "/cards/zz",
            "/sign-in",
        ]
        for address in pages:
            page.goto(server.url + address), expect(page.locator("[aria-busy=true], [aria-disabled]")).to_have_count(0)
            page.wait_for_timeout(200)
            for scheme, size in (("light", DESKTOP), ("dark", PHONE)):
                page.emulate_media(color_scheme=scheme), page.set_viewport_size(size)
                assert (serious_faults(page), page.evaluate("document.documentElement.scrollWidth")) == (
                    [],
                    size["width"],
                ), address
