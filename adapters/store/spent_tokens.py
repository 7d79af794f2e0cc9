"""This host's own record of the cards that it has run. Someone who can write to a shared store cannot undo it."""

import os
from contextlib import suppress

from ...engine.core.token import SECOND, Token
from ...engine.ports.host import Clock
from ..system.syncing import sync_folder


class SpentTokens:
    def __init__(self, home: str, clock: Clock) -> None:
        self._folder = os.path.join(home, "spent")
        self._clock = clock
        self._next_sweep = 0

    def spend(self, card: str, token: Token) -> bool:
        if not os.path.isdir(self._folder):
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            sync_folder(os.path.dirname(self._folder))
        self._forget_the_dead()
        try:
            name = f"{card}.{token.expires_at_uptime}.{token.boot}"
            os.close(os.open(os.path.join(self._folder, name), os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        sync_folder(self._folder)
        # A token that is old enough to have been swept from the record counts as spent, because it may have been.
        return self._clock().uptime < token.expires_at_uptime + 3_600 * SECOND

    def _forget_the_dead(self) -> None:
        """Delete the records of long-expired tokens.

        This goes by uptime, which neither the database nor a user can set.
        """
        if (now := self._clock()).uptime < self._next_sweep:
            return
        self._next_sweep = now.uptime + 600 * SECOND
        for name in os.listdir(self._folder):
            with suppress(ValueError, FileNotFoundError):
                _, deadline, boot = name.split(".", 2)
                if boot != now.boot or int(deadline) + 3_600 * SECOND < now.uptime:
                    os.unlink(os.path.join(self._folder, name))
