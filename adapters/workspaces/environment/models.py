"""Choosing an agent's routes to its models, with the credential that the agent itself would use."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import urlsplit

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.hosts import parse_host
from ...config.profiles import Model, Profile
from ...config.urls import check_url
from ..proxy.model import ModelRoute
from .facts import Facts, filled


class Chosen(NamedTuple):
    model: Model
    route: ModelRoute
    key_variable: str  # The person's key came from this variable. It is empty if they have none.


def chosen_models(profile: Profile, facts: Facts) -> Iterator[Chosen]:
    for model in profile.models:
        values = facts.variables | facts.values
        keys = ((filled(name, facts.values), header) for name, header in model.keys.items())
        name, header = next((each for each in keys if facts.variables.get(each[0], "").strip()), ("", ""))
        address = facts.variables.get(model.address_variable or "", "").strip()
        known = {"has_key": name, "has_address": address, "signed_in": "yes" * facts.is_signed_in}
        if (name or address or model.needs_no_key or model.refusal) and _holds(model.when, values | known):
            if model.refusal:
                raise Refusal("unsupported", *filled([*model.refusal], facts.values))
            usual = next(each for each in filled([*model.address], values) if each and not each.count("$"))
            key = _printable(name, facts.variables.get(name, "").strip())
            extra = _headers(model.headers_variable or "", facts.variables)
            route = ModelRoute(_plain(address or usual, model), header, key, model.calls, extra, model.subscription)
            yield Chosen(model, route, name)
            if profile.one_model:
                return


def _holds(conditions: Mapping[str, bool | tuple[str, ...]], values: Mapping[str, str]) -> bool:
    def is_met(value: str, wanted: bool | tuple[str, ...]) -> bool:
        if isinstance(wanted, bool):
            return wanted == (value.lower() not in ("", "0", "false"))
        return any(fnmatchcase(value, pattern) for pattern in wanted)

    return all(is_met(values.get(name, ""), wanted) for name, wanted in conditions.items())


def _printable(name: str, value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise BadInput("bad_setting", f"{name} holds a character that no key or header has.", "Set it again.")
    return value


def _headers(name: str, variables: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    lines = [
        _printable(name, each.strip()).partition(":") for each in variables.get(name, "").splitlines() if each.strip()
    ]
    if not all(colon and header.strip().replace("-", "").replace("_", "").isalnum() for header, colon, _ in lines):
        raise BadInput("bad_setting", f"{name} holds a line that is no header.", "Write each like Name: value.")
    return tuple((header.strip(), value.strip()) for header, _, value in lines)


def _plain(address: str, model: Model) -> str:
    url = urlsplit(address := check_url(address))
    if "@" in url.netloc or url.query or url.fragment or not address.isascii() or " " in address:
        hint = "Give an address like https://example.org/v1, with no login or query."
        raise BadInput("bad_setting", f"{model.address_variable or 'The model address'} is not a plain address.", hint)
    parse_host(url.netloc)
    return address
