import os
import socket
import subprocess

import pytest

from sayso.adapters.tools.files.opening import open_regular
from support.cli import SAYSO
from support.world import SECRET, refused

TEXT = "café £5\r\nsecond line\n"
KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "QQQQQQQQ\n" * 20 + "-----END PRIVATE KEY-----"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_text_is_read_whole_in_ranges_and_by_a_search(world, encoding):
    (world.folder / "a").write_bytes(TEXT.encode(encoding))
    assert world.read("read_file", path="a")["text"] == TEXT
    pieces, offset = [], 0
    while offset is not None:
        result = world.read("read_file", path="a", offset=offset, length=5)
        pieces.append(result["text"])
        offset = result["next_offset"]
    assert "".join(pieces) == TEXT
    assert [match["line"] for match in world.read("search_files", path=".", pattern="CAFÉ £")["matches"]] == [1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_no_range_reveals_any_part_of_a_secret(world, encoding):
    data = f"before {SECRET}\n{KEY}\nafter".encode(encoding)
    (world.folder / "a").write_bytes(data)
    texts = [world.read("read_file", path="a", offset=at, length=21)["text"] for at in range(0, len(data), 21)]
    assert "".join(texts).replace("[redacted]", "") == "before \n\nafter"


def test_a_search_neither_shows_nor_confirms_a_secret(world):
    world.file(text=f"token: {SECRET}\n")
    assert world.read("search_files", path=".", pattern="token")["matches"][0]["text"] == "token: [redacted]"
    assert world.read("search_files", path=".", pattern=SECRET[:8])["matches"] == []
    right, wrong = (
        world.read("search_files", path=".", pattern=f"{guess}|redacted", regex=True) for guess in ("ghp_", "xyz_")
    )
    assert right == wrong


def test_a_large_file_is_read_only_in_ranges(world):
    world.file(text="x" * 2**20 + "end")
    for args in ({}, {"length": 2**20 + 1}):
        with refused("too_large"):
            world.read("read_file", path="a.txt", **args)
    assert world.read("read_file", path="a.txt", offset=2**20)["text"] == "end"
    assert world.read("search_files", path=".", pattern="end")["skipped_total"] == 1


def test_pipes_sockets_folders_and_binaries_are_refused_at_once(world):
    os.mkfifo("pipe"), os.mkdir("folder"), (world.folder / "binary").write_bytes(b"\x7fELF\0\0\1")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        for name in ("pipe", "socket", "folder", "binary"):
            with refused("unsupported"):
                world.read("read_file", path=name)
        for tool, args in (("search_files", {"pattern": "ELF"}), ("audit_folder", {}), ("find_duplicates", {})):
            assert world.read(tool, path=".", **args)


def test_links_and_denied_names_lead_nowhere(world):
    (outside := world.home / "outside").mkdir()
    (outside / "a").write_text("plum"), world.file(".env", "plum")
    os.symlink(outside, "out"), os.symlink(".env", "innocent")
    for path, code in (("out/a", "not_allowed"), ("innocent", "denied"), (".env", "denied")):
        for tool, args in (("read_file", {}), ("search_files", {"pattern": "plum"})):
            with refused(code):
                world.read(tool, path=path, **args)
    assert world.read("search_files", path=".", pattern="plum")["matches"] == []
    # As if the folder had become a link after the path was resolved.
    with refused("file_changed"), open_regular(str(world.folder / "out/a"), world.context()):
        pass


def test_reads_and_refusals_are_logged_with_both_paths(world):
    os.symlink(real := world.file(), "link"), os.symlink(world.home, "out")
    world.read("read_file", path="link")
    with refused("not_allowed"):
        world.read("read_file", path="out")
    done, denied = (record.event() for record in world.records()[-2:])
    assert (done.asked, done.args, done.bytes) == ({"path": "link"}, {"path": str(real)}, 8)
    assert (denied.asked, denied.args, denied.bytes, denied.code) == (
        {"path": "out"},
        {"path": str(world.home)},
        0,
        "not_allowed",
    )


@pytest.mark.slow
def test_the_rate_limit_holds_across_processes_and_then_lifts(world, monkeypatch):
    world.file()
    monkeypatch.setenv("SAYSO_READS_PER_MINUTE", "3")
    commands = [["read-file", "a.txt"], ["search-files", ".", "--pattern", "x"]] * 3
    readers = [
        subprocess.Popen([*SAYSO, "read", *each], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for each in commands
    ]
    assert sorted(reader.wait() for reader in readers) == [0, 0, 0, 3, 3, 3]
    world.open()
    world.clock.wait(61)
    assert world.read("read_file", path="a.txt")["text"] == "contents"


def test_a_read_that_loses_the_race_for_the_last_slot_returns_nothing(world, cli, monkeypatch):
    world.file()
    monkeypatch.setenv("SAYSO_READS_PER_MINUTE", "1")
    world.open(progress=lambda _: cli("read", "read-file", "a.txt"))
    with refused("rate_limited"):
        world.read("search_files", path=".", pattern="contents")


@pytest.mark.slow
def test_patterns_are_text_unless_asked_and_cannot_hang(world, cli):
    world.file("log", "a.c\nabc\n" + "x" * 60 + "!\n")
    assert len(world.read("search_files", path="log", pattern="a.c")["matches"]) == 1
    assert len(cli.json("read", "search-files", ".", "--pattern", "^a.c$", "--regex")["result"]["matches"]) == 2
    assert world.read("search_files", path=".", pattern="a", limit=1)["complete"] is False
    for pattern in ("(", "(a{3000}){3000}", r"(x|xx)+\1$"):
        with refused("bad_argument"):
            world.read("search_files", path=".", pattern=pattern, regex=True)


@pytest.mark.parametrize(("text", "blank"), [("a\n", []), ("", []), ("a\n\nb", [2]), ("a\r\n\r\n", [2])])
def test_a_search_finds_no_line_after_the_last(world, text, blank):
    found = world.read("search_files", path=world.file(text=text), pattern="^$", regex=True)["matches"]
    assert [match["line"] for match in found] == blank
