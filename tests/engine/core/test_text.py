import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.engine.core import lossless
from sayso.engine.core.wording import size, visible

PIECES = st.sampled_from([b"\xef\xbf\xbd", b"E9", b"00", b"\xe9", b"\xff", b"\\", b'"', b"\n", "😀".encode()])
NAMES = (st.binary() | st.lists(PIECES).map(b"".join)).map(os.fsdecode)


@given(NAMES)
def test_any_file_name_survives_as_valid_unicode(name):
    stored = lossless.dumps({"path": name})
    assert lossless.loads(stored.encode().decode()) == {"path": name}
    assert lossless.canonical(json.loads(lossless.to_ascii(stored))) == stored


@given(NAMES | st.text())
def test_visible_text_is_one_printable_line(text):
    assert all(character.isprintable() or character.isspace() for character in visible(text))
    assert len(visible(text).splitlines()) <= 1


@pytest.mark.parametrize(
    "text",
    [
        "résumé 履歴書 سيرة 😀 a\ufe0f\xa0é",
        r'puts("a\n"); C:\Users',
        "می\u200cگویم",
        "क्\u200dष അവന്\u200d ",
        "👩\u200d👩\u200d👧 🏳\ufe0f\u200d🌈 👍🏽",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    ],
)
def test_ordinary_text_in_any_script_is_shown_as_it_is(text):
    assert visible(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\nb\x1b", r"a⟦\n⟧b⟦\x1b⟧"),
        ("\udc80\x80", r"⟦\x80⟧⟦\u0080⟧"),
        ("ad\u200dmin a\u3164 \u202e", r"ad⟦\u200d⟧min a⟦\u3164⟧ ⟦\u202e⟧"),
        ("😀\u200d\u200d😀", r"😀⟦\u200d⟧⟦\u200d⟧😀"),
        ("🏴\U000e0041", r"🏴⟦\U000e0041⟧"),
    ],
)
def test_nothing_can_hide_in_text(text, shown):
    assert visible(text) == shown


@given(NAMES | st.text())
def test_no_text_can_imitate_a_mark(text):
    assert visible(text) == text or visible(visible(text)) != visible(text)


@pytest.mark.parametrize(("count", "text"), [(0, "0 B"), (999, "999 B"), (999_999, "1.0 MB"), (23 * 10**8, "2.3 GB")])
def test_sizes(count, text):
    assert size(count) == text
