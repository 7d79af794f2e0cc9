"""`read` and `plan`, with one subcommand for each line of the catalogue."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import typer
from typer.core import TyperGroup

from ....engine.core.arguments import Arguments, Request
from ....engine.core.errors import BadInput, SaysoError
from ....engine.core.next_step import suggest
from ....engine.views.cards import Cards, CardView
from ....engine.views.tools import ToolView
from ...app.user_tools import describe_tools
from ...config.plan_file import read_plan
from ...config.settings import load_settings
from ..card_view import show_card, show_next_step
from ..common import FailOnOption, JsonFlag, ReasonOption, exit_if_severe, operating
from ..output import finish, only_json, print_json, say
from ..result_view import show_result

_USUAL = {".": "the current one", "True": "yes", "False": "no"}
# If a tool has an argument with one of these names, that takes the flag, and the shared parameter is left out.
_YIELDING_OPTIONS = {"title": "title", "format": "form", "fail_on": "fail_on"}


class _ToolGroup(TyperGroup):
    """Builds a tool's command when it is asked for, so that other commands load no tool and no user's module."""

    def _tools(self, *, custom: bool) -> Mapping[str, ToolView]:
        kind = "read" if self.name == "read" else "action"
        return {tool.name: tool for tool in describe_tools(load_settings() if custom else None) if tool.kind == kind}

    def list_commands(self, ctx: Any) -> list[str]:
        # If the settings are broken, `--help` must still work, so it lists just the built-in tools.
        with suppress(SaysoError):
            return [name.replace("_", "-") for name in self._tools(custom=True)]
        return [name.replace("_", "-") for name in self._tools(custom=False)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        name = cmd_name.replace("-", "_")
        tool = self._tools(custom=False).get(name) or self._tools(custom=True).get(name)
        if tool is None and self.name == "plan" and cmd_name.lower().endswith((".json", ".yaml", ".yml")):
            hint = suggest("For a plan file", "plan", "--file", cmd_name)
            raise BadInput("bad_usage", f"There is no action {cmd_name!r}.", hint)
        return tool and _command(tool)


read = typer.Typer(cls=_ToolGroup, name="read")
plan = typer.Typer(cls=_ToolGroup, name="plan")


@read.callback()
def _reads() -> None:
    pass


PlanOption = Annotated[str | None, typer.Option("--plan", metavar="PLAN", help="Add to this plan.")]
TitleOption = Annotated[str | None, typer.Option("--title", help="A title for a new plan.")]
KeyOption = Annotated[str | None, typer.Option("--key", help="Proposing again with this key gives the same card.")]
NeedsOption = Annotated[
    list[str] | None, typer.Option("--needs", metavar="CARD", help="Run only once this card, or this key's, is done.")
]


def propose(requests: Sequence[Request], plan_id: str | None, title: str | None, as_json: bool) -> None:
    with operating() as operator:
        results = operator.propose(requests, plan=plan_id, title=title or "")
        now = operator.now()
    cards = [each for each in results if isinstance(each, CardView)]

    def show() -> None:
        for number, each in enumerate(results):
            if number:
                say()
            show_card(each, now) if isinstance(each, CardView) else show_result(each.result)
        show_next_step(cards)

    finish(as_json, Cards.of(results), show)


@plan.callback(invoke_without_command=True)
def from_file(
    context: typer.Context,
    file: Annotated[
        str | None, typer.Option(metavar="FILE", help="A plan in JSON or YAML; - for standard input.")
    ] = None,
    plan_id: PlanOption = None,
    title: TitleOption = None,
    as_json: JsonFlag = False,
) -> None:
    if (file is None) == (context.invoked_subcommand is None):
        raise BadInput("bad_usage", "Give either an action or --file.", suggest("See", "plan", "--help"))
    if file is not None:
        written_title, requests = read_plan(file)
        propose(requests, plan_id, title or written_title, as_json)


def _parameter(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _parameters(arguments: type[Arguments]) -> list[inspect.Parameter]:
    """A tool's arguments as CLI parameters, of which the first is positional.

    Their values stay text, so that they go through the same validation as in every other front end.
    """
    parameters: list[inspect.Parameter] = []
    for name, field in arguments.model_fields.items():
        kind: Any = list[str] if get_origin(field.annotation) is list else str
        usual = (
            ""
            if field.is_required() or field.default is None
            else f" Default: {_USUAL.get(str(field.default), field.default)}."
        )
        # In every command, `--json` asks for JSON.
        flag, about = "json-value" if name == "json" else name.replace("_", "-"), f"{field.description or ''}{usual}"
        details = (
            partial(typer.Option, f"--{flag}") if parameters or not arguments.has_positional else typer.Argument
        )(help=about, metavar=name.upper())
        if field.annotation is bool:
            kind, details = bool, typer.Option(f"--{flag}/--no-{flag}", help=about)
        default = inspect.Parameter.empty if field.is_required() else None
        parameters.append(
            _parameter(f"_{name}", Annotated[kind if field.is_required() else kind | None, details], default)
        )
    return parameters


def _command(tool: ToolView) -> Any:
    body, fields = _plan if tool.kind == "action" else _read, tool.arguments.model_fields
    left_out = {
        "tool",
        "args",
        *(parameter for field, parameter in _YIELDING_OPTIONS.items() if field in fields),
        *([] if body is _plan or tool.sees_plan else ["plan_id"]),
    }
    shared = [
        _parameter(each.name, each.annotation, each.default)
        for each in inspect.signature(body).parameters.values()
        if each.name not in left_out
    ]

    def command(**given: Any) -> None:
        args = {field: value for field in fields if (value := given.pop(f"_{field}")) is not None}
        body(tool.name, args, **given)

    parameters = [*_parameters(tool.arguments), *shared]
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    single = typer.Typer(add_completion=False)
    single.command(tool.name.replace("_", "-"), help=tool.summary)(command)
    return typer.main.get_command(single)


def _read(
    tool: str,
    args: dict[str, Any],
    plan_id: Annotated[
        str | None, typer.Option("--plan", metavar="PLAN", help="See this plan's unapplied changes.")
    ] = None,
    form: Annotated[
        Literal["text", "json", "sarif"], typer.Option("--format", help="How to write it. SARIF has only the findings.")
    ] = "text",
    fail_on: FailOnOption = None,
    as_json: JsonFlag = False,
) -> None:
    form = "json" if as_json else form
    with only_json() if form == "sarif" else nullcontext():
        with operating() as operator:
            reading = operator.read(tool, args, plan=plan_id)
        if form != "sarif":
            finish(form == "json", {"cards": [], "result": reading.result}, lambda: show_result(reading.result))
        if form == "sarif" or fail_on:
            # These are imported here so that an ordinary read or plan starts sooner.
            from ...reports import findings, sarif

            found = findings.of_reading(tool, reading)
            if form == "sarif":
                print_json(sarif.of_findings(found, Path.cwd()))
            exit_if_severe(found, fail_on)


def _plan(
    tool: str,
    args: dict[str, Any],
    context: typer.Context,
    reason: ReasonOption = None,
    plan_id: PlanOption = None,
    title: TitleOption = None,
    key: KeyOption = None,
    needs: NeedsOption = None,
    as_json: JsonFlag = False,
) -> None:
    # These options may also stand before the action's name.
    outer = context.parent.params if context.parent else {}
    plan_id = outer.get("plan_id") if plan_id is None else plan_id
    request = Request(tool, args | {"reason": reason}, key, needs or ())
    propose([request], plan_id, title or outer.get("title"), as_json or bool(outer.get("as_json")))
