"""Taking back all that a plan did."""

from ..core.arguments import Request
from ..core.errors import Failure, Refusal, SaysoError
from ..core.next_step import suggest
from ..log.card_views import standing, view_cards
from ..log.unit_of_work import UnitOfWork
from ..propose.proposals import Proposal
from ..run.expiry import caught_up
from ..views.cards import Attempted, CardView
from . import review
from .combining import combine

# A card that is refused an undo for one of these reasons does not stop the rest of its plan from being undone.
_LEAVES_NOTHING = ("nothing_to_undo", "not_undoable")


def undo_plan(unit: UnitOfWork, prefix: str, reason: str) -> Attempted:
    """Propose taking back all that a plan did: as one card if it all was change sets, or else newest first."""
    with caught_up(unit, unit.read) as log:
        acted = standing(view_cards(log, plan := log.plan_id(prefix)))
    is_all_files = all(card.stacks or card.unforeseen for card in acted)
    made, problems = list[CardView](), dict[str, SaysoError]()
    for card in acted:
        try:
            request, into = Request("undo", {"card": card.id, "reason": reason}), made[0].plan if made else None
            [undo] = Proposal(unit).propose([request], plan=into, title=f"Undo plan {plan}")
            made += [undo] if isinstance(undo, CardView) else []
        except Failure:
            raise
        except SaysoError as error:
            if error.code != "nothing_to_undo":
                problems[card.id] = error.within(f"Card {card.id}")
            if error.code not in _LEAVES_NOTHING:
                return _stopped(unit, plan, made, problems, is_all_files=is_all_files)
    if not made and not problems:
        raise Refusal("nothing_to_undo", f"Plan {plan} has done nothing to take back.", suggest("See", "show", plan))
    if is_all_files and len(made) > 1:
        made = combine(unit, made[0].plan, {})
    return Attempted.of(made, problems=problems)


def _stopped(
    unit: UnitOfWork, plan: str, made: list[CardView], problems: dict[str, SaysoError], *, is_all_files: bool
) -> Attempted:
    """The answer when one card cannot be undone as things stand. Earlier cards are not tried, as order matters."""
    card, error = problems.popitem()
    if is_all_files or not made:
        for undo in reversed(made):
            review.reject(unit, undo.id, f"Plan {plan} cannot be undone whole.")
        raise error
    step = suggest("It may need these undos to have run. Run them, and then", "undo", plan)
    return Attempted.of(made, problems={card: Refusal(error.code, error.message, step), **problems})
