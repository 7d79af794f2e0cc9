"""Agents' profiles: what `wrap` must know to run one with the person's set-up, no prompts and no key."""

import json
import os
import re
from importlib.resources import files
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StrictBool, ValidationError, model_validator

from ...engine.core.arguments import explain
from ...engine.core.errors import BadInput
from ...engine.core.hosts import parse_host
from ...engine.core.values import Frozen
from . import documents
from .settings import Settings
from .values import as_list, as_typed, variable_name

_MOST_MODELS_AT_ONCE = 8


def _host(written: str) -> str:
    try:
        return str(parse_host(written))
    except BadInput as error:
        raise ValueError("should be like example.org or example.org:8443") from error


def _in_home(name: str) -> str:
    if (name := os.path.normpath(_text(name).removeprefix("~/"))).startswith(("/", "../")) or name in (".", ".."):
        raise ValueError("should be a path inside the agent's home, such as .config/agent/auth.json")
    return name


def _header(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9-]+(?:: *[A-Za-z]*)?", text := text.strip()):
        raise ValueError('should be a header up to where the key goes, such as "x-api-key" or "Authorization: Bearer"')
    return text


def _call(text: str) -> str:
    method, _, path = " ".join(text.split()).partition(" ")
    if not (method.isalpha() and path.startswith("/")):
        raise ValueError('should be a method and a path, such as "GET /v1/files/*"')
    return f"{method.upper()} {path}"


def _text(text: str) -> str:
    if "\0" in text:
        raise ValueError("should hold no NUL")
    return text


def _finite(value: JsonValue) -> JsonValue:
    try:
        json.dumps(value, allow_nan=False)
    except ValueError as error:
        raise ValueError("should hold no nan or inf, which JSON lacks") from error
    return value


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int) else value


def _variable_or_fact(name: str) -> str:
    return name if re.fullmatch(r"\$\w+", name) else variable_name(name)


def _place_in_file(text: str) -> str:
    if not re.fullmatch(r"[^:\0]+\.(?:jsonc?|toml):.+", text):
        raise ValueError('should be a JSON or TOML file and a place in it, such as ".agent/settings.json:env"')
    return text.removeprefix("~/")


def _flag_or_list(value: object) -> object:
    return value if isinstance(value, bool) else as_list(value)


T = TypeVar("T")
_List = Annotated[tuple[T, ...], BeforeValidator(as_list)]
_Text = Annotated[str, AfterValidator(_text)]
_Variable = Annotated[str, AfterValidator(_variable_or_fact)]
_InHome = Annotated[str, AfterValidator(_in_home)]
_InFile = Annotated[str, AfterValidator(_place_in_file)]
_Json = Annotated[JsonValue, AfterValidator(_finite)]
_Hosts = _List[Annotated[str, AfterValidator(_host)]]


class Setup(Frozen):
    """What an agent is given. `$folder` and the facts, and for a model `$address` and `$key`, are filled in."""

    flags: _List[Annotated[str, AfterValidator(as_typed)]] = ()
    variables: dict[_Variable, Annotated[str, BeforeValidator(_as_text), AfterValidator(_text)]] = {}
    settings: dict[_InHome, dict[str, _Json]] = {}  # These are merged into JSON or TOML files in the agent's home.


class Model(Setup):
    """A model service. It is set up if the person has its key or its address, and if its conditions hold."""

    address: _List[str] = ()  # The first of these that is whole, once it is filled in, is used.
    address_variable: _Variable | None = None
    keys: dict[_Variable, Annotated[str, AfterValidator(_header)]] = {}  # The first of these that is set is used.
    headers_variable: _Variable | None = None  # This holds more headers, one on each line, which Sayso adds.
    calls: _List[Annotated[str, AfterValidator(_call)]] = ()
    hosts: _Hosts = ()  # The agent needs these too, such as to sign in.
    needs_no_key: bool = False  # The agent signs in by itself, and its login is passed on.
    subscription: bool = False  # What is used this way is paid for already, and does not count towards the budget.
    # Each variable or fact must be set, be unset, or match one of some patterns.
    when: dict[str, Annotated[StrictBool | tuple[str, ...], BeforeValidator(_flag_or_list)]] = {}
    refusal: tuple[str, str] | None = None  # This way cannot work. These are the reason and the next step.

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not (self.refusal or (self.address and self.address[-1] and "$" not in self.address[-1])):
            raise ValueError("should have an address, and the last one should need no filling in")
        return self


