import json

import pytest

from support import witness
from support.world import SECRET, refused


@pytest.fixture
def everywhere(world):
    world.operator.allow(str(world.root))
    return world


def make(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("private")
    return path


def test_no_folder_is_allowed_at_first(scratch, cli):
    make(scratch / "home/work/a")
    assert cli.error("read", "list-folder", ".", status=3)["code"] == "not_allowed"
    assert cli.error("plan", "trash", "a", status=3)["code"] == "not_allowed"


@pytest.mark.parametrize("way_out", ["../outside", "link", "../work-too", "link/../outside"])
def test_there_is_no_way_out_of_an_allowed_folder(world, way_out):
    make(world.home / "outside/a"), make(world.home / "work-too/a")
    (world.folder / "link").symlink_to(world.home / "outside")
    for tool in ("list_folder", "scan_storage"):
        with refused("not_allowed"):
            world.read(tool, path=way_out)
    with refused("not_allowed"):
        world.propose("trash", paths=[f"{way_out}/a"])
    with refused("not_allowed"):
        world.propose("move", paths=[world.file()], to=way_out)


@pytest.mark.parametrize(
    "relative",
    [
        ".ssh/config",
        ".SSH/config",
        ".gnupg/trustdb.gpg",
        ".aws/credentials",
        ".config/gcloud/credentials.db",
        ".local/share/keyrings/login.keyring",
        "Library/Keychains/login",
        ".claude/.credentials.json",
        ".codex/auth.json",
        ".gemini/oauth_creds.json",
        "Maildir/cur/1",
        "Library/Messages/chat.db",
        ".mozilla/firefox/profile/cookies.sqlite",
        ".config/google-chrome/Default/Login Data",
        ".local/share/Trash/files/old",
        "work/.env",
        "work/app/.env.production",
        "work/id_ed25519",
        "work/server.key",
        "../state/config.toml",
    ],
)
def test_the_denylist_holds_inside_an_allowed_folder(everywhere, relative):
    path = everywhere.home / relative
    with refused("denied"):
        everywhere.propose("move", paths=[everywhere.file()], to=path)
    make(path)
    with refused("denied"):
        everywhere.propose("trash", paths=[path])
    with refused("denied"):
        everywhere.propose("move", paths=[path], to="harmless")
    with refused("denied"):
        everywhere.read("list_folder", path=path)


@pytest.mark.parametrize(
    "name", ["mail/x.py", "messages/x.po", "Mail/x", ".env.example", "id_ed25519.pub", "environment"]
)
def test_ordinary_project_names_are_not_denied(world, name):
    assert world.propose("trash", paths=[world.file(name)]).status == "pending"


@pytest.mark.parametrize("parent", ["home/.config", "home", "state"])
def test_the_parent_of_a_denied_location_stays_put(everywhere, parent):
    make(everywhere.home / ".config/gcloud/key")
    with refused("denied"):
        everywhere.propose("trash", paths=[everywhere.root / parent])


def test_a_denied_location_is_denied_where_it_really_is(world):
    real = make(world.folder / "dotfiles/ssh/config").parent
    (world.home / ".ssh").symlink_to(real)
    for path in (real, real.parent):
        with refused("denied"):
            world.propose("trash", paths=[path])


def test_a_denied_folder_cannot_be_allowed(world, cli):
    make(world.home / ".ssh/config")
    for path in ("~/.ssh", world.settings.home):
        assert cli.error("allow", path, status=3)["code"] == "denied"


def test_a_project_can_go_with_its_env_file_named_on_the_card(world):
    secret = world.file("project/.env", SECRET)
    card = world.do("trash", paths=["project"])
    assert str(secret) in card.warnings[0]


def test_reads_do_not_look_into_denied_places(everywhere):
    make(everywhere.home / ".ssh/very-private"), make(everywhere.folder / ".env")
    scan = everywhere.read("scan_storage", path=everywhere.home)
    assert scan["skipped"] == [{"path": str(everywhere.home / ".ssh"), "why": "SSH keys"}]
    assert scan["largest_files"] == []
    [entry] = everywhere.read("list_folder", path=".")["entries"]
    assert (entry["kind"], "size_bytes" in entry) == ("protected", False)


def test_settings_add_to_the_denylist_and_can_allow_nothing(world, monkeypatch):
    config = world.root / "state/config.toml"
    config.write_text('deny_paths = ["~/work/taxes"]\ndeny_names = ["*.example"]')
    monkeypatch.setenv("SAYSO_DENY_NAMES", "*.secret")
    world.open()
    for name in ("taxes/2020", "a.secret", ".env.example", ".env"):
        with refused("denied"):
            world.propose("trash", paths=[world.file(name)])
    config.write_text('allow = ["/"]')
    with refused("bad_setting"):
        world.open()


def test_secrets_reach_neither_an_agent_nor_the_feed_nor_an_export(world, cli, children):
    child = children.idle("", "--password", "hunter 2!", f"--x={SECRET}", "postgres://me:hunter3@db/x")
    path = world.file(f"{SECRET}.txt")
    agent = world.agent()
    with agent.turn(f"Trash {path}") as turn:
        received = [turn.read("process_details", {"pid": child.pid}), turn.read("list_folder", {"path": "."})]
        turn.next_reply()
        received.append(turn.propose("kill", {"pid": child.pid, "reason": SECRET}))
        received.append(card := turn.propose("trash", {"paths": [str(path)]}))
        with refused("ungrounded") as caught:
            turn.propose("trash", {"paths": [SECRET]})
    world.run(world.review.approve(card.id, note=SECRET))
    received += [caught.value, agent.card(card.id), cli("events").out, cli("activity").out]
    received += [cli("audit", "export", "--format", form).out for form in ("jsonl", "csv", "html")]
    for each in map(repr, received):
        assert "[redacted]" in each
        assert SECRET not in each
        assert "hunter" not in each


def test_a_filter_cannot_be_used_to_guess_a_secret(world, children):
    child = children.idle("", f"--label={world.root}", f"--token={world.root}-guess")
    assert world.read("list_processes", name=f"--label={world.root}")["processes"][0]["pid"] == child.pid
    assert world.read("list_processes", name=f"{world.root}-guess")["total"] == 0


def test_what_is_shown_and_run_is_not_the_redacted_copy(world):
    assert world.do("tally", line=SECRET).target == SECRET
    assert witness.lines() == [SECRET]
    path = world.file(SECRET)
    world.do("undo", card=world.do("trash", paths=[path]).id)
    assert path.exists()
    assert SECRET not in json.dumps(world.records())


def test_a_card_whose_original_is_gone_does_not_run_redacted(world):
    card = world.approved("tally", line=SECRET)
    world.tamper("DELETE FROM attachments")
    assert world.run(card).error.code == "erased"
    assert witness.lines() == []


def test_a_secret_argument_is_redacted_to_its_end(world, children):
    child = children.idle("", "--password=a TAIL", "--token", "a'TAIL b", 'PGPASSWORD=a"TAIL', "--kept")
    assert world.propose("kill", pid=child.pid).steps[0].endswith("--kept")
    assert "TAIL" not in json.dumps(world.records())


def test_a_person_sees_their_own_file_names(world):
    world.file(SECRET)
    assert world.read("list_folder", path=".")["entries"][0]["name"] == SECRET
