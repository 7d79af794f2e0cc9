"""When to try a failed delivery again."""

from ...engine.core.token import SECOND

_LONGEST_WAIT_SECONDS = 300


def backoff(failures: int) -> int:
    return min(2 ** min(failures - 1, 20), _LONGEST_WAIT_SECONDS) * SECOND


def is_due(retry_at: int | None, now: int) -> bool:
    # If the retry is further off than any wait that we set, the clock must have gone back, so retry now.
    return retry_at is None or not now < retry_at <= now + _LONGEST_WAIT_SECONDS * SECOND
