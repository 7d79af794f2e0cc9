"""Preparing `write_file` and `edit_file`."""

import os
import time
from dataclasses import replace
from typing import IO, Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ....engine.core.arguments import Arguments, Target, check_text
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_CONTENT_CHARACTERS, MAX_EDITED_BYTES
from ....engine.core.redaction import MARKER
from ....engine.core.wording import size
from ....engine.ports.tools import Context, Prepared
from ...changes.change_card import make_card
from ...changes.change_set import ChangeSet
from ...changes.encodings import detect, encoding_of
from ...changes.file_view import FileView
from ...changes.git.branches import branches_around
from ...changes.inheritance import new_entry
from ...changes.nodes import Edit, Node, same
from ...changes.snapshots.repository import SnapshotRepository, blob_digest
from ...changes.source import Advice, Changes
from ...config.settings import Settings
from ...system.files import nearest_existing
from ...system.users import is_root
from ..arguments import EncodingName, FollowedPath, path_target
from .text_file import TextFile

_Content = Annotated[str, AfterValidator(lambda text: check_text("text", text, MAX_CONTENT_CHARACTERS))]


def _not_a_folder(path: object) -> object:
    if isinstance(path, str) and path.endswith(("/", os.sep)):
        raise ValueError("should name a file, not a folder")
    return path


class _FileArgs(Arguments):
    path: Annotated[FollowedPath, BeforeValidator(_not_a_folder)] = Field(description="A file.")

    def targets(self) -> list[Target]:
        itself, existing = path_target(self.path), path_target(nearest_existing(self.path))
        # A new file is grounded by its nearest existing folder. A person who names the file counts as having named that
        # folder.
        return [replace(existing, spellings=(*existing.spellings, self.path, *itself.spellings))]

    def withheld(self) -> tuple[str, ...]:
        return tuple(name for name in type(self).model_fields if name not in ("path", "encoding"))


class WriteArgs(_FileArgs):
    content: _Content = Field(description="All of its new text.")
    encoding: EncodingName | None = Field(None, description="To change it.")


class EditArgs(_FileArgs):
    old: _Content = Field(description="Exact text that occurs once in it.")
    new: _Content = Field(description="The text to put in its place.")
    encoding: EncodingName | None = Field(None, description="If the guess is wrong.")


def prepare_write(settings: Settings, args: WriteArgs, context: Context) -> Prepared[ChangeSet]:
    view = FileView(context.earlier)
    before = _file_at(args.path, view, context)
    data = _read(args.path, before, view) if before and before.size <= MAX_EDITED_BYTES else b""
    codec = detect(data)
    text = data.decode(codec, "replace") if codec else ""
    old = TextFile(args.path, text, args.encoding or codec or "utf-8")
    refuse_added_marker(args.path, text.count(MARKER), args.content.count(MARKER))
    if (new := old.rewritten(args.content)) == data and args.content.count("\r\n") != old.text.count("\r\n"):
        message = f"That differs from {args.path} only in its line ends, and a file keeps those."
        raise Refusal("no_change", message, "To convert them, use a command such as sed or dos2unix.")
    return _prepared(args, "Overwrite a file" if before else "Write a new file", before, new, view, context, settings)


def prepare_edit(settings: Settings, args: EditArgs, context: Context) -> Prepared[ChangeSet]:
    view = FileView(context.earlier)
    if (before := _file_at(args.path, view, context)) is None:
        raise Refusal("file_not_found", f"There is no {args.path}.", "To make a new file, use write_file.")
    if not args.old:
        raise BadInput("bad_argument", "The text to replace is empty.", "Give text that occurs once in the file.")
    data = _read(args.path, before, view)
    edited = TextFile.to_edit(args.path, data, encoding_of(data, args.encoding)).edited(args.old, args.new)
    refuse_added_marker(args.path, args.old.count(MARKER), args.new.count(MARKER))
    return _prepared(args, "Edit a file", before, edited, view, context, settings)


def refuse_added_marker(path: str, before: int, after: int) -> None:
    if after > before:
        message = f"That would write {MARKER} into {path}, probably over a secret that was hidden from you."
        hint = "Use edit_file on just the text that should change, leaving the secret out."
        raise Refusal("redacted_content", message, hint)


def _file_at(path: str, view: FileView, context: Context) -> Node | None:
    context.policy.check_change(path)
    node = view.node(path)
    if node and node.kind != "file":
        raise Refusal("unsupported", f"{path} is a {node.kind}.", "Give the path of a regular file.")
    if node and not is_root() and not node.mode & 0o222:
        raise Refusal("permission_denied", f"{path} is read-only.", "Make it writable first.")
    return node


def _read(path: str, node: Node, view: FileView) -> bytes:
    if node.size > MAX_EDITED_BYTES:
        message = f"{path} is over {size(MAX_EDITED_BYTES)}."
        raise Refusal("too_large", message, "Change it with a command, such as sed.")
    file: IO[bytes]
    with view.open(path) as file:
        data = file.read(node.size + 1)
    if blob_digest(data) != node.content:
        raise Refusal("file_changed", f"{path} changed while it was being read.", "Try again.")
    return data


def _prepared(
    args: _FileArgs, title: str, before: Node | None, data: bytes, view: FileView, context: Context, settings: Settings
) -> Prepared[ChangeSet]:
    folders, folder = view.missing_folders(args.path)
    after = before or new_entry("file", folder)
    now = time.time_ns()
    after = after._replace(content=blob_digest(data), size=len(data), mtime_ns=now, is_fresh=True)
    if same(before, after):
        raise Refusal("no_change", f"{args.path} has those contents already.", "There is nothing to do.")
    edits, branches = (
        [*folders, Edit(args.path, before, after)],
        branches_around([args.path], view, view.planned_repositories),
    )
    with SnapshotRepository(settings.snapshots).writing() as batch:
        batch.add(data)
        changes = Changes(edits, batch, view, "", now, branches=branches, by_name={edit.path for edit in edits})
        advice = Advice("That edit", "Keep the rule that ignores it, or make that edit yourself.")
        preview, work, _ = make_card(changes, title, batch, context, settings, advice, is_by_name=True)
    return Prepared(args, preview.model_copy(update={"target": args.path}), work)
