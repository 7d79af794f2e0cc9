"""A file keeps its encoding and its line ends."""

import pytest

from sayso import SaysoError
from support.sandbox import passage
from support.world import refused

JAPANESE = "これは日本語のテキストファイルです。設定を変更してください。\n"
RUSSIAN = "Это обычный текстовый файл на русском языке, который сохранён давно.\n"
STRAY = "café ".encode() + b"\xff old\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_writing_and_editing_keep_the_mark_and_the_line_ends(world, encoding, end):
    (path := world.file()).write_text("un\ndeux\n", encoding=encoding, newline=end)
    world.do("write_file", path=path, content="été\none\ntwo\n")
    world.do("edit_file", path=path, old="one\ntwo", new="one\nand\ntwo")
    assert path.read_bytes() == "été\none\nand\ntwo\n".replace("\n", end).encode(encoding)


def test_an_edit_of_a_file_with_mixed_line_ends_follows_its_own_line(world):
    (path := world.file()).write_bytes(b"a\r\nb\n")
    world.do("edit_file", path=path, old="a", new="a\n1"), world.do("edit_file", path=path, old="b", new="b\n2")
    assert path.read_bytes() == b"a\r\n1\r\nb\n2\n"


@pytest.mark.parametrize(("text", "encoding"), [(JAPANESE, "shift_jis"), (JAPANESE, "euc_jp"), (RUSSIAN, "cp1251")])
def test_a_legacy_file_is_read_searched_and_edited_as_its_text(world, text, encoding):
    (path := world.file()).write_text(text, encoding=encoding)
    assert world.read("read_file", path=path)["text"] == text
    assert len(world.read("search_files", path=".", pattern=text[4:8])["matches"]) == 1
    world.do("edit_file", path=path, old=text[:3], new=text[4:8])
    assert path.read_text(encoding) == text[4:8] + text[3:]
    with refused("bad_argument"):
        world.propose("write_file", path=path, content="😀")


def test_a_wrong_guess_spoils_no_byte_and_can_be_overruled(world):
    (path := world.file()).write_bytes(STRAY)
    assert world.read("read_file", path=path, encoding="utf-8")["text"] == "café \ufffd old\n"
    world.do("edit_file", path=path, old="old", new="plain")
    world.do("edit_file", path=path, old="plain", new="été", encoding="utf-8")
    assert path.read_bytes() == STRAY.replace(b"old", "été".encode())


def test_an_edit_that_would_change_other_bytes_is_refused_until_the_encoding_is_given(world):
    (path := world.file()).write_text("\ufeffun\ndeux\n", encoding="utf-16-be")
    assert world.read("read_file", path=path, offset=8)["text"] == "deux\n"
    with refused("doubtful_encoding"):
        world.propose("edit_file", path=path, old="un", new="été")
    world.do("edit_file", path=path, old="un", new="été", encoding="utf-16-be")
    assert path.read_text("utf-16-be") == "\ufeffété\ndeux\n"


def test_a_log_in_colour_is_text(world):
    path = world.file(text=(log := "\x1b[32mok\x1b[0m\n" * 5))
    assert world.read("read_file", path=path)["text"] == log


@pytest.mark.parametrize("encoding", ["utf-16", "cp500", "rot13", "nonsense"])
def test_no_encoding_can_disguise_a_secret(world, encoding):
    with refused("bad_argument"):
        world.read("read_file", path=world.file(text="password=hunter2\n"), encoding=encoding)


def test_a_write_that_would_only_convert_line_ends_says_how_to(world):
    (path := world.file()).write_bytes(b"a\r\n")
    with pytest.raises(SaysoError, match="only in its line ends"):
        world.propose("write_file", path=path, content="a\n")


@pytest.mark.parametrize("control", ["\f", "\v", "\x01", "\x1a", "\x7f"])
def test_ascii_with_a_control_character_is_edited_as_utf_8(world, control):
    path = world.file(text=f"{control}\nNAME = 'Rene'\n")
    world.do("edit_file", path=path, old="Rene", new="René")
    assert path.read_bytes() == f"{control}\nNAME = 'René'\n".encode()


def test_a_diff_shows_the_lines_whose_bytes_change_whatever_is_guessed(world):
    (path := world.file()).write_bytes("price = £5\nport = 80\n".encode("cp1252"))
    card = world.propose("edit_file", path=path, old="80", new="81 é", encoding="cp1252")
    assert [line[:5] for line in passage(card, "diff").split("\n") if line[0] in "+-"] == ["-port", "+port"]
    world.review.reject(card.id), path.write_bytes(b"a\xf1o;pa\xeds\n")
    card = world.propose("write_file", path=path, content="ańo;paķs\n", encoding="utf-8")
    assert "+ańo;paķs" in passage(card, "diff")
