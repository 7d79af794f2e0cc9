import fnmatch
from itertools import product

import pytest

from sayso.adapters.tools.files.key_files import KeyFiles
from sayso.engine.core import events, limits, lossless
from sayso.engine.core.arguments import check_text
from sayso.engine.core.comparison import Footprint
from sayso.engine.core.path_policy import Denylist, Policy
from sayso.engine.core.record import Record
from sayso.engine.core.redaction import MARKER, redact, redact_all, redact_arguments
from sayso.engine.core.wording import counted, duration, figure, some
from support.world import SECRET, refused


def test_text_is_checked_for_its_type_and_size():
    for value, code in ((1, "bad_argument"), ("abcd", "too_large")):
        with refused(code):
            check_text("note", value, 3)
    assert check_text("note", "abc", 3) == "abc"
    with pytest.raises(ValueError, match="twice"):
        lossless.without_repeats([("a", 1), ("a", 2)])


def test_figures_in_words():
    given = {
        "a": None,
        "b": True,
        "c_bytes": 1_500,
        "d_percent": 1.0,
        "e": 1_500,
        "f_bytes": "many",
        "g_percent": "few",
    }
    assert [figure(*each) for each in given.items()] == ["unknown", "yes", "1.5 kB", "1%", "1500", "many", "few"]
    assert [duration(59), duration(60), duration(7_200), counted(2, "try", "tries")] == [
        "59 seconds",
        "1 minute",
        "2 hours",
        "2 tries",
    ]


def test_secrets_on_a_command_line():
    given = ["--password", "two words", "--token", "--verbose", "API_KEY=two words"]
    assert redact_arguments(given) == ["--password", "[redacted]", "--token", "--verbose", "API_KEY=[redacted]"]
    assert redact("password=abcdef", 12) == "[redacted]"
    assert redact("pass secret token credential key authorization password=x").endswith("[redacted]")


def test_a_folder_overlaps_what_is_in_it():
    (footprint := Footprint()).add("card", ["/a/b/c"])
    assert [footprint.owner_of(path) for path in ("/a/b", "/a/b/c/d", "/a/bb")] == ["card", "card", None]


def test_a_denied_place_with_an_ordinary_name_is_found_among_a_folders_entries():
    denylist = Denylist({"/a/diary": "private"}, (), KeyFiles())
    assert (denylist.among("/a", ["diary", "b"]), [*denylist.among("/b", ["diary", "x.pem"])]) == (
        {"diary": "private"},
        ["x.pem"],
    )
    with refused("denied"):
        Policy(("/a",), lambda: denylist).folder_of("/a/diary")


@pytest.mark.parametrize(("kind", "version"), [(events.CardExpired.type, 2), ("card.unheard_of", 1)])
def test_an_event_of_a_later_release_is_not_guessed_at(kind, version):
    with refused("newer_store"):
        Record(1, kind, version, 0, "", "c", 1, '{"card":"c"}', "").event()


def test_a_name_that_is_not_utf8_is_read_back_as_it_was():
    event = events.FolderAllowed(path="/caf\udce9", host="here")
    assert Record(1, event.type, 1, 0, "", "policy", 1, lossless.dumps(event.data()), "").event() == event


@pytest.mark.parametrize("data", ['{"card":', '{"card":"c","unheard_of":1}', "{}"])
def test_an_event_that_cannot_be_decoded_is_tampering(data):
    with refused("log_tampered"):
        Record(1, events.CardExpired.type, 1, 0, "", "c", 1, data, "").event()


def test_the_hashed_form_of_json_never_changes():
    assert lossless.dumps({"b": "é", "a": [1, None]}) == '{"a":[1,null],"b":"é"}'
    with pytest.raises(ValueError, match="JSON"):
        lossless.dumps(float("nan"))


def test_a_secret_is_masked_in_every_kind_of_container():
    assert redact_all({"a": [(SECRET, 0)]}) == {"a": [(MARKER, 0)]}


def test_a_piece_of_text_shows_only_the_secrets_that_reach_into_it():
    text, end = f"a {SECRET} b", 2 + len(SECRET)
    assert [redact(text, *piece) for piece in ((0, 2), (end, None), (3, 5))] == ["a ", " b", MARKER]


def test_a_name_from_the_settings_is_denied():
    assert [bool(Denylist({}, ["*.tax"], KeyFiles()).why(path)) for path in ("/a/x.TAX", "/a/x.txt")] == [True, False]


@pytest.mark.parametrize("pattern", ["*", "?", "[ab]", "[a/b]x", "*.t[a-z]x", "[!a]*b", "a[b", "X?[xb]"])
def test_the_quick_look_at_a_name_misses_nothing_that_a_pattern_denies(pattern):
    names = ["".join(letters) for size in (1, 2, 3) for letters in product("abXx[", repeat=size)] + ["a.tax"]
    denylist, denied = Denylist({}, [pattern], KeyFiles()), {*fnmatch.filter(map(str.lower, names), pattern.lower())}
    wanted = [name for name in names if name.lower() in denied]
    assert wanted
    assert [name for name in names if denylist.why(f"/{name}/inner")] == wanted
    assert [name for name in names if denylist.among("/", [name])] == wanted


def test_a_shortened_list_says_how_much_it_leaves_out():
    assert [some("abcd"[:length], 2) for length in (2, 4)] == ["a, b", "a, b and 2 more"]


def test_the_limits_on_size_are_those_of_the_manual():
    sizes = (limits.MAX_DOCUMENT_BYTES, limits.MAX_READ_BYTES, limits.MAX_BODY_BYTES, limits.MAX_EDITED_BYTES)
    assert [each / 2**20 for each in sizes] == [1, 1, 4, 16]


def test_the_fields_of_an_event_that_is_not_json_are_not_shown():
    with refused("log_tampered"):
        Record(1, events.CardExpired.type, 1, 0, "", "c", 1, '{"card":', "").fields()


def test_a_secret_in_an_event_that_is_never_acted_on_is_kept_nowhere(world):
    world.review.reject(world.propose("tally").id, reason=SECRET)
    rejection = world.records()[-1]
    assert (rejection.event().reason, rejection.attachments()) == (MARKER, {})
