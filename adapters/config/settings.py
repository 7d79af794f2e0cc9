"""Settings, from `config.toml` and `SAYSO_*` variables. None of them can loosen a promise."""

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from ...engine.core.arguments import explain
from ...engine.core.errors import BadInput, unknown_name
from ...engine.core.limits import MAX_TOKEN_SECONDS
from ...engine.core.next_step import suggest
from ...engine.core.record import digest_of
from ...engine.core.values import Frozen
from ..system.recycle_bin import Keep
from . import documents
from .urls import is_loopback
from .values import as_list, as_typed, not_a_flag, variable_name

DEFAULT_PORT = 7297
_SQLITE = "sqlite:///"
_POSTGRES = "postgresql://"
_LISTS = ("deny_paths", "deny_names", "deny_commands", "toolchains", "command_credentials", "modules")
# These lists are not split at colons, which URLs and the names of groups can hold. None stands for spaces.
_SEPARATORS = {"notify": None, "oidc_scopes": None, "oidc_reviewers": ",", "oidc_auditors": ","}
_OTHER_VARIABLES = ("home", "debug", "token", "command")
# Every pod is given variables like these for each service in its namespace, which may well be named sayso.
_SET_BY_KUBERNETES = re.compile(r"_SERVICE_(?:HOST|PORT\w*)$|_PORT(?:_\d+_\w+)?$")


def _anchored(path: str) -> str:
    path = os.path.expanduser(os.path.expandvars(path.strip()))
    if not os.path.isabs(path) or "\0" in path:
        raise ValueError("should be an absolute path, or start with ~")
    return os.path.normpath(path)


def _literal_path(path: str) -> str:
    # A pattern here would be taken literally and deny nothing, while the user believed that it did.
    if "*" in path or "?" in path:
        raise ValueError("should be a plain path; patterns go in deny_names")
    return _anchored(path)


def _bare_name(pattern: str) -> str:
    if not pattern.strip() or os.sep in pattern:
        raise ValueError("should be a file name or a pattern for one; paths go in deny_paths")
    return pattern.strip()


def _database_url(url: str) -> str:
    if re.match(r"postgres(?:ql)?(?:\+psycopg)?://", url):
        return f"{_POSTGRES}{url.partition('://')[2]}"
    if not url.startswith(_SQLITE) or "?" in url:
        raise ValueError(f"should be {_POSTGRES}USER:PASSWORD@HOST/DATABASE, or {_SQLITE} and then an absolute path")
    return _SQLITE + _anchored(url.removeprefix(_SQLITE))


def _module(name: str) -> str:
    if name.endswith(".py"):
        return _anchored(name)
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError("should be the name of a module, or the path of a .py file")
    return name


def _origin(url: str) -> str:
    if not re.fullmatch(
        r"https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?", url := url.strip().rstrip("/").lower()
    ):
        raise ValueError("should be like https://sayso.example.com, with no path")
    with suppress(ValueError):
        if urlsplit(url).port != 0:
            return url.removesuffix(":443" if url.startswith("https") else ":80")
    raise ValueError("should have a valid host, and a port from 1 to 65535")


def _issuer(url: str) -> str:
    address = urlsplit(url := url.strip().removesuffix("/.well-known/openid-configuration"))
    if not address.hostname or address.scheme not in (
        ("http", "https") if is_loopback(address.hostname) else ("https",)
    ):
        raise ValueError("should be like https://login.example.com")
    return url


def _command_words(command: str) -> str:
    words = shlex.split(command := as_typed(command))
    if not words or re.search(r"[|;&<>$`\\]|\.\*", command):
        raise ValueError("should be a program and some of its arguments, with * as the only kind of pattern")
    return command


def _in_lower_case(word: Any) -> Any:
    return word.lower() if isinstance(word, str) else word


def _as_rule(rule: Any) -> Any:
    return {"command": rule} if isinstance(rule, str) else rule


