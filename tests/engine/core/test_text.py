import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.engine.core import lossless
from sayso.engine.core.redaction import redact, redact_all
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


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("id ", "AKIA" + "A1" * 8, " end"),
        ("/tmp/", "ghp_" + "aB1" * 12, ".txt"),
        ("", "sk-ant-" + "aB1_" * 10, " # pragma: allowlist secret"),
        ("", "xoxb-" + "12-" * 8 + "z", ""),
        ("jwt ", ".".join(["eyJ" + "a" * 10] * 3), ""),
        ("a\n", "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----", "\nb"),
        ("", "-----BEGIN " + "PRIVATE KEY-----\ncut off", ""),
        ("postgres://me:", "p@ss", "@db/name"),
        ("curl -H 'Authorization: Bearer ", "abc.def", "'"),
        ("DB_PASSWORD=", "hunter2", " run"),
        ("aws_secret_access_key = ", "abc/def", ""),
        ("app --api-key ", "'two words'", " --verbose"),
        ('{"client_secret": ', '"abc"', "}"),
        ("  password: ", "hunter2", "\r\nport: 1"),
        ("- token:  ", "two words # prod", "\n"),
        ("password   = ", "two words", "\n"),
        ("connect({apiKey: ", '"abc"', "})"),
        ("db:\n  password: ", "hunter2", "\n  port: 1"),
    ],
)
def test_a_secret_is_replaced_and_its_context_kept(before, secret, after):
    redacted = redact(before + secret + after)
    assert redacted == f"{before}[redacted]{after}"
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "/home/me/passwords.txt",
        "Cannot open /srv/secret: permission denied",
        "task-runner-for-the-nightly-build",
        "sk-learn-Tutorial-Notes-2024.pdf",
        "https://example.org:8080/a@b",
        "app --token-file /run/token --password --verbose",
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    ],
)
def test_ordinary_text_is_not_a_secret(text):
    assert redact(text) == text


def test_fields_named_like_secrets_are_redacted_at_any_depth():
    assert redact_all({"a": [{"api_key": "x", "count": 1}]}) == {"a": [{"api_key": "[redacted]", "count": 1}]}
