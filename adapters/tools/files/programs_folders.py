"""For a clean-up: telling caches from installed software and a program's data, which only look like them."""

import os
import re

from ...changes.rebuildable import CACHE_TAG, LOCK_FILES, is_environment, is_rebuildable
from ...changes.trees import DISK
from ...system.places import xdg_folder

# Some programs keep logins, environments or their only history in ~/.cache, so other folders there need a tag.
_DOWNLOAD_CACHES = re.compile(
    "pip|uv|npm|yarn|pnpm|go-build|composer|ccache|sccache|node-gyp|electron|thumbnails|fontconfig|mesa_shader_cache.*"
)
_PROGRAMS_NAMES = re.compile(r"\..*|node_modules|site-packages|.*\.app")
_PROGRAMS_NAMES_AT_HOME = ("Library", "AppData", "Applications", "snap")
# These entries mark an installed environment, or the folder of a database, whose logs are part of its data.
_PROGRAMS_MARKS = ("pyvenv.cfg", "conda-meta", "CURRENT", "PG_VERSION", "ibdata1", "WiredTiger", "meta.properties")


def _cache_home() -> str:
    return os.path.realpath(xdg_folder("XDG_CACHE_HOME", "~/.cache"))


def _holds_any(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in names)


def is_cache(folder: str) -> bool:
    parent, name = os.path.split(folder)
    if parent == _cache_home():
        return _DOWNLOAD_CACHES.fullmatch(name) is not None or _holds_any(folder, (CACHE_TAG,))
    # An installed program comes with no lock file, and an environment may hold packages that no file lists.
    is_installed = (name == "node_modules" and not _holds_any(parent, LOCK_FILES)) or is_environment(DISK, folder)
    return not is_installed and is_rebuildable(DISK, folder)


def is_a_programs(folder: str) -> bool:
    """Whether a folder holds installed software, or what a program keeps for itself."""
    parent, name = os.path.split(folder)
    if _cache_home() in (folder, parent):
        return parent == _cache_home()
    is_at_home = name in _PROGRAMS_NAMES_AT_HOME and parent == os.path.realpath(os.path.expanduser("~"))
    return is_at_home or _PROGRAMS_NAMES.fullmatch(name) is not None or _holds_any(folder, _PROGRAMS_MARKS)