# The length is not part of the pattern, because compiling a counted `\w` would add 15 ms to every command.
_Name = Annotated[str, Field(pattern=r"^[\w.-]+$", max_length=100)]


def _control_key(text: str) -> str:
    # A terminal sends the same bytes for Ctrl with h, i, j or m as for Backspace, Tab and Enter.
    if not (found := re.fullmatch(r"(?:ctrl[-+ ]|c-|\^)([a-gk-ln-z\]\\])|off", text.strip().lower())):
        raise ValueError("should be like ctrl-] or ctrl-g, or be off")
    return f"ctrl-{found[1]}" if found[1] else "off"


class DeniedCommand(Frozen):
    command: Annotated[str, AfterValidator(_command_words)]
    reason: str = "your settings deny it"

    @property
    def words(self) -> list[str]:
        return shlex.split(self.command)


_Positive = Annotated[float, BeforeValidator(not_a_flag), Field(gt=0, le=1_000_000_000)]


class Options(Frozen):
    token_ttl_seconds: Annotated[float, BeforeValidator(not_a_flag), Field(gt=0, le=MAX_TOKEN_SECONDS)] = (
        MAX_TOKEN_SECONDS
    )
    reads_per_minute: Annotated[int, Field(ge=1, le=10_000), BeforeValidator(not_a_flag)] | None = None
    model: str = "llama3.2"
    base_url: str | None = None
    context_tokens: Annotated[int, Field(ge=2_048), BeforeValidator(not_a_flag)] | None = None
    database_url: Annotated[str, AfterValidator(_database_url)] | None = None
    host_name: _Name | None = None
    service: _Name | None = None
    service_version: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    key_file: Annotated[str, AfterValidator(_anchored)] | None = None
    workers: Annotated[int, Field(ge=1, le=200), BeforeValidator(not_a_flag)] = 8
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(_in_lower_case)] | None = None
    deny_paths: Annotated[tuple[Annotated[str, AfterValidator(_literal_path)], ...], BeforeValidator(as_list)] = ()
    deny_names: Annotated[tuple[Annotated[str, AfterValidator(_bare_name)], ...], BeforeValidator(as_list)] = ()
    deny_commands: Annotated[
        tuple[Annotated[DeniedCommand, BeforeValidator(_as_rule)], ...], BeforeValidator(as_list)
    ] = ()
    sandbox: Literal["auto", "off"] = "auto"
    toolchains: Annotated[tuple[Annotated[str, AfterValidator(_anchored)], ...], BeforeValidator(as_list)] = ()
    command_credentials: Annotated[
        tuple[Annotated[str, AfterValidator(variable_name)], ...], BeforeValidator(as_list)
    ] = ()
    command_seconds: _Positive = 300
    command_memory_mb: _Positive = 4_000
    workspace_memory_mb: _Positive = 4_000
    workspace_processes: Annotated[int, Field(ge=2, le=1_000_000), BeforeValidator(not_a_flag)] = 1_024
    workspace_disk_mb: _Positive = 20_000
    budget: _Positive = 20
    screen_key: Annotated[str, AfterValidator(_control_key)] = "ctrl-]"
    snapshot_max_mb: _Positive = 2_000
    snapshot_days: _Positive = 14
    modules: Annotated[tuple[Annotated[str, AfterValidator(_module)], ...], BeforeValidator(as_list)] = ()
    public_url: Annotated[str, AfterValidator(_origin)] | None = None
    notify: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(max_length=10)] = ()
    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(default=None, repr=False)
    oidc_scopes: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ("openid", "email", "profile")
    oidc_name_claim: str = "email"
    oidc_groups_claim: str = "groups"
    oidc_reviewers: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    oidc_auditors: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    requests_per_minute: Annotated[int, Field(ge=1, le=1_000_000), BeforeValidator(not_a_flag)] = 6_000


