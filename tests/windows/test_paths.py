import _winapi
import os
import string

import pytest
import win32api


def short_name(path):
    if (name := os.path.basename(win32api.GetShortPathName(str(path)))) == path.name:
        pytest.skip("needs a volume with short names")
    return name


def test_a_path_has_one_spelling(sayso, work):
    (work / "Notes.txt").write_bytes(b"x")
    written = str(work / "Notes.txt").swapcase().replace("\\", "/")

    assert sayso.read("read-file", written)["path"] == str(work / "Notes.txt")
    assert sayso.card("plan", "trash", written)["args"]["paths"] == [str(work / "Notes.txt")]


@pytest.mark.parametrize("tool", ["read read-file", "plan trash"])
@pytest.mark.parametrize("name", [".env::$DATA", ".env.", ".env ", "NUL", r"\\?\{work}\.env", "{work.drive}.env"])
def test_other_ways_to_name_a_file_are_refused(sayso, work, tool, name):
    (work / ".env").write_bytes(b"secret")

    assert "plain path" in sayso.refusal(*tool.split(), name.format(work=work), status=2)["message"]


@pytest.mark.parametrize("name", [".env.", "a.txt:hidden", "con.txt"])
def test_nothing_is_given_such_a_name(sayso, work, name):
    (work / "a.txt").write_bytes(b"a")

    for action in (["rename", "a.txt", name], ["move", "a.txt", "--to", name], ["write-file", name, "--content", "x"]):
        assert sayso.refusal("plan", *action, status=2)["code"] == "bad_argument"


@pytest.mark.parametrize("tool", ["read read-file", "plan trash"])
def test_a_short_name_is_no_way_round_the_denylist(sayso, work, tool):
    (path := work / ".git-credentials").write_bytes(b"secret")

    assert sayso.refusal(*tool.split(), short_name(path))["code"] == "denied"


@pytest.mark.parametrize(
    "path",
    ["%APPDATA%/Microsoft/Crypto", "%LOCALAPPDATA%/microsoft/VAULT", "%SYSTEMROOT%/System32/config", "$RECYCLE.BIN"],
)
def test_windows_own_secrets_are_denied(sayso, path):
    assert sayso.refusal("read", "list-folder", os.path.expandvars(path))["code"] == "denied"


def test_a_drive_that_is_not_there_is_refused(sayso, work):
    drive = next(f"{letter}:\\" for letter in string.ascii_uppercase[3:] if not os.path.exists(f"{letter}:\\"))
    (work / "a.txt").touch()

    assert sayso.refusal("plan", "move", "a.txt", "--to", f"{drive}new\\")["code"] == "not_allowed"
    assert sayso.refusal("plan", "command", "dir", "--cwd", drive)["code"] == "not_allowed"


@pytest.fixture
def outside(scratch, work):
    """A folder that is not allowed, with a junction to it at `folder/link`."""
    (target := scratch / "outside").mkdir()
    (target / "private.txt").write_bytes(b"needle" * 1000)
    (work / "folder").mkdir()
    try:
        _winapi.CreateJunction(str(target), str(work / "folder/link"))
    except OSError:
        pytest.skip("needs junctions")
    return target


def test_no_read_goes_through_a_junction(sayso, outside):
    assert [entry["kind"] for entry in sayso.read("list-folder", "folder")["entries"]] == ["link"]
    assert sayso.read("search-files", ".", "--pattern", "needle")["matches"] == []
    assert sayso.read("scan-storage", ".")["size_bytes"] < 6000
    assert sayso.refusal("read", "read-file", "folder/link/private.txt")["code"] == "not_allowed"


@pytest.mark.parametrize("item", ["folder", "folder/link"])
def test_a_junction_is_trashed_and_its_target_is_not(sayso, work, outside, fake_bin, item):
    fake_bin.shell = lambda path: pytest.fail("a link was handed to the shell")
    card = sayso.do("trash", item)

    assert (os.path.lexists(work / item), os.listdir(outside)) == (False, ["private.txt"])
    sayso.undo(card)
    assert (work / "folder/link").resolve() == outside


def test_a_junction_that_a_command_removed_is_made_again(sayso, work, outside, fake_bin):
    sayso.undo(sayso.do("command", "rd /s /q folder"))

    assert ((work / "folder/link").resolve(), os.listdir(outside)) == (outside, ["private.txt"])
