"""Rendering templates. A value has its control characters shown and its HTML escaped, unless it is marked as safe."""

import base64
import json
import re
from collections.abc import Mapping
from functools import cache, partial
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ....engine.core import lossless, wording
from ....engine.core.card import ACTED, LIVE, REPLACEABLE
from ....engine.core.errors import SaysoError
from ....engine.views.hunks import steps_in_words
from ....engine.views.steps import cost_in_words
from ..callers import Caller
from ..next_steps import step_on_a_page
from .forms import fields_of
from .highlighting import diff_page
from .markdown import markdown

_SCRIPTS = (
    "access.js",
    "idiomorph.min.js",
    "notices.js",
    "morphing.js",
    "guard.js",
    "live.js",
    "places.js",
    "arguments.js",
    "comments.js",
    "forms.js",
    "chat.js",
    "start.js",
)
_STYLES = ("base.css", "cards.css", "diffs.css", "pages.css")


def _safely(value: object) -> object:
    return value if isinstance(value, Markup) else wording.visible("" if value is None else str(value))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _prose(text: str) -> Markup:
    return Markup("\n").join(wording.visible(line.expandtabs(4)) for line in _lines(text))


def _is_editable(text: str) -> bool:
    """Whether a text area would give the text back as it is, with one kind of line end."""
    has_one_ending = text.count("\r") == text.count("\r\n") in (0, text.count("\n"))
    return has_one_ending and not re.search(r"[\0\ud800-\udfff]", text)


def _json(value: object) -> Markup:
    return escape(json.dumps(value))


def _query(text: str) -> str:
    return quote(lossless.escape(text))


def _local_time(microseconds: int) -> Markup:
    stamp = wording.timestamp(microseconds)
    return Markup('<time datetime="{}">{} UTC</time>').format(stamp, stamp[:19].replace("T", " "))


@cache
def _static(*names: str) -> str:
    return "\n".join((files(str(__package__)) / "static" / name).read_text("utf-8") for name in names)


def content_policy() -> str:
    """The Content-Security-Policy header.

    The script and the style are inline and allowed by hash, because a browser that has not signed in can fetch nothing.
    """
    script, style = (
        base64.b64encode(sha256(text.encode()).digest()).decode() for text in (_static(*_SCRIPTS), _static(*_STYLES))
    )
    return (
        f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


@cache
def _templates() -> Environment:
    templates: Any = Environment(
        loader=PackageLoader(str(__package__)),
        autoescape=True,
        finalize=_safely,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "lines": _lines,
        "prose": _prose,
        "markdown": markdown,
        "exact": escape,
        "is_editable": _is_editable,
        "json": _json,
        "query": _query,
        "time": _local_time,
        "size": wording.size,
        "counted": wording.counted,
        "figure_label": wording.figure_label,
    }
    templates.globals |= {
        "script": Markup(_static(*_SCRIPTS)),
        "style": Markup(_static(*_STYLES)),
        "figure": wording.figure,
        "step_on_a_page": step_on_a_page,
        "fields_of": fields_of,
        "diff_page": diff_page,
        "cost_in_words": cost_in_words,
        "steps_in_words": steps_in_words,
        "LIVE": LIVE,
        "REPLACEABLE": REPLACEABLE,
        "ACTED": ACTED,
    }
    return templates


def page(request: Request, name: str, values: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    site, credential = request.app.state.site, getattr(request.state, "credential", None)
    shared: dict[str, Any] = {
        "credential": credential,
        "decides": credential and credential.role == "reviewer",
        "tools": {tool.name: tool for tool in site.tools},
        "path": request.scope["path"],
        "origin": origin_of(request),
        "has_provider": site.provider is not None,
        "with_query": partial(_with_query, request),
        "waiting": 0,
    }
    # An error page must be shown even if the store cannot be read.
    if status == 200 and credential:
        viewer = Caller(site, credential).viewer
        shared |= {"now": viewer.now(), "files_of": partial(site.file_lists.of, viewer, credential.role)}
        shared |= {"waiting": viewer.waiting_for_a_person(), "folders": viewer.allowed_folders()}
        shared |= {
            "last_review_of": viewer.workspaces.reviews.last_before,
            "wished_push": viewer.workspaces.wished_push,
        }
    return HTMLResponse(_templates().get_template(f"{name}.html").render({**shared, **values}), status)


def origin_of(request: Request) -> str:
    return request.app.state.site.settings.public_url or f"{request.url.scheme}://{request.headers.get('host')}"


def _with_query(request: Request, **changes: object) -> Markup:
    """The request's query with some values replaced. A value of None is left out."""
    changed = {name: value if value is None else lossless.escape(str(value)) for name, value in changes.items()}
    values = {name: value for name, value in {**request.query_params, **changed}.items() if value is not None}
    return escape(f"?{urlencode(values)}")


def error_page(request: Request, error: SaysoError) -> HTMLResponse:
    return page(request, "sign_in" if error.code == "unauthorized" else "error", {"error": error}, error.http_status)
