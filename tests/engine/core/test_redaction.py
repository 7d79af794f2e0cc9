import base64
import random
import re
import string

import pytest

from sayso.engine.core.redaction import MARKER, redact, redact_all, redact_arguments, secrets_found_by
from sayso.engine.core.secret_rules import RULES
from sayso.engine.core.token_formats import TOKEN_FORMATS


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.finds)
def test_each_rule_finds_its_examples_and_no_rule_touches_what_one_spares(rule):
    assert rule.matches
    for example in rule.matches:
        text, wanted = re.sub("[«»]", "", example), re.sub("(?s)«.*»", MARKER, example)
        assert [*secrets_found_by([rule], text)] == [(example.index("«"), example.index("»") - 1)]
        assert redact(text) == redact(wanted) == wanted
    assert tuple(map(redact, rule.spares)) == rule.spares


@pytest.mark.parametrize("place", ["{}", "/tmp/{} x", "x = '{}'  # pragma: allowlist secret"])
def test_each_token_format_is_found_bare_or_in_text(place):
    tokens = [prefix + each.example for each in TOKEN_FORMATS for prefix in each.prefixes.split()]
    assert [token for token in tokens if redact(place.format(token)) != place.format(MARKER)] == []


@pytest.mark.parametrize("line", ["DB_PASSWORD={}", "password={}", "  password: {}", "token = {}", '"secret": "{}"'])
def test_made_up_passwords_are_not_taken_for_code(line):
    dice, alphabet = random.Random(0), string.ascii_letters + string.digits + "!@#$%^&*()"
    passwords = ["".join(dice.choices(alphabet, k=16)) for _ in range(300)]
    passwords += [base64.b64encode(dice.randbytes(length)).decode() for length in range(16, 66)]
    assert len([each for each in passwords if each in redact(line.format(each))]) <= 2


def test_a_key_in_quoted_lines_is_hidden():
    assert "MIIE" not in redact('KEY = ("-----BEGIN ' + 'PRIVATE KEY-----\\n"\n       "' + "MIIE" * 16 + '\\n")')


def test_a_private_key_that_is_cut_off_is_hidden_to_the_end():
    assert redact("a\n-----BEGIN " + "PRIVATE KEY-----\nMIIE") == f"a\n{MARKER}"


@pytest.mark.parametrize(
    "text",
    [
        "/home/me/passwords.txt",
        "task-runner-for-the-nightly-build",
        "sk-learn-Tutorial-Notes-2024.pdf",
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    ],
)
def test_ordinary_text_is_not_a_secret(text):
    assert redact(text) == text


def test_fields_named_like_secrets_are_redacted_at_any_depth():
    fields = {"api_key": "x", "count": 1, "nextPageToken": "CAUQAA"}
    assert redact_all({"a": [fields]}) == {"a": [fields | {"api_key": MARKER}]}


@pytest.mark.parametrize(
    "command", ["mysql -p«a b»", "sshpass -p «a b» ssh", "docker login -p «a b»", "curl -u bob:«a b» example.org"]
)
def test_a_programs_password_option_is_redacted_in_a_list_of_arguments(command):
    arguments = re.findall(r"[^ «]*«.*»|\S+", command)
    given = [re.sub("[«»]", "", each) for each in arguments]
    assert redact_arguments(given) == [re.sub("«.*»", MARKER, each) for each in arguments]
