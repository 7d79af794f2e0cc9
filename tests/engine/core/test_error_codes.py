"""The table of error codes agrees with the source, and gives each error its statuses."""

import re
from pathlib import Path

import pytest

from sayso.engine.core.error_codes import TABLE, Kind
from sayso.engine.core.errors import BadInput, Failure, Refusal

ROOT = Path(__file__).parents[3]
SOURCE = "".join(
    path.read_text()
    for folder in ("engine", "adapters")
    for path in (ROOT / folder).rglob("*.py")
    if path.stem != "error_codes"
)
LISTED = {(code, row.kind) for row in TABLE for code in row.codes.split()}
KINDS = {
    "Refusal": Kind.REFUSAL,
    "BadInput": Kind.BAD_INPUT,
    **dict.fromkeys(("Failure", "ModelError", "GaveUp"), Kind.FAILURE),
}


def test_every_error_in_the_source_is_listed_as_the_kind_that_it_is_raised_as():
    raised = {(code, KINDS[name]) for name, code in re.findall(rf'({"|".join(KINDS)})\(\s*"(\w+)"', SOURCE)}
    outcomes = set(re.findall(r'code=\s*"(\w+)"', SOURCE)) - {"done"}
    assert len(raised) > 80
    assert (raised - LISTED, outcomes - {code for code, _ in LISTED}) == (set(), set())


def test_every_listed_code_is_still_in_use():
    # This one is put together from the kind of tool that was not found.
    assert {code for code, _ in LISTED if f'"{code}"' not in SOURCE} <= {"unknown_read"}


def test_the_rows_of_one_code_differ_only_in_their_kind():
    facts = {(code, *row[3:]) for row in TABLE for code in row.codes.split()}
    assert len(facts) == len({code for code, _ in LISTED})


@pytest.mark.parametrize(
    ("kind", "code", "expected"),
    [
        (Refusal, "expired", (3, 409, False)),
        (Refusal, "rate_limited", (3, 429, True)),
        (Refusal, "store_busy", (3, 503, True)),
        (Failure, "store_busy", (1, 503, True)),
        (Failure, "store_corrupt", (1, 500, False)),
        (BadInput, "unknown_id", (2, 404, False)),
        (BadInput, "a_code_of_a_users_own", (2, 400, False)),
    ],
)
def test_a_code_gives_the_exit_status_the_http_status_and_whether_to_retry(kind, code, expected):
    error = kind(code, "No.", "Wait.")
    assert (error.exit_status, error.http_status, error.retry) == expected
