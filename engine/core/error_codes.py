"""Every error code, with its exit status, its HTTP status and whether trying again can help.

The table in docs/reference/errors.md is generated from this one. A test holds every error in the source to it.
"""

from enum import Enum
from typing import NamedTuple


class Kind(Enum):
    """The three ways in which a request can go wrong, each with its exit status and its usual HTTP status."""

    FAILURE = 1, 500
    BAD_INPUT = 2, 400
    REFUSAL = 3, 409

    def __init__(self, exit_status: int, http_status: int) -> None:
        self.exit_status = exit_status
        self.http_status = http_status


class Row(NamedTuple):
    kind: Kind
    meaning: str
    codes: str  # The codes are separated by spaces. One code can be in two rows, if it occurs as two kinds.
    http_status: int | None = None  # None stands for the usual status of the row's kind.
    retry: bool = False  # The same request may succeed later, with nothing changed by the caller.
    in_store: bool = False  # The log cannot be written, so nothing about the error can be recorded.


_FAILURE, _BAD_INPUT, _REFUSAL = Kind

# fmt: off
TABLE = (
    Row(_FAILURE, "An action failed", "failed partly_done still_running permission_denied exit_status stopped unknown"),
    Row(_FAILURE, "Another program has locked the store", "store_busy", 503, retry=True, in_store=True),
    Row(_FAILURE, "The store is out of reach", "store_unreachable", 503, True, True),
    Row(_FAILURE, "The store is out of space", "disk_full", None, True, True),
    Row(_FAILURE, "The store cannot be used",
        "disk_error store_closed store_corrupt store_error store_unwritable", in_store=True),
    Row(_FAILURE, "Sayso failed", "not_a_store newer_store projections_differ unhealthy system_error internal_error"),
    Row(_FAILURE, "Sayso's server did not answer", "server_unreachable", retry=True),
    Row(_FAILURE, "The agent gave up", "out_of_steps out_of_time repeating no_progress"),
    Row(_FAILURE, "The model failed this time",
        "model_rate_limited model_overloaded model_timeout model_broken_stream", retry=True),
    Row(_FAILURE, "The model cannot be used",
        "model_unreachable model_not_found model_no_tools model_auth context_overflow model_error"),
    Row(_FAILURE, "The model declined, or lacks resources", "model_refused model_out_of_memory model_out_of_quota"),
    Row(_BAD_INPUT, "Bad usage or input",
        "bad_usage bad_argument bad_setting malformed unreadable missing_key missing_extra unchanged no_editor "
        "no_terminal turn_over ambiguous_id unknown_action unknown_tool unknown_position"),
    Row(_BAD_INPUT, "Nothing has that name", "unknown_id unknown_read unknown_route", 404),
    Row(_REFUSAL, "The card's state does not allow it",
        "undecided already_approved rejected expired superseded token_used confirmation_needed foreign_card erased "
        "interrupted not_undoable nothing_to_undo nothing_to_refresh nothing_to_combine nothing_to_resolve "
        "base_not_run"),
    Row(_REFUSAL, "The key was used for something else", "key_reused"),
    Row(_REFUSAL, "The command or the edit cannot be carried out",
        "no_change no_match many_matches redacted_content doubtful_encoding stopped no_sandbox no_snapshot "
        "snapshot_damaged signing_failed holds_secret unreachable_remote"),
    Row(_REFUSAL, "Policy forbids it",
        "not_allowed denied ungrounded untrusted wrong_key own_proposal overlap needs_tls"),
    Row(_REFUSAL, "The input is past a limit", "too_large", 413),
    Row(_REFUSAL, "There were too many requests or file reads", "rate_limited", 429, retry=True),
    Row(_REFUSAL, "The target has changed, or cannot be acted on",
        "file_changed file_not_found destination_exists process_changed process_not_found permission_denied "
        "file_in_use conflict unreadable no_trash no_space already_blocked rule_not_found rule_changed unsupported "
        "changed"),
    Row(_REFUSAL, "Your own action, or another server's tool, cannot be used",
        "target_changed tool_changed function_failed check_failed upstream_error unknown_action"),
    Row(_REFUSAL, "Another process has yet to answer or to finish",
        "not_picked_up agent_busy workspace_busy schedule_busy", retry=True),
    Row(_REFUSAL, "The request has no valid access token", "unauthorized", 401),
    Row(_REFUSAL, "The token's role, or the request's Host or Origin, is wrong", "forbidden", 403),
    Row(_REFUSAL, "An audit found a fault, or nothing to do",
        "log_tampered projections_differ store_not_empty nothing_to_accept nothing_to_export nothing_to_sign"),
    Row(_REFUSAL, "A checkpoint or a receipt does not prove what was asked",
        "bad_proof wrong_signer history_differs unrelated_checkpoint"),
)
# fmt: on

_BY_CODE = {code: row for row in TABLE for code in row.codes.split()}


def row_for(code: str, kind: Kind) -> Row:
    """A code's row. A user's own function can raise a code that has none, and that gets the defaults of its kind."""
    return _BY_CODE.get(code, Row(kind, "", code))
