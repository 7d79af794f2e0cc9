"""A command that runs for real once it is approved: its card, its checks, and finding what it changed."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from ....engine.core.card_contents import Item, Preview, Subject
from ....engine.core.errors import Refusal, file_changed
from ....engine.core.values import Figures, Frozen, JsonObject
from ....engine.core.wording import counted, size, some
from ....engine.ports.tools import Context
from ...changes.file_view import View
from ...changes.listing import tally
from ...changes.nodes import Edit
from ...changes.probe import check_results
from ...changes.snapshots.repository import Shadow
from ...changes.snapshots.saving import AFTER, BEFORE
from ...changes.snapshots.whole_folder import edits_between, measure, snapshot, too_large
from ...changes.undo import OBSERVED
from ...config.settings import Settings
from ...sandbox.bubblewrap.support import sandbox_support
from ...sandbox.folder_scan import scout
from ...system.files import identity_of
from ...system.trash import TrashCan, no_trash, trash_for
from ...system.volumes import mount_points, volume_figures
from .confinement import check_stays_inside
from .verdict import Verdict, check_not_denied

_BEYOND_UNDO = {"network": "what it sends or does over the network", "spend": "what it deploys, publishes or pays for"}


class Run(Frozen):
    card: str
    command: str
    cwd: str
    root: str  # the allowed folder that the snapshots cover
    identities: dict[str, str]  # of those two folders, where they exist already
    network: bool
    confined: bool
    credentials: tuple[str, ...]  # names of variables
    can: TrashCan
    expects: tuple[str, ...]  # cards whose results it was proposed on top of


def prepare_run(
    command: str, cwd: str, network: bool, why: str, verdict: Verdict, context: Context, settings: Settings
) -> tuple[Preview, JsonObject]:
    root, confined = context.policy.folder_of(cwd), sandbox_support(settings).confines
    if not confined:
        check_stays_inside(verdict.script, context.policy)
    files, total = measure(root, context)
    if total > settings.snapshot_max_bytes:
        raise too_large(root, settings.snapshot_max_bytes)
    view = View(context.earlier)
    work = Run(
        card=context.card,
        command=command,
        cwd=cwd,
        root=root,
        identities={folder: identity_of(folder) for folder in (root, cwd) if folder not in view.planned},
        network=network,
        confined=confined,
        credentials=tuple(name for name in settings.command_credentials if name in os.environ),
        can=trash_for(os.path.join(root, "item"), mount_points(), settings.trash),
        expects=view.cards_under(root),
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
        steps=(f"Not rehearsed: {why}",),
        figures={"snapshot_files": files, "snapshot_bytes": total},
        risks=risks,
        warnings=(*_warnings(work, verdict, context), *(f"An undo cannot take back {words}" for words in beyond)),
        subjects=tuple(Subject(name=folder, identity=identity) for folder, identity in work.identities.items()),
        unforeseen=True,
        builds_on=work.expects,
    )
    return preview, work.model_dump(mode="json")


def _warnings(work: Run, verdict: Verdict, context: Context) -> Iterator[str]:
    if not work.confined:
        yield "Unconfined: with no sandbox it can do all that you can, on the network too. Only its text was checked"
    elif work.network:
        yield "It can reach the network, this machine's own services included"
    elif "network" in verdict.risks:
        yield f"It will have no network. To give it one: sayso edit {work.card} --set network=true"
    yield from (f"By its text, {reason}" for reason in dict.fromkeys(verdict.risks.values()))
    if work.credentials:
        yield f"It is given these credentials: {', '.join(work.credentials)}"
    if verdict.script.unclear:
        yield f"The denylist could not judge all of its text: {some(verdict.script.unclear, most=3)}"
    if hidden := sorted(scout(work.root, context).hidden):
        seen = "Hidden from it, in folders that it cannot move" if work.confined else "Not hidden, and in no snapshot"
        yield f"{seen}: {some(hidden, most=5)}"


def check_ground(run: Run, context: Context) -> None:
    """Its folders, and the results that it builds on."""
    for folder in (run.root, run.cwd):
        if not View().is_folder(folder) or run.identities.get(folder) not in (None, identity_of(folder)):
            raise file_changed(f"The folder {folder} is no longer the one on the card.")
    check_results(run.expects, context)


@dataclass(frozen=True)
class RunProbe:
    settings: Callable[[], Settings]

    def revalidate(self, work: JsonObject, context: Context) -> Figures:
        run, settings = Run.model_validate(work), self.settings()
        context.policy.check_read(run.root)
        context.policy.check_read(run.cwd)
        verdict = check_not_denied(run.command, run.cwd, settings)
        if not run.confined:
            check_stays_inside(verdict.script, context.policy)
        elif not (support := sandbox_support(settings)).confines:
            raise Refusal("no_sandbox", f"The card says that it runs in a sandbox, but {support.detail}.", "")
        if withdrawn := sorted({*run.credentials} - {*settings.command_credentials}):
            raise Refusal("denied", f"Your settings no longer pass on {some(withdrawn)}.", "")
        check_ground(run, context)
        if not run.can.is_usable():
            raise no_trash(run.root)
        return self.measure(work, context)

    def measure(self, work: JsonObject, context: Context) -> Figures:
        root = Run.model_validate(work).root
        files, total = measure(root, context)
        return {"files": files, "size_bytes": total, **volume_figures(root)}

    def observe(self, work: JsonObject, context: Context) -> Sequence[Item]:
        run = Run.model_validate(work)
        return [observed_item(run, observed_edits(run, context, self.settings()))]


def observed_edits(run: Run, context: Context, settings: Settings) -> list[Edit]:
    shadow = Shadow(settings.snapshots)
    if not (before := shadow.commit_at(BEFORE, run.card)):
        return []  # with no snapshot, it never started
    after = snapshot(shadow, (AFTER, run.card), run.root, context, settings.snapshot_max_bytes, whole=False)
    return edits_between(shadow, run.root, shadow.tree_of(before), after)


def observed_item(run: Run, edits: list[Edit]) -> Item:
    message = f"Since the snapshot: {tally(edits)}. To see it: sayso diff {run.card}" if edits else "Nothing changed"
    private = {OBSERVED: TypeAdapter(list[Edit]).dump_python(edits, mode="json")} if edits else {}
    return Item(path=run.root, status="done" if edits else "not_done", message=message, private=private)
