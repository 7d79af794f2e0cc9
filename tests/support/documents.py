"""The pages of the docs, and the examples in them."""

import re
from pathlib import Path


def page(name):
    return (Path(__file__).parents[2] / "docs" / name).read_text()


def blocks(name):
    """The code blocks of a page of the docs, each with its language."""
    return re.findall(r"(?s)```(\w+)\n(.*?)```", page(name))


def examples(name, language):
    return [code for each, code in blocks(name) if each == language]
