"""An error names its cause, and stays short whatever the input."""

import errno
import pickle

import pytest

from sayso.adapters.tools.files.key_files import KeyFiles
from sayso.engine.core.arguments import Arguments
from sayso.engine.core.errors import Refusal, refusing_os_errors
from sayso.engine.core.next_step import suggest
from sayso.engine.core.path_policy import Denylist, Policy
from support.world import SECRET, refused


class Sample(Arguments):
    numbers: list[int]


@pytest.mark.parametrize(
    ("numbers", "start", "end"),
    [
        ([1, "two"], "sample: numbers 2 should be", "(got 'two')."),
        (["x"] * 3, "sample: numbers 1", "(got 'x')."),
        (["x"] * 5, "sample: numbers 1", "(got 'x'); and 2 more."),
        ([[1, 2]], "sample: numbers 1", "(got 2 items)."),
        ("x" * 5_000, "sample: numbers should be", "(got 5,002 characters)."),
    ],
    ids=["place", "three", "five", "list", "long"],
)
def test_a_bad_argument_is_pointed_at(numbers, start, end):
    with refused("bad_argument") as caught:
        Sample.parse("sample", {"numbers": numbers})
    message = caught.value.message
    assert (message[: len(start)], message[-len(end) :]) == (start, end)
    assert caught.value.hint == "sample takes: numbers."


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (OSError(errno.EACCES, "Denied", "/a"), "permission_denied", "Cannot inspect /a (Denied)."),
        (OSError(errno.ENOENT, "Gone", "/a"), "file_not_found", "Cannot inspect /a (Gone)."),
        (OSError("Broken"), "unreadable", "Cannot inspect (Broken)."),
    ],
)
def test_an_error_of_the_system_keeps_its_cause(error, code, message):
    with refused(code) as caught, refusing_os_errors():
        raise error
    assert caught.value.message == message


@pytest.mark.parametrize(("path", "why"), [("/a", "an allowed folder itself"), ("/b", "outside the allowed folders")])
def test_an_allowed_folder_is_not_called_outside(path, why):
    with refused("not_allowed") as caught:
        Policy(("/a",), lambda: Denylist({}, (), KeyFiles())).check_change(path)
    assert why in caught.value.message


def test_an_error_can_cross_to_another_process():
    copy = pickle.loads(pickle.dumps(Refusal(code="expired", message="Too late.", hint="Refresh it.")))
    assert (type(copy), copy.code, str(copy)) == (Refusal, "expired", "Too late. Refresh it.")


def test_the_next_step_stays_data_through_redaction_nesting_and_pickling():
    error = Refusal("not_allowed", "No.", suggest("To work there", "allow", f"/a b/{SECRET}"))
    step = pickle.loads(pickle.dumps(error.within("Card 1").redacted())).next_step
    assert (step.operation, step.arguments) == ("allow", ("/a b/[redacted]",))
    assert str(step) == "To work there: sayso allow '/a b/[redacted]'"
