"""A wrapped agent's steps, as they are shown.

What it said is its own claim, and the changes are Sayso's measurements.
"""

import json

from pydantic import Field, computed_field

from ..core.card_lines import ChangeKind
from ..core.values import JsonObject
from ..core.wording import counted, one_line
from .base import Timestamp, View, is_absent

_TELLING = ("command", "cmd", "input", "file_path", "filePath", "path", "pattern", "description")


class PathChange(View):
    path: str
    kind: ChangeKind


class Measured(View):
    changes: list[PathChange] = Field(default_factory=list[PathChange])
    changes_git: bool = False
    overlaps: bool = False
    rewinds_to: int | None = Field(default=None, exclude_if=is_absent)


class StepCall(View):
    id: str
    tool: str
    arguments: JsonObject
    result: str | None  # There is none until the agent has sent it to the model.

    @property
    def in_full(self) -> str:
        values = {
            name: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
            for name, each in self.arguments.items()
        }
        return "\n".join(f"{name}: {text}" for name, text in values.items())

    @property
    def gist(self) -> str:
        """Its command, or else its path, or else all of its arguments, on one line."""
        given = self.arguments
        found = next((given[name] for name in _TELLING if given.get(name)), given or "")
        return one_line(found if isinstance(found, str) else json.dumps(found, ensure_ascii=False), 200)


class StepView(View):
    step: int
    time: Timestamp
    prompt: str
    text: str  # The model said this beside its calls.
    calls: list[StepCall]
    changes: list[PathChange]
    changes_git: bool
    tokens: int
    dollars: float | None  # There is no price for an unknown model, or for what a subscription covers.
    by_subagent: bool
    overlaps: bool  # Another step's tools, or a process that one left behind, may have made some of its changes.
    is_unparsed: bool
    is_cut_off: bool
    rewinds_to: int | None = Field(default=None, exclude_if=is_absent)

    @property
    def remarks(self) -> list[str]:
        said = {
            f"rewound to just before step {self.rewinds_to}": self.rewinds_to,
            "by a subagent": self.by_subagent,
            "its reply could not be read": self.is_unparsed,
            "its reply was cut off, so the agent may not have run it": self.is_cut_off and not self.rewinds_to,
            "the rewind did not finish": self.is_cut_off and self.rewinds_to,
            "changed git": self.changes_git,
            "overlaps other work, which may have made some of its changes": self.overlaps,
        }
        return [words for words, holds in said.items() if holds]


class StepLog(View):
    workspace: str
    folder: str
    program: str
    is_running: bool
    conversation: str | None
    steps: list[StepView]
    last_prompt: str
    closing_words: str
    can_rewind: bool  # The checkpoints last until the workspace next starts with no unapplied work.
    tokens: int  # These totals also count the replies that called no tool.
    dollars: float | None


class BlamedLine(View):
    line: int
    step: int | None
    text: str


class Blamed(View):
    workspace: str
    path: str
    lines: list[BlamedLine]


class NotRestored(View):
    path: str
    why: str


class Rewound(View):
    workspace: str
    step: int  # The rewind is this step. Rewinding to it takes the rewind back.
    to: int
    paths: list[str]
    not_restored: list[NotRestored]

    @computed_field
    @property
    def message(self) -> str:
        return f"Rewound {counted(len(self.paths), 'path')} to just before step {self.to}. That is step {self.step}."


def cost_in_words(tokens: int, dollars: float | None) -> str:
    return (counted(tokens, "token") if tokens else "no usage was reported") + (
        "" if dollars is None else f", ${dollars:,.2f}" if dollars >= 0.01 else f", ${dollars:.4f}"
    )
