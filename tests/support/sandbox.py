"""For tests of commands."""

import os
import shutil

import pytest

from sayso.adapters.config.settings import Settings
from sayso.adapters.sandbox.bubblewrap.support import sandbox_support
from sayso.engine.core.card import Card


def skip_unless(is_there, what):
    """CI has installed everything, so there a missing program is a failure."""
    return pytest.mark.skipif(not is_there and not os.environ.get("CI"), reason=f"needs {what}")


def needs(program):
    return skip_unless(shutil.which(program), program)


rehearses = skip_unless(sandbox_support(Settings(home="")).rehearses, "bubblewrap 0.11 and user namespaces")


def look(world, command, **options):
    """The result of a command that must change nothing."""
    reading = world.propose("command", command=command, **options)
    assert not isinstance(reading, Card), reading.preview.steps
    return reading.result


def changes(world, card):
    return {os.path.relpath(change.path, world.folder): change.kind for change in card.preview.changes}


def passage(part, kind):
    return "\n".join(each.text for each in part.passages if each.kind == kind)