class Resume(Frozen):
    """One way in which an agent goes on with its last conversation."""

    when: _List[_Text] = ()  # It was started with one of these arguments, and so cannot go on without a prompt.
    # `$options` stands for the person's own, and `$prompt` for the next prompt. Without that, the prompt is pasted in.
    arguments: _List[_Text]
    prompt_flags: _List[_Text] = ()  # A prompt follows one of these, and the first is used.
    drops: _List[_Text] = ()  # These arguments of the person's are left out,
    drops_with_value: _List[_Text] = ()  # and so are these, with their values.


class Profile(Setup):
    models: Annotated[tuple[Model, ...], Field(max_length=16)] = ()
    one_model: bool = False  # Only the first model that fits is set up.
    hosts: _Hosts = ()  # If no model is set up, the agent signs in by itself, and may reach these hosts.
    refuse: _Hosts = ()  # These hosts are refused without asking.
    login: _List[_InHome] = ()  # All the agent's workspaces share these files.
    unless: dict[str, _List[str]] = {}  # Each of its flags is left out if the person gives one of these arguments.
    brings: _List[_InHome] = ()  # These files and folders of the person's are copied in.
    inherits: _List[_InHome] = ()  # So are files of these names in the folders above the project.
    picks: dict[_InHome, _List[_Text]] = {}  # Only these places are taken from each of these files.
    moved_by: dict[_InHome, _Text] = {}  # Each of these paths is elsewhere if the variable in its value is set.
    passes: _List[str] = ()  # The agent gets the person's variables that match these patterns.
    variables_in: _List[_InFile] = ()  # These tables of its settings hold variables.
    # It obeys each of these folders only if root owns that, and in a sandbox root owns nothing. So it is given a copy,
    # and this flag, in which `$copy` is filled in.
    policies: dict[_Text, _Text] = {}
    facts: dict[Annotated[str, AfterValidator(variable_name)], _InFile] = {}
    state: _List[_InHome] = ()  # It keeps its own records here, which are no change to name on a card.
    resume: tuple[Resume, ...] = ()  # The first way that fits is taken.
    own_prompts: _List[_Text] = ()  # It writes the messages that begin like this itself, so they are not the person's.
    housekeeping: _List[_Text] = ()  # With these it asks for something for itself, such as a summary.
    has_tools: bool = False  # A request in which it offers no tool is housekeeping too, such as finding a title.

    @model_validator(mode="after")
    def _has_ports_enough(self) -> Self:
        if len(self.models) > _MOST_MODELS_AT_ONCE and not self.one_model:
            raise ValueError(f"should have at most {_MOST_MODELS_AT_ONCE} models")
        return self


def load_profile(settings: Settings, program: str) -> Profile | None:
    """The profile that is named after a program. The user's own wins over a built-in one."""
    built_in = str(files(__package__ or "") / "agents")
    places = (os.path.join(folder, f"{program}.toml") for folder in (os.path.join(settings.home, "agents"), built_in))
    if (path := next(filter(os.path.lexists, places), None)) is None:
        return None
    try:
        return Profile.model_validate(documents.parse_toml(documents.read_path(path), path))
    except ValidationError as error:
        hint = f"A profile has {', '.join(Profile.model_fields)}. The files in {built_in} are examples."
        raise BadInput("bad_setting", f"{path}: {explain(error)}.", hint).redacted() from error