class Settings(Options):
    home: str
    trash: str | None = None  # If this is set, it is a freedesktop Trash to use in place of the user's own.

    @property
    def locks(self) -> str:
        return os.path.join(self.home, "locks")

    @property
    def snapshots(self) -> str:
        return os.path.join(self.home, "snapshots.git")

    @property
    def keep(self) -> Keep:
        return Keep(os.path.join(self.home, "kept"), self.snapshot_days)

    @property
    def workspaces(self) -> str:
        return os.path.join(self.home, "workspaces")

    @property
    def snapshot_max_bytes(self) -> int:
        return int(self.snapshot_max_mb * 1_000_000)

    @property
    def is_shared(self) -> bool:
        return (self.database_url or "").startswith(_POSTGRES)

    @property
    def is_replica(self) -> bool:
        return self.is_shared and self.key_file is not None

    @property
    def database(self) -> str:
        """The SQLite file."""
        is_named = self.database_url and not self.is_shared
        return str(self.database_url).removeprefix(_SQLITE) if is_named else self._default_database

    @property
    def _default_database(self) -> str:
        return os.path.join(self.home, "sayso.db")

    @property
    def head_file(self) -> str:
        if self.is_shared:
            # The name does not depend on the store's id, so a database cannot make a host forget its head by changing
            # that id.
            return os.path.join(self.home, "head-shared.json")
        database = os.path.realpath(self.database)
        is_default = database == os.path.realpath(self._default_database)
        return os.path.join(self.home, "head.json" if is_default else f"head-{digest_of(ascii(database))[:12]}.json")


def load_settings(environment: Mapping[str, str] = os.environ) -> Settings:
    _check_variables(environment)
    home = environment.get("SAYSO_HOME") or platformdirs.user_data_dir("sayso", appauthor=False)
    home = os.path.realpath(os.path.expanduser(home))
    config = os.path.join(home, "config.toml")
    written = documents.parse_toml(documents.read_path(config), config) if os.path.lexists(config) else {}
    values = _validate(written, config).model_dump()
    for name in Options.model_fields:
        variable = f"SAYSO_{name.upper()}"
        if text := environment.get(variable, "").strip():
            given = [part for part in text.split(os.pathsep) if part] if name in _LISTS else text
            if name == "deny_commands":
                given = _command_rules(text)
            elif name in _SEPARATORS:
                given = [part.strip() for part in text.split(_SEPARATORS[name]) if part.strip()]
            value = getattr(_validate({name: given}, variable), name)
            values[name] = (*values[name], *value) if name in _LISTS else value
    return Settings(home=home, **values)


def _check_variables(environment: Mapping[str, str]) -> None:
    known = {f"SAYSO_{name.upper()}" for name in (*Options.model_fields, *_OTHER_VARIABLES)}
    for name in environment:
        if name.upper().startswith("SAYSO_") and name not in known and not _SET_BY_KUBERNETES.search(name):
            raise unknown_name("setting", name, known, "bad_setting", "Rename that variable, or unset it.")


def as_service(settings: Settings, name: str | None, version: str | None) -> Settings:
    given = {key: value for key, value in {"service": name, "service_version": version}.items() if value is not None}
    try:
        Options.model_validate(given)
    except ValidationError as error:
        hint = "Give a name of letters, digits and . _ -, and a version as text."
        raise BadInput("bad_argument", f"{explain(error)}.", hint) from error
    return settings.model_copy(update=given)


def _command_rules(text: str) -> list[str]:
    """The rules in a variable. A colon may part two rules or be in a word, as in `app:latest`. Both readings count."""
    parts = text.split(os.pathsep)
    runs = (parts[start : start + length] for length in (1, 2, 3) for start in range(len(parts) - length + 1))
    return [rule for rule in map(os.pathsep.join, runs) if rule.strip(f"{os.pathsep} ")]


def _validate(given: Mapping[str, Any], source: str) -> Options:
    try:
        return Options.model_validate(given)
    except ValidationError as error:
        raise BadInput(
            "bad_setting",
            f"{source}: {explain(error)}.",
            suggest(f"The settings are {', '.join(Options.model_fields)}. Folders are allowed with", "allow", "PATH"),
        ).redacted() from error
