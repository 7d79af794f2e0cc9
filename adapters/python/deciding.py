"""Seeing, deciding and running cards: as the OS user in `Sayso`, and for someone else in `Reviewer`."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Literal

from ...engine.api.operator import Operator
from ..config.filters import queue_filter
from .asynchrony import async_form
from .cards import Card, cards_or_error
from .errors import explaining_os_errors, with_python_hints
from .values import comment_list, path_list


class CardMethods:
    _operator: Operator

    @explaining_os_errors()
    def card(self, card: str) -> Card:
        return Card(self._operator.card_with_evidence(card))

    @explaining_os_errors()
    def cards(self, plan_or_card: str) -> list[Card]:
        """A plan's cards, in running order."""
        return [Card(card) for card in self._operator.cards(plan_or_card)]

    @explaining_os_errors()
    def queue(
        self, *, action: str | None = None, status: str | None = None, proposed_by: str | None = None
    ) -> list[Card]:
        return [Card(card) for card in self._operator.queue(None, queue_filter(action, status, proposed_by))]

    @explaining_os_errors()
    def attention(self) -> list[Card]:
        """The cards whose outcome is unknown, and those that were refused."""
        return [Card(card) for card in self._operator.attention()]

    @with_python_hints
    def approve(self, card: str, *, note: str = "", confirm: str | None = None, refresh: bool = False) -> Card:
        """With `refresh`, prepare the card again, and approve the new one. This raises `changed` if that differs."""
        if refresh:
            return cards_or_error(self._operator.approve_refreshed(card, note=note, confirm=confirm))[0]
        return Card(self._operator.approve(card, note=note, confirm=confirm))

    @with_python_hints
    def reject(
        self, card: str, *, reason: str = "", comments: Iterable[tuple[str | os.PathLike[str], int, str]] = ()
    ) -> Card:
        """Each comment is a path, a line and a text, for a wrapped agent."""
        return Card(self._operator.reject(card, reason=reason, comments=comment_list(comments))[0])

    @with_python_hints
    def resolve(self, card: str, status: Literal["done", "failed"], *, note: str) -> Card:
        """Record what happened to a card whose outcome is unknown."""
        return Card(self._operator.resolve(card, status, note))

    @with_python_hints
    def edit(self, card: str, /, **changes: Any) -> Card:
        return Card(self._operator.edit(card, changes)[0])

    @with_python_hints
    def refresh(self, card: str) -> Card:
        """Refresh one card. For a whole plan, use `refresh_plan`."""
        return Card(self._operator.refresh(card)[0])

    @with_python_hints
    def refresh_plan(self, plan: str) -> list[Card]:
        """Refresh a plan's expired and refused cards. If one cannot be, this raises once all have been tried."""
        return cards_or_error(self._operator.refresh_plan(plan))

    @with_python_hints
    def combine(
        self,
        plan: str,
        *,
        exclude: Iterable[str | os.PathLike[str]] = (),
        include: Iterable[str | os.PathLike[str]] = (),
        exclude_hunk: Iterable[str] = (),
        branch: str | None = None,
        message: str = "",
    ) -> Card:
        """Fold a plan's waiting edits and rehearsed commands into one undecided card of their net change."""
        return Card(
            self._operator.combine(
                plan,
                path_list(exclude),
                path_list(include),
                exclude_hunk=path_list(exclude_hunk),
                branch=branch,
                message=message,
            )[0]
        )

    @with_python_hints
    def undo(
        self,
        card: str,
        *,
        reason: str = "",
        paths: Iterable[str | os.PathLike[str]] = (),
        exclude: Iterable[str | os.PathLike[str]] = (),
    ) -> Card:
        """Propose taking a card back, or only what it did to some paths, or all but some."""
        return Card(self._operator.undo(card, reason, path_list(paths), path_list(exclude)))

    @with_python_hints
    def undo_plan(self, plan: str, *, reason: str = "") -> list[Card]:
        """Propose taking back all that a plan did. If some of it cannot be, this raises once the rest is proposed."""
        return cards_or_error(self._operator.undo_plan(plan, reason))

    @with_python_hints
    def run(self, plan_or_card: str, *, keep_going: bool = False) -> list[Card]:
        """Run what is approved, up to the first card that does not end done. Where `sayso run` exits 1 or 3, raise."""
        return cards_or_error(self._operator.run(plan_or_card, keep_going=keep_going))

    card_async = async_form(card)
    cards_async = async_form(cards)
    queue_async = async_form(queue)
    attention_async = async_form(attention)
    approve_async = async_form(approve)
    reject_async = async_form(reject)
    resolve_async = async_form(resolve)
    edit_async = async_form(edit)
    refresh_async = async_form(refresh)
    refresh_plan_async = async_form(refresh_plan)
    combine_async = async_form(combine)
    undo_async = async_form(undo)
    undo_plan_async = async_form(undo_plan)
    run_async = async_form(run)


class Reviewer(CardMethods):
    """Acts for whoever holds a reviewer's token. The token is checked at each call, so revoking it ends this too."""

    def __init__(self, acting: Callable[[], Operator]) -> None:
        self._acting = acting

    @property
    def _operator(self) -> Operator:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._acting()
