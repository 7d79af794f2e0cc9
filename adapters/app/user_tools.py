"""Adding a user's own functions to the catalogue."""

from functools import partial

from ...engine.core.errors import BadInput
from ...engine.ports.tools import Action, Handler, ReadTool
from ...engine.views.tools import ToolView
from ..config.settings import Settings
from ..tools.functions import preparing
from ..tools.functions.binding import bound
from ..tools.functions.defining import ActionFunction, Definition, FunctionArguments, ReadFunction
from ..tools.functions.modules import definitions_in
from ..tools.functions.preparing import FunctionCall, FunctionProbe, FunctionUndo
from .catalogue import build_catalogue, effect_named
from .journal import service_name


class UserTools:
    """The built-in catalogue, with the functions of the modules that the settings name."""

    def __init__(self, settings: Settings) -> None:
        self.catalogue = build_catalogue(settings)
        self._settings = settings
        self._functions: dict[str, ActionFunction] = {}
        for definition in definitions_in(settings.modules):
            if self.catalogue.has(definition.name):
                message = f"modules: there is a tool named {definition.name} already."
                raise BadInput("bad_setting", message, "Give it another name, with name=.")
            self.add(definition)

    def add(self, definition: Definition) -> None:
        """Defining a function again replaces it, as happens when a module in the settings is also the program."""
        name, reads = definition.name, self.catalogue.reads
        is_free = not self.catalogue.has(name)
        if isinstance(definition, ActionFunction) and (is_free or name in self._functions):
            definition = bound(definition, service_name(self._settings), self._settings.service_version)
            self._functions[name] = definition
            self.catalogue.add(self._action(definition))
        elif isinstance(definition, ReadFunction) and (is_free or (name in reads and reads[name].is_custom)):
            run = partial(preparing.read_with, definition)
            self.catalogue.add(ReadTool(name, definition.summary, definition.arguments, run, is_custom=True))
        else:
            raise TypeError(f"There is a tool named {name} already. Give it another name, with name=.")

    def _action(self, definition: ActionFunction) -> Action[FunctionArguments, FunctionCall]:
        functions = self._functions
        effect = effect_named("tools.functions.effects:call_function", functions)
        undo = partial(preparing.prepare_undo_of_call, functions)
        calls = Handler(FunctionCall, FunctionProbe[FunctionCall](functions), effect, undo)
        undos = Handler(FunctionUndo, FunctionProbe[FunctionUndo](functions), effect)
        return Action(
            definition.name,
            definition.summary,
            definition.arguments,
            partial(preparing.prepare_call, definition),
            (calls, undos),
            owner=definition.owner,
            code=definition.code,
            risks=definition.risks,
        )


def describe_tools(settings: Settings | None = None) -> list[ToolView]:
    """Without settings this gives only the built-in tools, and loads no module of the user's."""
    return (UserTools(settings).catalogue if settings else build_catalogue(Settings(home=""))).views(for_a_person=True)
