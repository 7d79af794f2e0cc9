"""What `--theirs` would make of each file that a sync has put conflict markers in."""

from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ...changes.merging import merged_text
from ...changes.trees import DISK, read
from .conflicts import has_markers, still_marked
from .notes import BaseNote
from .work import CopyWork

VERSIONS = (BaseNote.UNMARKED, BaseNote.AS_MARKED)


class Unmarked:
    def __init__(self, work: CopyWork) -> None:
        self._work, self._base = work, work.base
        self._still_marked = {*still_marked(work)}
        # Each note maps a path to the source of its text: with the program's side chosen, and as the sync wrote it.
        self.notes: dict[str, dict[str, str]] = {name: work.base.note(name) or {} for name in VERSIONS}

    def settled(self, path: str, text: bytes | None) -> bytes | None:
        """A text that is about to be written, or else the copy's, less any markers of an earlier sync."""
        if path not in self._still_marked:
            return text
        if (text := self._without_markers(path, read(self._work.copy_tree, path) if text is None else text)) is None:
            message = (
                f"The conflict in {path} has been edited, moved or copied since the sync, so --theirs could lose work."
            )
            advice = "Take the markers out yourself, or have the agent do it"
            step = suggest(advice, "wrap", "--resume", "--workspace", self._work.workspace.id)
            raise Refusal("conflict", message, step)
        return text

    def before_marking(self, path: str, its_way: bytes, marked: bytes) -> None:
        own = self._without_markers(path, its_way) if path in self._still_marked else its_way
        self.forget(path)
        if own is not None:
            self.notes[BaseNote.UNMARKED][path] = self._work.workspace.keep_text(own)
            self.notes[BaseNote.AS_MARKED][path] = self._work.workspace.keep_text(marked)

    def forget(self, path: str) -> None:
        for sources in self.notes.values():
            self._base.release(sources.pop(path, ""))

    def _without_markers(self, path: str, now: bytes) -> bytes | None:
        own, marked = (self._base.kept_at(self.notes[name].get(path, "")) for name in VERSIONS)
        text = merged_text(read(DISK, marked), now, read(DISK, own)) if own and marked else None
        return None if text is None or has_markers(text) else text
