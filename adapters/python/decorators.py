"""`@action` and `@read`. They leave the function as it is, and attach its definition."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

from ..tools.functions.defining import MARK, Definition, Grounds, Hook, define_action, define_read

F = TypeVar("F", bound=Callable[..., Any])


class Decorators:
    def _defined(self, definition: Definition) -> None:
        pass

    def _mark(self, function: F, definition: Definition) -> F:
        self._defined(definition)
        # A bound method cannot take an attribute. It needs none, because only a module's top-level functions are
        # searched for it.
        if not hasattr(function, "__self__"):
            setattr(function, MARK, definition)
        return function

    @overload
    def action(self, function: F, /) -> F: ...
    @overload
    def action(
        self,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        preview: Hook | None = None,
        fingerprint: Hook | None = None,
        undo: Hook | None = None,
        confirm: str | None = None,
        targets: Sequence[str] = (),
        risks: Sequence[str] = (),
    ) -> Callable[[F], F]: ...
    def action(
        self,
        function: Hook | None = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        preview: Hook | None = None,
        fingerprint: Hook | None = None,
        undo: Hook | None = None,
        confirm: str | None = None,
        targets: Sequence[str] = (),
        risks: Sequence[str] = (),
    ) -> Any:
        """Make a function an action, which Sayso calls only for an approved card, and at most once."""

        def decorate(function: F) -> F:
            hooks = preview, fingerprint, undo
            return self._mark(function, define_action(function, name, title, *hooks, confirm, targets, risks))

        return decorate(function) if function else decorate

    @overload
    def read(self, function: F, /) -> F: ...
    @overload
    def read(
        self, /, *, name: str | None = None, targets: Callable[[Any], Grounds] | None = None
    ) -> Callable[[F], F]: ...
    def read(
        self,
        function: Hook | None = None,
        /,
        *,
        name: str | None = None,
        targets: Callable[[Any], Grounds] | None = None,
    ) -> Any:
        """Make a function a read, which runs with no approval. `targets` says what its result grounds."""
        if isinstance(function, str):
            raise TypeError(f"read is a decorator. To call a read, use: look({function!r}, ...)")

        def decorate(function: F) -> F:
            return self._mark(function, define_read(function, name, targets))

        return decorate(function) if function else decorate


action, read = Decorators().action, Decorators().read
