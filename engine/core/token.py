"""A card's single-use token, and the two clocks that kill it."""

from typing import NamedTuple

from .limits import MAX_TOKEN_SECONDS
from .values import Frozen

SECOND = 1_000_000
# Time services step a clock by a little. Anything more is treated as the clock being set back.
_CLOCK_SLACK = 2 * SECOND


class Moment(NamedTuple):
    """Now, in microseconds: by the wall clock, and by a clock that nobody can set."""

    wall: int
    boot: str
    uptime: int
    is_shared: bool = False  # `wall` is a database's, and the token may be another host's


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
        """The stricter clock wins. After a reboot or a step back, elapsed time is unknown, so none is left."""
        if (now.boot != self.boot and not now.is_shared) or now.wall < self.issued_at - _CLOCK_SLACK:
            return 0
        by_uptime = [self.expires_at_uptime - now.uptime] if now.boot == self.boot else []
        return max(0, min([self.expires_at - now.wall, *by_uptime])) / SECOND

    def is_dead(self, now: Moment) -> bool:
        return self.seconds_left(now) == 0
