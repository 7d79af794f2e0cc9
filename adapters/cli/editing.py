"""Gathering the changes for an edit, from `--set` or from the person's editor."""

import io
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from ...engine.api.operator import Operator
from ...engine.core import lossless
from ...engine.core.errors import BadInput, SaysoError
from ...engine.core.next_step import suggest
from ...engine.views.cards import CardView
from ..config import documents
from ..system.terminal import DEFAULT_EDITOR, editor_command
from .keys import at_terminal


def parse_assignments(assignments: Sequence[str], card: CardView) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        name = name.strip().replace("-", "_")
        if not equals:
            raise BadInput("bad_argument", f"--set {assignment} has no value.", "Write it as: --set NAME=VALUE")
        if isinstance(card.args.get(name), list):
            is_json = value.startswith(('["', "[]", '[ "')) and not os.path.lexists(value)
            changes.setdefault(name, []).extend(documents.parse_json(value, f"--set {name}") if is_json else [value])
        elif name in changes:
            raise BadInput("bad_argument", f"--set gives {name} twice.", "Give it once.")
        else:
            changes[name] = value
    return changes


def edit_in_editor(operator: Operator, card: CardView) -> list[CardView]:
    operator.check_editable(card.id)
    before = _as_yaml(card)
    descriptor, path = tempfile.mkstemp(prefix=f"sayso-{card.id}-", suffix=".yaml")
    with open(descriptor, "w", encoding="utf-8", newline="\n") as file:
        file.write(before)
    keep = False
    try:
        run_editor(path)
        keep = True
        after = documents.read_path(path)
        if after == before:
            keep = False
            message = f"Nothing was changed, so card {card.id} stays as it is."
            raise BadInput("unchanged", message, "Edit and save to replace it.")
        made = operator.edit(card.id, _changes(after, path, card))
        keep = False
    except SaysoError as error:
        raise (_saying_kept(error, path) if keep else error) from None
    finally:
        if not keep and os.path.exists(path):
            os.unlink(path)
    return made


def _saying_kept(error: SaysoError, path: str) -> SaysoError:
    step, kept = error.next_step, f"Your text is kept in {path}"
    # A command follows its advice directly, so nothing may come between the two.
    advice = f"{kept}. {step.advice}" if step.operation else f"{step.advice} {kept}"
    return type(error)(error.code, error.message, replace(step, advice=advice))


def _fields_of(card: CardView) -> dict[str, Any]:
    return {**card.args, "reason": card.reason}


def _as_yaml(card: CardView) -> str:
    from ruamel.yaml import YAML

    writer: Any = YAML(typ="safe", pure=True)
    writer.default_flow_style, writer.width = False, 1_000_000
    text = io.StringIO()
    text.write(f"# Card {card.id} ({card.action}). Saving a change makes a new card for you to decide.\n")
    for fields in (card.args, {"reason": card.reason}):
        writer.dump(json.loads(lossless.dumps(fields)), text)
    return text.getvalue()


def _changes(text: str, path: str, card: CardView) -> dict[str, Any]:
    fields = documents.parse_yaml(text, path)
    if not isinstance(fields, dict):
        raise documents.malformed(path, "it should hold lines of NAME: VALUE")
    changes = {str(name): value for name, value in cast("dict[Any, Any]", fields).items()}
    # A deleted line is an error, because it could mean either "keep the old value" or "remove it".
    if missing := card.args.keys() - changes.keys():
        raise documents.malformed(path, f"{', '.join(sorted(missing))} is missing")
    # Parsing turns every scalar into text, so whatever is still as it was written out is given its old value back.
    return {"reason": ""} | _keeping_untouched(changes, documents.parse_yaml(_as_yaml(card), path), _fields_of(card))


def _keeping_untouched(edited: Any, written: Any, original: Any) -> Any:
    if edited == written:
        return original
    if all(isinstance(each, dict) for each in (edited, written, original)):
        return {
            name: _keeping_untouched(value, written[name], original[name]) if name in original else value
            for name, value in edited.items()
        }
    if all(isinstance(each, list) for each in (edited, written, original)):
        # An item that was only moved is found wherever it was. A changed one is compared with the one in its place.
        places = [written.index(item) if item in written else index for index, item in enumerate(edited)]
        return [
            _keeping_untouched(item, written[place], original[place]) if place < len(original) else item
            for item, place in zip(edited, places, strict=True)
        ]
    return edited


def run_editor(path: str) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    hint = suggest("Set EDITOR to your editor, or use", "edit", "CARD", "--set", "NAME=VALUE")
    if not editor and not at_terminal():
        raise BadInput("no_editor", "There is no terminal, and EDITOR is not set.", hint)
    editor = editor or DEFAULT_EDITOR
    try:
        # If Sayso's standard output is being captured, the editor draws its screen on standard error.
        subprocess.run(editor_command(editor, path), check=True, stdout=None if os.isatty(1) else 2)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise BadInput("no_editor", f"The editor {editor!r} failed, so the card stays as it is.", hint) from error
