"""The rules of the source's layout that import-linter cannot express."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def files_matching(pattern, *folders):
    paths = (path for folder in folders for path in sorted((ROOT / folder).rglob("*.py")))
    return {str(path.relative_to(ROOT)) for path in paths if re.search(pattern, path.read_text())}


@pytest.mark.parametrize(
    ("pattern", "home"),
    [
        (
            r"sys\.platform|os\.name\b|(has|get)attr\(os\b|geteuid|ctypes|fcntl|msvcrt|open\(f?\"/proc/",
            "adapters/system/",
        ),
        (r'"--(ro-bind|bind|overlay|tmpfs|unshare)|"bwrap"', "adapters/sandbox/bubblewrap/"),
        (r"flock\(|\.locking\(|filelock import", "adapters/system/locks.py"),
    ],
    ids=["what differs by OS", "bubblewrap's arguments", "file locks"],
)
def test_it_is_all_in_one_place(pattern, home):
    found = files_matching(pattern, "engine", "adapters")
    assert found
    assert [path for path in found if not path.startswith(home)] == []


def test_each_package_says_what_it_is_for():
    packages = [path for folder in ("engine", "adapters") for path in (ROOT / folder).rglob("__init__.py")]
    assert [path for path in packages if len((ast.get_docstring(ast.parse(path.read_text())) or "").split()) < 12] == []


def test_no_test_patches_a_private_name():
    assert files_matching(r"""(setattr|after_calls_of)\([^)]*["'.]_[A-Za-z]""", "tests") == set()
