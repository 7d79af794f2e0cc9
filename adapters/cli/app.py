"""The command tree. Only the command that is asked for is loaded."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from .contents import PANELS

_COMPLETING = "_SAYSO_COMPLETE"
_TYPE_NAMES = {"<str>": "TEXT", "<int>": "N", "<int range>": "N"}
# All that follows the name of a wrapped program is that program's, even with no `--` before it.
_SETTINGS = {"wrap": {"allow_interspersed_args": False}}
_WRAP_FLAGS = ("--json", "--save", "--resume", "-h", "--help")  # Each of its other options takes a value.
_NAMED_OTHERWISE = {"eval": "evaluate", "audit": "app", "mcp": "app"}


def _type_in_help(parameter: TyperOption | TyperArgument, ctx: Any) -> str | None:
    """What the help shows beside a parameter. Typer's own choice is its Python type, such as `<bool>` or `<str>`."""
    if isinstance(parameter, TyperArgument) or parameter.is_flag:
        return None
    python_type = parameter.display_type(ctx) or ""
    return parameter.metavar or _TYPE_NAMES.get(python_type, python_type.strip("<>"))


# Typer has no setting for this, and it makes the parameters of `--help` and of completion itself.
for _kind in (TyperOption, TyperArgument):
    setattr(_kind, "display_type_rich", _type_in_help)  # noqa: B010


def _refusing_repeats(self: TyperCommand, ctx: Any, args: list[str]) -> list[str]:
    """Typer would let an option's second value silently replace its first."""
    given = self.make_parser(ctx).parse_args([*args])[2]
    for option, times in Counter(each for each in given if isinstance(each, TyperOption)).items():
        if times > 1 and not (option.multiple or option.is_flag or ctx.resilient_parsing):
            raise typer.BadParameter("it is given more than once.", ctx, option)
    return _parse_args(self, ctx, args)


_parse_args = TyperCommand.parse_args
setattr(TyperCommand, "parse_args", _refusing_repeats)  # noqa: B010


class _InPanelOrder(TyperGroup):
    """Lists the commands in the order of `PANELS`. Typer would put every group after every plain command."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for commands in PANELS.values() for name in commands if name in self.commands]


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


def _not_loaded() -> None:
    """This stands for a command that is only to be listed."""


def build_app(wanted: Collection[str]) -> typer.Typer:
    """Build the command tree. Only the commands that are wanted are loaded, and can be run."""
    listed = {name: (panel, each) for panel, commands in PANELS.items() for name, each in commands.items()}
    loaded = listed.keys() & wanted
    app = typer.Typer(
        name="sayso",
        cls=_InPanelOrder,
        callback=sayso,
        add_completion=len(loaded) != 1 or _COMPLETING in os.environ,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": _either_separator},
    )
    for name, (panel, (module, summary)) in listed.items():
        if name in loaded:
            command = getattr(import_module(f".commands.{module}", __package__), _NAMED_OTHERWISE.get(name, name))
        elif loaded:
            continue
        else:
            command = _not_loaded
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary, rich_help_panel=panel)
        else:
            app.command(name, help=summary, rich_help_panel=panel, context_settings=_SETTINGS.get(name))(command)
    return app


def command_named_in(arguments: Sequence[str]) -> list[str]:
    """The first word that is not an option. While completing, the shell gives the words in a variable."""
    if _COMPLETING in os.environ:
        line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
        # The last word is still being typed, unless a space or a word follows it.
        is_whole = line.endswith((" ", "\n")) or int(os.environ.get("COMP_CWORD", 0)) > 1
        arguments = line.split()[1 : None if is_whole else -1]
    return [word for word in arguments if not word.startswith("-")][:1]


def own_words(arguments: Sequence[str]) -> Sequence[str]:
    """The words in which Sayso's own options can be: those before `--`, and before the name of a wrapped program."""
    words = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if command_named_in(words) != ["wrap"] or "wrap" not in words:
        return words
    end = words.index("wrap") + 1
    while end < len(words) and words[end].startswith("-"):
        end += 1 if words[end] in _WRAP_FLAGS or "=" in words[end] else 2
    return words[:end]
