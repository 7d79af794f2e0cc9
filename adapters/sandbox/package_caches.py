"""Where package managers keep what they have downloaded, so that a command without a network can still use it."""

import os
import re
from contextlib import suppress

from ...engine.core.redaction import redact

# A line of cargo's settings that matches this is left out, whether or not it holds a recognised secret.
_ABOUT_LOGINS = re.compile(r"(?i)auth|token|passw|secret|credential|username|email|://[^/]*@")


def place_named_by(variable: str, usual: str) -> str:
    written = os.environ.get(variable, "").partition(os.pathsep)[0]
    return os.path.realpath(written if os.path.isabs(written) else os.path.expanduser(usual))


def cargo_home() -> str:
    return place_named_by("CARGO_HOME", "~/.cargo")


def package_caches(private: str) -> dict[str, str]:
    """Each cache that exists, and where the command looks for it. `private` is the command's scratch folder."""
    caches, go = place_named_by("XDG_CACHE_HOME", "~/.cache"), place_named_by("GOPATH", "~/go")
    in_place = (
        f"{cargo_home()}/registry",
        f"{cargo_home()}/git",
        place_named_by("GOMODCACHE", f"{go}/pkg/mod"),
        place_named_by("GRADLE_USER_HOME", "~/.gradle") + "/caches",
        os.path.realpath(os.path.expanduser("~/.m2/repository")),
    )
    found = {path: path for path in in_place}
    found |= {f"{caches}/{name}": f"{private}/cache/{name}" for name in ("pip", "uv", "yarn")}
    found |= {place_named_by("npm_config_cache", "~/.npm") + "/_cacache": f"{private}/npm/_cacache"}
    return {source: seen_as for source, seen_as in found.items() if os.path.isdir(source)}


def cargo_settings() -> str:
    """Cargo's settings, less logins. They say which registry its cache was filled from."""
    with suppress(OSError, UnicodeError), open(f"{cargo_home()}/config.toml", encoding="utf-8-sig") as file:
        return "".join(line for line in file if not _ABOUT_LOGINS.search(line) and redact(line) == line)
    return ""
