"""Reading and deciding cards in a browser."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import DESKTOP, HOSTILE, PHONE, browsing, press
from support.repositories import start_repository
from support.sandbox import confines, needs
from support.workspaces import card_of, wrap
from support.world import SECRET, tree

pytestmark = needs("chromium")
CODE = "".join(f"def step_{number}():\n    return 'old value {number}'\n" for number in range(20))


def edit(page, label, text):
    page.get_by_text("Edit", exact=True).click(), page.get_by_label(label).fill(text)


@confines
def test_a_card_of_many_files_is_a_short_list_whose_decision_stays_in_reach(world, server):
    start_repository(
        world.folder, {f"src/f{number:02}.py": CODE + f"# {number}\n" for number in range(30)} | {"a": "a"}
    )
    card = card_of(world, "sed -i s/old/new/ src/*; git mv a b; git commit -qam 'Renew the values'")
    with browsing(server, viewport=PHONE) as page:
        first = page.locator(".file-list li", has_text="src/f00.py")
        expect(first).to_contain_text("+20 \u221220"), expect(page.locator(".file-list")).to_contain_text("a → b")
        assert (page.locator(".card").bounding_box()["height"] < 2_800, "sayso " in page.inner_text("main")) == (
            True,
            False,
        )
        expect(page.get_by_role("button", name="Approve and run")).to_be_in_viewport()
        page.get_by_text("Commits of").click(), expect(page.get_by_text("Renew the values", exact=True)).to_be_visible()
        first.locator("summary").click()
        (
            expect(first.locator(".added mark").first).to_have_text("new"),
            expect(first.locator(".keyword").first).to_have_text("def"),
        )
        (
            page.get_by_label("Leave out src/f01.py").check(),
            page.set_viewport_size(DESKTOP),
            press(page, "Approve and run"),
        )
        expect(page.get_by_role("alert")).to_contain_text("still part of the card")
        press(page, "Leave out what is ticked"), expect(page.locator(".card.pending")).to_contain_text("Left out")
        page.get_by_label("A note").fill("Good."), page.keyboard.press("Enter"), page.wait_for_timeout(800)
        assert [each.status for each in world.operator.queue()] == ["pending"]
        press(page, "Approve and run"), expect(page.locator(".card.done")).to_contain_text("Good.")
    assert ["new" in (world.folder / f"src/f0{number}.py").read_text() for number in (0, 1)] == [True, False]
    assert world.card(card).status == "superseded"


def test_a_huge_diff_is_paged_and_hostile_contents_stay_text(world, server):
    lines = [HOSTILE, "x" * 12_000, *(f"{number:0100}" for number in range(6_000))]
    world.propose("write_file", path=f"{HOSTILE}.html", content="\n".join(lines))
    with browsing(server) as page:
        page.locator(".file-list summary").click()
        expect(page.locator(".diff").first).to_contain_text(HOSTILE.replace("\u202e", "⟦\\u202e⟧"))
        for pages in range(2, 6):
            page.get_by_role("link", name="Show more").click(), expect(page.locator(".diff")).to_have_count(pages)
        assert "".join(page.locator(".diff .added code").all_inner_texts()).endswith("".join(lines[1:]))
        assert (page.locator("img").count(), "\u202e" in page.content()) == (0, False)


@confines
def test_the_queue_keeps_what_needs_a_person_and_then_what_has_just_finished(world, server):
    done, stale = world.do("trash", paths=[world.file("done")]), world.approved("trash", paths=[world.file()])
    world.file(text="changed"), world.run(stale), world.crashed(world.propose("tally"))
    wrap(world, "echo agent > a.txt", lambda: world.file(text="person"))
    world.operator.schedules.add("tidy", "@daily", None, "UTC", "Tidy up.")
    with browsing(server) as page:
        expect(page.locator(".card.refused")).to_be_visible(), expect(page).to_have_title("(3) Queue · Sayso")
        expect(page.locator("main")).to_contain_text(
            re.compile("Workspaces.*conflict.*Just finished.*Schedules.*tidy", re.S)
        )
        page.get_by_text("Resolve as failed…").click()
        page.get_by_label("How do you know").last.fill("I looked."), press(page, "Record it as failed")
        expect(page).to_have_title("(2) Queue · Sayso")
        press(page, f"Undo card {done.id}"), press(page, "Approve and run")
        expect(page.locator(".card.done")).to_be_visible()
    assert (world.folder / "done").exists()


def test_an_expired_card_is_approved_and_run_in_one_step(world, server):
    world.clock.wait(-3_600), world.propose("trash", paths=[world.file()]), world.clock.wait(3_600)
    with browsing(server) as page:
        press(page, "Approve and run"), expect(page.locator(".card.done")).to_be_visible()
    assert tree(world.folder) == {}


def test_an_edit_shows_the_text_itself_and_keeps_its_line_endings_and_backslashes(world, server):
    world.propose("write_file", path="a", content="one ❤️\r\ntwo 👩‍💻\r\n", reason="C:\\new")
    with browsing(server) as page:
        page.get_by_text("Edit", exact=True).click()
        expect(content := page.get_by_label("content")).to_have_value("one ❤️\ntwo 👩‍💻\n")
        (
            content.fill(f"{content.input_value()}three\n"),
            page.locator("[data-argument][name=reason]").press_sequentially("x"),
        )
        press(page, "Make a new card"), expect(page.locator(".card.superseded")).to_be_visible()
    [card] = world.operator.queue()
    assert (card.args["content"], card.reason.replace("x", "")) == ("one ❤️\r\ntwo 👩‍💻\r\nthree\r\n", "C:\\new")


def test_an_unsent_edit_is_pointed_out_even_once_it_is_out_of_sight(world, server):
    card = world.propose("trash", paths=[world.file()])
    with browsing(server) as page:
        edit(page, "paths", "/other"), page.get_by_text("Reject…").click(), press(page, "Approve card")
        (
            expect(page.get_by_role("alert")).to_contain_text("Your edit is not part"),
            expect(page.get_by_label("paths")).to_be_visible(),
        )
    assert world.card(card).status == "pending"


@pytest.mark.parametrize(("address", "button"), [("/new/trash", "Propose"), ("/", "Undo"), ("/activity", "Restore")])
@pytest.mark.sampled
def test_a_double_tap_makes_one_card(world, server, address, button):
    world.do("trash", paths=[world.file("gone")]), world.file()
    with browsing(server) as page:
        page.goto(server.url + address)
        for field in page.get_by_label("Files, links").all():
            field.fill("a.txt")
        expect(found := page.get_by_role("button", name=button)).to_be_enabled()
        found.evaluate(
            "(button) => { for (let after = 0; after < 1000; after += 10) setTimeout(() => button.click(), after) }"
        )
        expect(page.locator(".card.pending").first).to_be_visible(), page.wait_for_timeout(1_200)
    assert len(world.operator.queue()) == 1


def test_a_forms_relative_paths_start_from_a_chosen_folder_or_beside_the_source(world, server):
    (other := world.home / "other/papers").mkdir(parents=True), (other / "a.pdf").touch()
    world.operator.allow(str(other.parent))
    with browsing(server) as page:
        page.goto(f"{server.url}/new/move"), page.locator("select").select_option(label=str(other.parent))
        page.get_by_label("Files, links").fill("papers/a.pdf"), page.get_by_label("a new name").fill("renamed.pdf")
        press(page, "Propose"), page.wait_for_url("**/plans/*")
        assert world.operator.queue()[0].args == {"paths": [f"{other}/a.pdf"], "to": f"{other}/renamed.pdf"}
        edit(page, "a new name", f"{other}/ "), press(page, "Make a new card")
        expect(page.locator(".card.pending")).to_contain_text("ends with a space")


def test_running_a_plan_reports_what_ran_and_an_error_leads_to_a_page(world, server):
    first = world.approved("trash", paths=[world.file("a")])
    world.propose("trash", plan=first.plan, paths=[world.file("b")])
    with browsing(server) as page:
        press(page, "Run 1 approved card")
        expect(page.locator("#note")).to_have_text("Ran 1 of the plan's cards. Still waiting for a decision: 1.")
        expect(page.locator("#problem")).to_be_hidden()
        for action, label, value, link in (
            ("trash", "Files, links", "~/elsewhere", "/system"),
            ("kill", "pid", "999999999", "/system#processes"),
        ):
            page.goto(f"{server.url}/new/{action}"), page.get_by_label(label).fill(value), press(page, "Propose")
            expect(page.locator("#problem a")).to_have_attribute("href", link)
            assert "sayso " not in page.inner_text("#problem")


def test_a_rule_that_came_after_the_card_is_shown_with_who_has_approved(world, server):
    world.propose("tally"), world.operator.add_rule(None, None, True, 2, False)
    with browsing(server) as page:
        press(page, "Approve card")
        expect(page.locator(".card.pending")).to_contain_text(f"1 of 2 · approved by {world.operator.actor}")


def test_signing_out_says_if_it_failed_and_a_page_acts_only_as_the_name_that_it_shows(world, server):
    card = world.propose("tally")
    with browsing(server) as page:
        page.route("**/sign-out", lambda route: route.abort()), press(page, "Sign out")
        expect(page.get_by_role("alert")).to_contain_text("You are still signed in")
        (other := page.context.new_page()).goto(f"{server.url}/sign-in")
        other.get_by_label("Token").fill(server.credentials.create("second", "reviewer")), other.keyboard.press("Enter")
        expect(other.get_by_text("reviewer:second")).to_be_visible(), press(page, "Approve card")
        expect(page.get_by_role("alert")).to_contain_text("Another tab has signed in as")
    assert world.card(card).status == "pending"


def test_an_auditor_sees_a_cards_substance_redacted_and_no_button(world, server):
    key = "-----BEGIN PRIVATE KEY-----\n" + "".join(f"{'QUJD' * 15}{number:04}\n" for number in range(20))
    world.file("notes", f"{key}-----END PRIVATE KEY-----\nold\n")
    edited = world.do("edit_file", path="notes", old="old", new=f"new {SECRET}", reason=f"Because {SECRET}")
    auditor = server.client("auditor")
    assert f'href="/cards/{edited.id}"' in auditor.get(f"{server.url}/activity").text
    for part in ("", "/diff", f"/file?path={world.folder}/notes"):
        text = auditor.get(f"{server.url}/cards/{edited.id}{part}").text.partition("<main")[2].partition("</main")[0]
        assert ("[redacted]" in text, ">old<" in text, SECRET in text, "QUJD" in text, "data-then-run" in text) == (
            True,
            True,
            False,
            False,
            False,
        )
        assert part or ("Because" in text and "Timeline" in text)


@confines
def test_a_cards_own_words_give_no_command_on_a_page(world, server):
    waiting = world.propose("command", command="touch a; git fetch", rehearse=False)
    done = world.do("command", command="touch b", rehearse=False)
    assert "sayso edit" in str(waiting.warnings)
    for card in (waiting, done):
        text = server.client("reviewer").get(f"{server.url}/cards/{card.id}").text.partition("<main")[2]
        assert re.findall("sayso (?:edit|diff)", text) == []


def test_the_buttons_of_a_card_that_is_barely_on_screen_do_not_pass_for_another_cards(world, server):
    cards = [world.propose("trash", paths=[world.file(f"{name}{n}") for n in range(12)]) for name in "ab"]
    with browsing(server, viewport=PHONE) as page:
        expect(page.locator(".card")).to_have_count(len(cards))
        lower = page.locator(".card").last
        lower.evaluate("card => scrollBy(0, card.getBoundingClientRect().top - innerHeight + 170)")
        expect(lower).to_be_in_viewport(), expect(lower.locator(".decision")).not_to_be_in_viewport()


@confines
def test_ticks_on_every_step_of_a_plan_are_left_out_together(world, server):
    world.file("keep")
    first = world.propose("command", command="echo 1 > a1; echo 1 > a2")
    world.propose("command", command="echo 1 > b1; rm keep", plan=first.plan)
    with browsing(server) as page:
        page.get_by_label("Leave out a1").check(), page.get_by_label("Leave out keep").check()
        page.get_by_role("button", name="Review 2 steps as one card").click()
        expect(page.get_by_text("What you have ticked is still part")).to_be_visible()
        page.get_by_role("button", name="Leave out what is ticked").first.click()
        expect(page.locator(".card.pending")).to_have_count(1)
    [card] = world.operator.queue()
    assert sorted(change.path for change in card.changes) == [str(world.folder / name) for name in ("a2", "b1")]
