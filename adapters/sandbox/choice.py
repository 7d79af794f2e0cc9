"""Choosing the sandbox."""

from ..config.settings import Settings
from .bubblewrap.sandbox import Bubblewrap
from .interface import Sandbox
from .unconfined import Unconfined


def best_sandbox(settings: Settings) -> Sandbox:
    """The sandbox to prepare a command for. Its `support` says whether it works here."""
    return sandbox_for(settings, confined=settings.sandbox != "off")


def sandbox_for(settings: Settings, *, confined: bool) -> Sandbox:
    """The sandbox that a card promised. A confined command fails if it cannot start, and never runs unconfined."""
    return Bubblewrap(settings) if confined else Unconfined(settings)
