import pytest

from sayso import Sayso
from support.sandbox import look, rehearses
from support.web import error, ok
from support.world import SECRET, refused


def test_an_exposed_file_can_be_read_redacted_and_edited_until_it_is_hidden(world, cli):
    path, other = world.file(".env", f"PORT=80\nKEY={SECRET}\n"), world.file("sub/.env")
    assert cli.json("expose", ".env") == cli.json("expose") == {"exposed": [str(path)]}
    assert world.read("read_file", path=path)["text"] == "PORT=80\nKEY=[redacted]\n"
    with refused("denied"):
        world.read("read_file", path=other)
    card = world.do("edit_file", path=path, old="80", new="81")
    assert "you exposed it" in card.warnings[0]
    card = world.approved("edit_file", path=path, old="81", new="82")
    assert cli.json("expose", ".env", "--remove") == {"exposed": []}
    assert (world.run(card).error.code, path.read_text()[:7]) == ("denied", "PORT=81")
    assert [row["outcome"] for row in cli.json("activity", "--action", "expose")["activity"]] == ["exposed", "hidden"]
    assert world.audit() == []


@rehearses
def test_commands_can_use_it_and_their_cards_say_so(world):
    world.file(".env", "PORT=80\n")
    assert look(world, "grep -q PORT .env")["exit_code"] != 0
    with Sayso.open() as sayso:
        sayso.expose(".env")
    assert look(world, "grep -q PORT .env")["exit_code"] == 0
    for rehearse in (True, False):
        card = world.propose("command", command="cp .env copy", rehearse=rehearse)
        assert f"which you exposed: {world.folder}/.env" in " ".join(card.warnings)


@pytest.mark.parametrize(
    ("name", "code"),
    [("plain.txt", "bad_argument"), ("my.wallet", "denied"), (".ssh/id_rsa", "denied"), ("../.env", "not_allowed")],
)
def test_nothing_else_can_be_exposed(world, name, code):
    world.configure('deny_names = ["*.wallet"]')
    with refused(code):
        world.operator.expose(str(world.file(name)))
    assert world.operator.policy().exposed == ()


def test_a_file_that_is_not_there_cannot_be_exposed(world):
    with refused("bad_argument"):
        world.operator.expose(".env")


def test_an_exposed_file_that_becomes_a_link_leads_nowhere(world):
    world.operator.expose(str(path := world.file(".env")))
    path.unlink(), path.symlink_to(world.file("id_rsa"))
    with refused("denied"):
        world.read("read_file", path=path)


def test_only_a_reviewer_can_expose_over_http(world, server):
    body = {"path": str(world.file(".env"))}
    assert error(server.client("agent").post("/exposed", json=body)) == (403, "forbidden")
    assert ok((reviewer := server.client("reviewer")).post("/exposed", json=body)) == {"exposed": [body["path"]]}
    assert ok(reviewer.post("/exposed/remove", json=body)) == ok(reviewer.get("/exposed")) == {"exposed": []}
