"""A command that runs for real once it is approved: its card, and the checks before it runs."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ....engine.core.card_contents import Preview, Subject
from ....engine.core.card_lines import Note, naming
from ....engine.core.errors import Refusal, file_changed
from ....engine.core.next_step import suggest
from ....engine.core.values import Figures
from ....engine.core.wording import counted, size, some
from ....engine.core.work import Work
from ....engine.ports.tools import Context, Probe
from ...changes.file_view import FileView
from ...changes.probe import check_results
from ...changes.snapshots.whole_folder import measure, too_large
from ...config.settings import Settings
from ...sandbox.choice import best_sandbox
from ...sandbox.folder_scan import scan_folder
from ...system.files import identity_of
from ...system.shell import SHELL
from ...system.trash import TrashCan, no_trash, trash_for
from ...system.volumes import mount_points, volume_figures
from .confinement import check_stays_inside
from .verdict import Verdict, check_not_denied

_BEYOND_UNDO = {"network": "what it sends or does over the network", "spend": "what it deploys, publishes or pays for"}


class CommandRun(Work):
    kind = "command_run"

    card: str
    command: str
    cwd: str
    root: str  # This is the allowed folder that the snapshots cover.
    # These identify `root` and `cwd`, unless an earlier card of the plan has yet to create them.
    identities: dict[str, str]
    network: bool
    confined: bool
    credentials: tuple[str, ...]  # These are the names of the environment variables to pass on, and not their values.
    can: TrashCan
    # The command was proposed on top of these cards, whose results must be unchanged when it runs.
    expects: tuple[str, ...]
    exposed: tuple[str, ...] = ()  # The card said that the command can use these files.

    def essence(self) -> object:
        return self.model_dump(exclude={"card", "expects"})

    def limited(self, context: Context) -> Context:
        """The context without any file that was exposed only after the card was prepared."""
        return context._replace(policy=context.policy.exposing(sorted({*context.policy.exposed} & {*self.exposed})))


def prepare_run(
    command: str, cwd: str, network: bool, why: str, verdict: Verdict, context: Context, settings: Settings
) -> tuple[Preview, CommandRun]:
    root, confined = context.policy.folder_of(cwd), best_sandbox(settings).support().confines
    if not confined:
        check_stays_inside(verdict.script, context.policy)
    files, total = measure(root, context)
    if total > settings.snapshot_max_bytes:
        raise too_large(root, settings.snapshot_max_bytes)
    view = FileView(context.earlier)
    work = CommandRun(
        card=context.card,
        command=command,
        cwd=cwd,
        root=root,
        identities={folder: identity_of(folder) for folder in (root, cwd) if folder not in view.planned},
        network=network,
        confined=confined,
        credentials=tuple(name for name in settings.command_credentials if name in os.environ),
        can=trash_for(os.path.join(root, "item"), mount_points(), settings.trash, settings.keep),
        expects=view.cards_under(root),
        exposed=tuple(context.policy.exposed_in(root)),
    )
    risks = tuple(dict.fromkeys([*verdict.risks, *["network"] * network, *["unconfined"] * (not confined)]))
    beyond = [words for risk, words in _BEYOND_UNDO.items() if risk in risks]
    beyond += [] if confined else ["anything that it does outside that folder, or to a denylisted file"]
    preview = Preview(
        title="Run a command, not rehearsed" + ("" if confined else " and unconfined"),
        target="",
        impact=f"unknown until it has run; first, a snapshot of {root}: {counted(files, 'file')}, {size(total)}",
        undoable=True,
        undo=f"its changes in that folder can be undone for {settings.snapshot_days:g} days",
        steps=(f"Not rehearsed: {why}", *(["Run by cmd.exe"] if SHELL == "cmd" else [])),
        figures={"snapshot_files": files, "snapshot_bytes": total},
        risks=risks,
        subjects=tuple(Subject(name=folder, identity=identity) for folder, identity in work.identities.items()),
        unforeseen=True,
        builds_on=view.topmost(work.expects),
    )
    cautions = [*_cautions(work, verdict, context), *(Note(text=f"An undo cannot take back {each}") for each in beyond)]
    return preview.showing(cautions=cautions), work


def _cautions(work: CommandRun, verdict: Verdict, context: Context) -> Iterator[Note]:
    if not work.confined:
        yield Note(
            text="Unconfined: with no sandbox it can do all that you can, on the network too. Only its text was checked"
        )
    elif work.network:
        yield Note(text="It can reach the network, this machine's own services included")
    elif "network" in verdict.risks:
        step = suggest("To give it one", "edit", work.card, "--set", "network=true")
        yield Note(text="It will have no network", next_step=step)
    texts = [f"By its text, {reason}" for reason in dict.fromkeys(verdict.risks.values())]
    texts += [f"It is given these credentials: {', '.join(work.credentials)}"] if work.credentials else []
    yield from (Note(text=text) for text in (*texts, *exposure_note(work.root, context), *unclear_note(verdict)))
    seen = (
        "Hidden from the command, which cannot move their folders"
        if work.confined
        else "Not hidden, and in no snapshot"
    )
    yield from naming(seen, sorted(scan_folder(work.root, context).hidden))


def exposure_note(root: str, context: Context) -> Iterator[str]:
    if exposed := context.policy.exposed_in(root):
        yield f"The command has access to these secret files, which you exposed: {some(exposed)}."


def unclear_note(verdict: Verdict) -> Iterator[str]:
    if verdict.script.unclear:
        yield f"The denylist could not judge all of its text: {some(verdict.script.unclear, most=3)}"


def check_starting_state(work: CommandRun, context: Context) -> None:
    """Refuse unless the command's folders, and the files written by the cards that it builds on, are unchanged."""
    for folder in (work.root, work.cwd):
        if not FileView().is_folder(folder) or work.identities.get(folder) not in (None, identity_of(folder)):
            raise file_changed(f"The folder {folder} is no longer the one on the card.")
    check_results(work.expects, context)


@dataclass(frozen=True)
class RunProbe(Probe[CommandRun]):
    settings: Settings

    def revalidate(self, work: CommandRun, context: Context) -> Figures:
        settings, context = self.settings, work.limited(context)
        context.policy.check_read(work.root)
        context.policy.check_read(work.cwd)
        verdict = check_not_denied(work.command, work.cwd, settings)
        if not work.confined:
            check_stays_inside(verdict.script, context.policy)
        elif not (support := best_sandbox(settings).support()).confines:
            raise Refusal("no_sandbox", f"The card says that it runs in a sandbox, but {support.detail}.", "")
        if withdrawn := sorted({*work.credentials} - {*settings.command_credentials}):
            raise Refusal("denied", f"Your settings no longer pass on {some(withdrawn)}.", "")
        check_starting_state(work, context)
        if not work.can.is_usable():
            raise no_trash(work.root)
        return self.measure(work, context)

    def paths(self, work: CommandRun) -> Collection[str]:
        return [work.root]

    def measure(self, work: CommandRun, context: Context) -> Figures:
        root = work.root
        files, total = measure(root, context)
        return {"files": files, "size_bytes": total, **volume_figures(root)}
