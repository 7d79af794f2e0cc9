"""The settings of the person's tools, such as the index that packages come from. A sandbox gets them without logins."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ....engine.core.path_policy import ancestors
from .installations import names_in
from .logins import without_logins
from .places import in_home

_IN_HOME = (
    *(".bundle/config", ".bunfig.toml", ".cargo/config", ".cargo/config.toml", ".condarc", ".config/conda/.condarc"),
    *(
        ".config/go/env",
        ".config/jj/config.toml",
        ".config/mise/config.toml",
        ".config/pip/pip.conf",
        ".config/ruff/ruff.toml",
        ".config/ruff/pyproject.toml",
        ".config/black",
        ".gemrc",
    ),
    *(".config/pnpm/config.yaml", ".config/pnpm/rc", ".config/pypoetry/config.toml", ".config/uv/uv.toml", ".hgrc"),
    *(".gradle/gradle.properties", ".gradle/init.gradle", ".jjconfig.toml", ".m2/settings.xml", ".m2/toolchains.xml"),
    *(".mambarc", ".npmrc", ".pip/pip.conf", ".tool-versions", ".yarnrc", ".yarnrc.yml"),
)
IN_AN_INSTALLATION = ("etc/npmrc", "pip.conf", ".condarc", "conf/settings.xml")
# An installation, or the system, can hold the settings of a package manager under these names too.
OF_A_PACKAGE_MANAGER = ("/npmrc", "/pip.conf", "/settings.xml", "condarc", "/uv.toml", "/gitconfig", "/wgetrc")
_LOOKED_FOR_ABOVE = re.compile(
    r"\.[\w-]+[-_]versions?|\.(?:nvm|sdkman|prettier|stylelint|shellcheck|pylint)rc(?:\.\w+)?|\.editorconfig|\.clang-(?:format|tidy)"
    r"|\.?(?:mise(?:\.local)?|ruff|rustfmt|clippy)\.toml|rust-toolchain(?:\.toml)?|\.rubocop\.yml"
)
_MOST_BYTES = 1_000_000
# A sandbox is given its proxy and its certificates by variables, and these settings would win over those.
_NAMES_CERTIFICATES = re.compile(
    r"""(?im)^\s*(?:cafile|cert|ssl_verify|cainfo|\w*caFilePath)[\s=:"']+([/~][^"'\r\n]*)"""
)
_NAMES_A_PROXY = re.compile(r"""(?i)\s*(?!go)(?:[\w.-]*proxy(?:host|port|user|_servers)?)["']?\s*[=:\s]""")


def in_the_home() -> Iterator[str]:
    return map(in_home, _IN_HOME)


def above(roots: Iterable[str]) -> Iterator[str]:
    """The files that tools look for in the folders above a project, such as one that chooses a version."""
    for folder in {each for root in roots for each in ancestors(root)}:
        yield from (f"{folder}/{name}" for name in filter(_LOOKED_FOR_ABOVE.fullmatch, names_in(folder)))


def read_small(path: str) -> bytes | None:
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= _MOST_BYTES:
            with open(path, "rb") as file:
                return file.read()
    return None


def certificates_named_in(data: bytes) -> list[str]:
    return [os.path.expanduser(each.strip()) for each in _NAMES_CERTIFICATES.findall(os.fsdecode(data))]


def for_a_sandbox(data: bytes) -> bytes:
    return without_logins(data, lambda line: _NAMES_A_PROXY.match(line) or _NAMES_CERTIFICATES.match(line))
