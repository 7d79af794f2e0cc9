"""A model's Markdown as HTML. It can hold no HTML, image or live link of the model's."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from ....engine.core.wording import visible

# These stay as they were typed, because each could hide some of the text, as a backslash in a path would be hidden.
_AS_TYPED = ["link", "image", "autolink", "reference", "entity", "escape", "strikethrough"]
_PARSER = MarkdownIt("js-default", {"breaks": True}).disable(_AS_TYPED)
# These are the characters before and after the opening stars, and before and after the closing ones.
_AROUND_BOLD = re.compile(r"[\s(\"']?\0[^/.*]?\0[^/*]?\0(?:[\s)\"',:;!?].?|\.\s?)?")
_NOT_A_WORD = re.compile(r"[\W_]")


def markdown(text: str) -> Markup:
    lines = [visible(line.expandtabs(4)) for line in text.replace("\r\n", "\n").split("\n")]
    tokens = _PARSER.parse("\n".join(lines))
    # Markdown drops some words, such as a table's extra cells. Such a text is shown plain.
    if _NOT_A_WORD.sub("", "".join(_shown(tokens))) != _NOT_A_WORD.sub("", "".join(lines)):
        return Markup("<p>{}</p>").format(Markup("<br>").join(lines))
    for token in tokens:
        # The content policy allows no style attribute, which is how a table's column is aligned.
        token.attrs.pop("style", None)
        # A heading of the model's must not pass for one of the page's.
        if token.type.startswith("heading_"):
            token.tag, token.attrs = "p", {"class": "heading"} if token.nesting == 1 else {}
        if token.type == "list_item_open" and token.info:
            token.attrs["value"] = token.info
        for mark in _marks_that_are_text(token.children or []):
            mark.type, mark.content = "text", mark.markup
    html: str = _PARSER.renderer.render(tokens, _PARSER.options, {})
    # A wide table scrolls sideways in this box, so that its words stay whole.
    return Markup(
        html.replace("<table>", '<div class="table" tabindex="0"><table>').replace("</table>", "</table></div>")
    )


def _marks_that_are_text(parts: Sequence[Token]) -> list[Token]:
    """Stars and underscores are more often part of a pattern, a sum or a name than they are emphasis.

    So only two stars round whole words count, as in **this**.
    """
    found, opened = list[Token](), list[int]()

    def text_at(index: int) -> str:
        return parts[index].content if 0 <= index < len(parts) and parts[index].type == "text" else ""

    for index, part in enumerate(parts):
        if part.nesting == 1:
            opened.append(index)
        elif part.nesting == -1:
            start = opened.pop()
            edges = text_at(start - 1)[-1:], text_at(start + 1)[:1], text_at(index - 1)[-1:], text_at(index + 1)[:2]
            if part.markup != "**" or not _AROUND_BOLD.fullmatch("\0".join(edges)):
                found += (parts[start], part)
    return found


def _shown(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        # This is a list item's number, or a code block's language.
        yield from token.info.split()[:1]
        yield token.content
