"""An action that adds a line to a file. Unlike a move, it would show if it ran twice."""

from pathlib import Path

from sayso.adapters.app.catalogue import build_catalogue
from sayso.adapters.app.wiring import built_in_effects
from sayso.adapters.config.settings import load_settings
from sayso.engine.core.arguments import Arguments
from sayso.engine.core.card_contents import Outcome, Preview
from sayso.engine.ports.tools import Action, Catalogue, Prepared


class TallyArgs(Arguments):
    line: str = "ran"
    confirm: str | None = None


def _file():
    return Path.home() / "witness"


def lines():
    return _file().read_text().splitlines() if _file().exists() else []


def _prepare(args, context):
    preview = Preview(
        title="Tally",
        target=args.line,
        impact="one line",
        undoable=False,
        undo="cannot be undone",
        confirm=args.confirm,
    )
    return Prepared(args, preview, {"line": args.line})


class _Probe:
    def measure(self, work, context):
        return {"lines": len(lines())}

    revalidate = measure

    def observe(self, work, context):
        return ()


def tally(work, context):
    with _file().open("a") as file:
        file.write(work["line"] + "\n")
    return "done", Outcome(code="done", message="Added a line.")


def catalogue():
    settings = load_settings()
    built_in = build_catalogue(lambda: settings)
    return Catalogue(built_in.reads, {**built_in.actions, "tally": Action("tally", "", TallyArgs, _prepare, _Probe())})


def effects():
    return built_in_effects(load_settings()) | {"tally": tally}
