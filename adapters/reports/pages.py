"""Reports as Markdown and HTML. Whatever a file or a model wrote stays text: no link, image or markup."""

import re
from collections.abc import Iterable, Iterator
from html import escape

from ...engine.core.wording import visible
from .outline import Line

_STYLE = """:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem }
p { margin: .15rem 0; white-space: pre-wrap; overflow-wrap: anywhere }
.item { margin-top: .5rem; font-family: ui-monospace, monospace; font-size: .92em }
.detail { margin: 0 0 .5rem 1.5rem; opacity: .85 }
.quote { margin: 0; min-height: .6em; padding-left: .8rem; border-left: 3px solid #8886; font-style: italic }
b { padding: 0 .4em; border-radius: .3em; background: #8883 }
.high, .error, .failed, .refused { color: light-dark(#b3261e, #ff9c94) }
.medium, .pending { color: light-dark(#855700, #f5c15c) }
.ok, .done { color: light-dark(#176b2c, #6fdd8b) }
"""


def page_start(title: str, style: str) -> str:
    """The start of an HTML page that may load nothing and run no script."""
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">\n"""
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n"
    )


def html(lines: Iterable[Line]) -> Iterator[str]:
    yield page_start("Sayso report", _STYLE)
    for line in lines:
        text = f"<bdi>{escape(visible(line.text))}</bdi>"
        label = f'<b class="{escape(line.label)}">{escape(line.label)}</b> ' if line.label else ""
        yield f"<h2>{text}</h2>\n" if line.kind == "heading" else f'<p class="{line.kind}">{label}{text}</p>\n'
    yield "</html>\n"


def markdown(lines: Iterable[Line]) -> Iterator[str]:
    yield "# Sayso report\n"
    for line in lines:
        label = f"**{line.label}** " if line.label else ""
        start = {"heading": "\n## ", "item": "\n- ", "detail": "  - ", "text": "\n", "quote": "\n> "}[line.kind]
        if line.text.strip():
            yield f"{start}{label}{_inert(visible(line.text).strip())}\n"


def _inert(text: str) -> str:
    # Renderers link a bare address even when it is escaped, but never one in a code span.
    pieces = re.split(r"(\S*(?:://|www\.|@)\S*)", text)
    return "".join(_code(piece) if index % 2 else _escaped(piece) for index, piece in enumerate(pieces))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~#$]|^[-+=]", r"\\\g<0>", text)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"
