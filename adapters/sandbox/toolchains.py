"""The folders outside /usr that hold the user's compilers and interpreters. A command sees them read-only."""

import os
from collections.abc import Iterator

from ...engine.core.path_policy import is_within
from ...engine.ports.tools import Context
from ..config.settings import Settings
from .package_caches import cargo_home, place_named_by

# These folders belong to version managers. They are too large to search for denied names before every command.
_MANAGED_TOOLCHAINS = (
    "~/.pyenv", "~/.nvm", "~/.volta", "~/.bun/bin", "~/.deno/bin", "~/.rbenv", "~/.asdf", "~/.sdkman/candidates",
    "~/.cargo/bin", "~/.rustup", "~/go/bin", "~/.local/share/uv/python", "~/.local/share/uv/tools",
    "~/.local/share/mise/installs", "~/.local/share/pipx/venvs", "/home/linuxbrew/.linuxbrew",
)  # fmt: skip
_TOOLCHAINS = ("~/.local/bin",)
_TOOLCHAIN_VARIABLES = ("RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "VOLTA_HOME", "GOROOT", "JAVA_HOME")


def searched_toolchains(settings: Settings) -> list[str]:
    return [*map(os.path.expanduser, _TOOLCHAINS), *settings.toolchains]


def toolchains(root: str, context: Context, settings: Settings) -> list[str]:
    wanted = [*map(os.path.expanduser, _MANAGED_TOOLCHAINS), *_environments(), *searched_toolchains(settings)]
    wanted += (place_named_by(name, "/usr") for name in _TOOLCHAIN_VARIABLES)
    # A variable that names the home folder, or one above it, is no reason to show all that is in there.
    home = os.path.realpath(os.path.expanduser("~"))
    wanted = [
        path for path in (*wanted, f"{cargo_home()}/bin") if path in settings.toolchains or not is_within(home, path)
    ]
    found: list[str] = []
    for path in sorted({os.path.realpath(path) for path in wanted if os.path.exists(path)}):
        if not context.policy.denylist.why(path) and not any(is_within(path, seen) for seen in (root, "/usr", *found)):
            found.append(path)
    return found


def installation_of(program: str) -> str:
    """What a program needs to be shown of itself: its file or, if it is from npm, the packages beside it too."""
    above, is_from_npm, _ = (real := os.path.realpath(program)).partition("/node_modules/")
    return f"{above}/node_modules" if is_from_npm else real


def _environments() -> Iterator[str]:
    """The virtual and conda environments on PATH, and the Pythons that they were made from."""
    for entry in filter(os.path.isabs, os.environ.get("PATH", "").split(os.pathsep)):
        prefix = os.path.dirname(entry.rstrip("/"))
        if not any(os.path.exists(f"{prefix}/{sign}") for sign in ("pyvenv.cfg", "conda-meta")):
            continue
        base = os.path.dirname(os.path.dirname(os.path.realpath(f"{entry}/python")))
        for top in (prefix, base):
            # Only these parts are shown, because some people make a project's own folder the environment.
            yield from (f"{top}/{part}" for part in ("bin", "lib", "include", "pyvenv.cfg"))
            yield from [f"{top}/share", f"{top}/libexec"] if os.path.isdir(f"{top}/conda-meta") else ()
            yield from [f"{top}/lib64"] if not os.path.islink(f"{top}/lib64") else ()
