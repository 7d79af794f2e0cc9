"""The command tree."""

from typing import Annotated

import typer

from .commands import agent, audit, cards, demo, evaluate, history, mcp, review, serve, setup, snapshots, team, tools


def _either_separator(token: str) -> str:
    return token.replace("_", "-")


app = typer.Typer(
    name="sayso",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": _either_separator},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sayso {version('sayso')}")
        raise typer.Exit


@app.callback()
def sayso(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Nothing runs without your say-so. New here? Try: sayso demo"""


_PANELS = {
    "Set up": (demo.demo, setup.doctor, setup.allow),
    "Work with a model": (agent.agent, agent.chat, agent.conversations),
    "Decide and run": (
        cards.queue,
        cards.plans,
        cards.show,
        snapshots.diff,
        review.review,
        cards.approve,
        cards.reject,
        cards.edit,
        cards.refresh,
        cards.run,
        cards.undo,
    ),
    "Work as a team": (team.key, team.worker, team.hosts),
    "Look back": (history.activity, history.trash, snapshots.snapshots, history.events),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.command("eval", rich_help_panel="Work with a model")(evaluate.evaluate)
app.add_typer(tools.read, name="read", rich_help_panel="Read and propose")
app.add_typer(tools.plan, name="plan", rich_help_panel="Read and propose")
app.add_typer(audit.app, name="audit", rich_help_panel="Look back")
app.command(rich_help_panel="Serve")(serve.serve)
app.add_typer(serve.token, name="token", rich_help_panel="Serve")
app.add_typer(serve.webhook, name="webhook", rich_help_panel="Serve")
app.add_typer(mcp.app, name="mcp", rich_help_panel="Serve")
app.add_typer(team.policy, name="policy", rich_help_panel="Work as a team")
