"""Running approved cards.

`executor` checks a card's target, claims the card in a durable event, calls its effect and records the outcome. The
claim comes first, so a card acts at most once even if the process dies. `expiry` later records such a card as unknown,
and records expired cards too. If only another process can run a card, `requests` asks it through the log, and that
process's `worker` answers.
"""
