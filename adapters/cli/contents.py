"""Every command, with its line in the help. Listing them here lets the help and completion load none of them."""

from typing import NamedTuple


class Listed(NamedTuple):
    module: str
    help: str


PANELS = {
    "Set up": {
        "demo": Listed("demo", "Take a tour in a scratch folder. Touches nothing of yours."),
        "doctor": Listed("setup", "Check the settings, the store, the sandbox and the Trash."),
        "allow": Listed("setup", "Choose the folders that Sayso may work in, and the hosts that workspaces may reach."),
        "expose": Listed("setup", "Let commands and agents use one file that is denied for its name."),
    },
    "Wrap an agent": {
        "wrap": Listed("wrap", "Run an agent in a private copy of a folder, and review its net change as one card."),
        "workspace": Listed(
            "workspaces", "Look into wrap's private copies: their steps, their changes and their cards."
        ),
    },
    "Work with a model": {
        "agent": Listed("agent", "Give a model one goal. It reads and proposes; you decide."),
        "chat": Listed("agent", "Talk with a model, and review its cards as they come."),
        "conversations": Listed("agent", "List conversations, or replay one from the log. No model is called."),
        "eval": Listed("evaluate", "Measure how faithfully a model calls tools, on scratch files. Runs no card."),
    },
    "Read and propose": {
        "read": Listed("tools", "Look at files and processes. Changes nothing."),
        "plan": Listed("tools", "Propose a change as a card, or a whole plan from a file. Changes nothing."),
        "schedule": Listed("schedules", "Start a goal or propose a plan at set times. A schedule only ever proposes."),
    },
    "Decide and run": {
        "queue": Listed(
            "viewing", "List the cards that wait for a decision, a refresh or a run, and those that need attention."
        ),
        "plans": Listed("viewing", "List plans, newest last."),
        "show": Listed("viewing", "Show a card, or every card of a plan."),
        "diff": Listed("snapshots", "Show every path that a card changes, or a plan's net change, with whole diffs."),
        "review": Listed("review", "Go through the waiting cards with single keys."),
        "combine": Listed(
            "cards", "Fold a plan's edits and rehearsed commands into one undecided card of their net change."
        ),
        "approve": Listed("cards", "Approve exactly one card. Runs nothing."),
        "reject": Listed("cards", "Reject a card. It will never run."),
        "edit": Listed("cards", "Replace a card with a changed, undecided one."),
        "refresh": Listed(
            "cards", "Measure a card again, as a new undecided one. For a plan: its expired and refused cards."
        ),
        "run": Listed("cards", "Run a plan's approved cards in order, or one card."),
        "resolve": Listed("cards", "Record what happened to a card whose outcome is unknown. Runs nothing."),
        "undo": Listed("cards", "Propose taking back a card, some of its files, or all that a plan did."),
    },
    "Look back": {
        "activity": Listed("history", "Show who did what, and with what result."),
        "trash": Listed("history", "List what Sayso put in the Trash, and whether it is still there."),
        "snapshots": Listed("snapshots", "List the snapshots that commands and edits are undone from, or prune them."),
        "events": Listed("events", "Print the event feed, one JSON object a line."),
        "cursor": Listed("cursors", "Manage the cursors that remember how far each consumer of the feed has got."),
        "audit": Listed("audit", "Verify, sign, replay, export and repair the log."),
    },
    "Serve": {
        "serve": Listed("serve", "Start the web app, the HTTP API and the feed, and print a sign-in link."),
        "token": Listed("tokens", "Make, list and revoke access tokens for the server."),
        "webhook": Listed("webhooks", "Have the server send events to a URL."),
        "mcp": Listed(
            "mcp", "Offer the reads and actions to an MCP client, over stdio. It cannot approve or run anything."
        ),
        "metrics": Listed("workers", "Print the Prometheus metrics that the server has at /metrics."),
    },
    "Work as a team": {
        "policy": Listed("policy", "Show or change this host's approval rules and pinned keys."),
        "key": Listed("policy", "Print your public key, for hosts to pin."),
        "worker": Listed(
            "workers",
            "Run, edit, refresh and undo this host's cards when a reviewer elsewhere asks, and fire its schedules.",
        ),
        "hosts": Listed("workers", "List the hosts that have had a worker, and whether it is answering."),
    },
}
