"""What the pages make of an error's next step, and of a model's words."""

import ast
import re
from pathlib import Path

import pytest

from sayso.adapters.web.next_steps import step_on_a_page
from sayso.adapters.web.pages.markdown import markdown
from sayso.engine.core.next_step import NextStep, suggest

ROOT = Path(__file__).parents[3]


def steps_in_the_source():
    for path in (each for folder in ("engine", "adapters") for each in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(text)) if "suggest(" in (text := path.read_text()) else ():
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "suggest":
                advice, operation = (getattr(each, "value", None) for each in node.args[:2])
                if isinstance(advice, str) and isinstance(operation, str):
                    yield suggest(advice, operation, "c7k2")


def as_shown(step):
    words, link, page = step_on_a_page(step)
    return f"{words} {link}.".strip() if page else words


def test_every_next_step_is_whole_sentences_with_no_command():
    shown = [*map(as_shown, steps_in_the_source())]
    broken = r"sayso [a-z]| --[a-z]|\b(?:then|and|with|run|use|See)[.:]$|\b(?:and then|with|See)[.:,]|^[a-z]|[^.]$"
    assert (len(shown) > 100, [each for each in shown if re.search(broken, each)]) == (True, [])


@pytest.mark.parametrize(
    ("step", "shown"),
    [
        (
            suggest("Find out what happened, and then", "resolve", "c7k2"),
            "Find out what happened, and then resolve card c7k2.",
        ),
        (suggest("To decide", "review", "p3xw"), "To decide, review the plan."),
        (suggest("See", "doctor"), "Have whoever runs Sayso check it."),
        (NextStep("Pull them first. To drop them, give --force."), "Pull them first."),
    ],
)
def test_a_next_step_is_worded_from_its_data(step, shown):
    assert as_shown(step) == shown


@pytest.mark.parametrize(
    "text",
    [
        "~/Downloads/*.tmp and ~/Stuff/*.bak",
        "2*3*4",
        "2**3**4",
        "*cache*",
        "**/*.py and src/**",
        "a~~b~~",
        "x **a**.py",
    ],
)
def test_stars_that_are_part_of_the_text_stay(text):
    assert markdown(text).striptags() == text


def test_whole_words_can_still_be_bold():
    assert markdown("**Note:** it is **big**, or **`a`**.").count("<strong>") == 3


def test_the_queue_lists_a_large_finished_card_without_reading_its_attachments(world, monkeypatch):
    monkeypatch.setattr("sayso.engine.log.view.MOST_PATHS_UNABRIDGED", 0)
    card = world.do("write_file", path="a", content="a")
    monkeypatch.setattr("sayso.engine.log.view.LogView.attachment", None)
    [listed] = world.operator.last_run(5)
    assert (listed.id, listed.title, listed.undoable) == (card.id, card.title, True)
