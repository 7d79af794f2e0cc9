"""Agents' profiles: what `wrap` must know to run one with no prompts, and with no key."""

import json
import os
import re
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, ValidationError

from ...engine.core.arguments import explain
from ...engine.core.errors import BadInput
from ...engine.core.hosts import parse_host
from ...engine.core.values import Frozen
from . import documents
from .settings import Settings
from .values import as_list, as_typed, variable_name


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


_Variable = Annotated[str, AfterValidator(variable_name)]
_InHome = Annotated[str, AfterValidator(_in_home)]
_Json = Annotated[JsonValue, AfterValidator(_finite)]
_Hosts = Annotated[tuple[Annotated[str, AfterValidator(_host)], ...], BeforeValidator(as_list)]


class Setup(Frozen):
    """What an agent is given. `$folder`, and for a model `$address` and `$key`, are filled in everywhere."""

    flags: Annotated[tuple[Annotated[str, AfterValidator(as_typed)], ...], BeforeValidator(as_list)] = ()
    variables: dict[_Variable, Annotated[str, BeforeValidator(_as_text), AfterValidator(_text)]] = {}
    settings: dict[_InHome, dict[str, _Json]] = {}  # These are merged into JSON files in the agent's home.


class Model(Setup):
    """A model service. The agent is given its set-up only if the person's environment has its key or its address."""

    address: str
    address_variable: _Variable | None = None
    keys: dict[_Variable, Annotated[str, AfterValidator(_header)]]  # The first of these variables that is set is used.
    calls: Annotated[tuple[Annotated[str, AfterValidator(_call)], ...], BeforeValidator(as_list)] = ()


class Profile(Setup):
    models: Annotated[tuple[Model, ...], Field(max_length=8)] = ()
    hosts: _Hosts = ()  # If no model is set up, the agent signs in by itself, and may reach these hosts.
    refuse: _Hosts = ()  # These hosts are refused without asking.
    login: Annotated[tuple[_InHome, ...], BeforeValidator(as_list)] = ()  # All the agent's homes share these files.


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
