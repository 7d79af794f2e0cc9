"""A card's single-use token, which expires by whichever of two clocks runs out first."""

from typing import NamedTuple, Protocol

from .limits import MAX_TOKEN_SECONDS
from .values import Frozen

SECOND = 1_000_000
# A time service can step the clock back a little. A larger step counts as the clock being set back, and expires the
# token.
_CLOCK_SLACK = 2 * SECOND


class Moment(NamedTuple):
    """A point in time in microseconds, by the wall clock and by the time since boot, which nobody can set."""

    wall: int
    boot: str
    uptime: int
    # On a shared store, `wall` is the database's clock, and a token from another host is judged by that clock alone.
    is_shared: bool = False


class Token(Frozen):
    issued_at: int
    expires_at: int
    boot: str
    expires_at_uptime: int

    @classmethod
    def issue(cls, now: Moment, seconds: float) -> "Token":
        life = int(min(seconds, MAX_TOKEN_SECONDS) * SECOND)
        return cls(issued_at=now.wall, expires_at=now.wall + life, boot=now.boot, expires_at_uptime=now.uptime + life)

    def seconds_left(self, now: Moment) -> float:
        return seconds_left(self, now)

    def is_dead(self, now: Moment) -> bool:
        return self.seconds_left(now) == 0


class Deadlines(Protocol):
    """A token, or its row in a projection."""

    @property
    def issued_at(self) -> int: ...
    @property
    def expires_at(self) -> int: ...
    @property
    def boot(self) -> str: ...
    @property
    def expires_at_uptime(self) -> int: ...


def seconds_left(token: Deadlines, now: Moment) -> float:
    """The time left by the stricter clock.

    After a reboot or a step back the elapsed time is unknown, so none is left.
    """
    if (now.boot != token.boot and not now.is_shared) or now.wall < token.issued_at - _CLOCK_SLACK:
        return 0
    left = token.expires_at - now.wall
    if now.boot == token.boot:
        left = min(left, token.expires_at_uptime - now.uptime)
    return left / SECOND if left > 0 else 0
