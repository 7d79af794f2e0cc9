"""The command tree. Only the command that is asked for is loaded."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

# By panel of the help, each command's module.
_PANELS = {
    "Set up": {"demo": "demo", "doctor": "setup", "allow": "setup"},
    "Work with a model": {"agent": "agent", "chat": "agent", "conversations": "agent", "eval": "evaluate"},
    "Read and propose": {"read": "tools", "plan": "tools"},
    "Decide and run": {
        **dict.fromkeys(("queue", "plans", "show"), "viewing"),
        "diff": "snapshots",
        "review": "review",
        **dict.fromkeys(("approve", "reject", "edit", "refresh", "run", "undo"), "cards"),
    },
    "Look back": {
        "activity": "history",
        "trash": "history",
        "snapshots": "snapshots",
        "events": "history",
        "audit": "audit",
    },
    "Serve": {"serve": "serve", "token": "tokens", "webhook": "webhooks", "mcp": "mcp"},
    "Work as a team": {"policy": "policy", "key": "policy", "worker": "workers", "hosts": "workers"},
}
_NAMED_OTHERWISE = {"eval": "evaluate", "audit": "app", "mcp": "app"}


class _InPanelOrder(TyperGroup):
    """Typer would put every group after every plain command."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for commands in _PANELS.values() for name in commands if name in self.commands]


def _either_separator(token: str) -> str:
    return token.replace("_", "-")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sayso {version('sayso')}")
        raise typer.Exit


def sayso(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Nothing runs without your say-so. New here? Try: sayso demo"""


def build_app(wanted: str = "") -> typer.Typer:
    """With every command, unless `wanted` is one."""
    is_known = any(wanted in commands for commands in _PANELS.values())
    app = typer.Typer(
        name="sayso",
        cls=_InPanelOrder,
        callback=sayso,
        add_completion=not is_known,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": _either_separator},
    )
    for panel, commands in _PANELS.items():
        for name, module in commands.items():
            if name == wanted or not is_known:
                command = getattr(import_module(f".commands.{module}", __package__), _NAMED_OTHERWISE.get(name, name))
                if isinstance(command, typer.Typer):
                    app.add_typer(command, name=name, rich_help_panel=panel)
                else:
                    app.command(name, rich_help_panel=panel)(command)
    return app
