"""The options of `wrap` that a person can save for a folder."""

from typing import Self

from .values import Frozen


class WrapOptions(Frozen):
    folders: tuple[str, ...] = ()  # These are copied beside the folder itself.
    read: tuple[str, ...] = ()
    env: tuple[str, ...] = ()  # Each is `NAME` or `NAME=VALUE`.
    hosts: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()
    published: tuple[int, ...] = ()
    budget: float | None = None
    check: str | None = None  # An empty command stands for no check.

    def with_more(self, more: "WrapOptions") -> Self:
        # Of two equal entries the later is kept, so that a variable's last value is the one that counts.
        lists = {name: (*own, *getattr(more, name)) for name, own in self if name not in ("budget", "check")}
        joined = {name: (*reversed(dict.fromkeys(reversed(each))),) for name, each in lists.items()}
        single = {"budget": more.budget or self.budget, "check": self.check if more.check is None else more.check}
        return self.model_copy(update=joined | single)

    def __str__(self) -> str:
        flags = {"folders": "--folder", "hosts": "--host", "ports": "--port", "published": "--publish"}
        lists = dict(self) | {
            "budget": [f"{self.budget:g}"] if self.budget else [],
            "check": [repr(self.check)] if self.check else [],
        }
        return " ".join(f"{flags.get(name, f'--{name}')} {each}" for name, values in lists.items() for each in values)
