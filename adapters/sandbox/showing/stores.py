"""Where package managers keep what they have downloaded. A sandbox can read these, and its writes stay private."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from glob import glob

from ...system.places import home
from ...system.volumes import mount_points, volume_root
from .places import in_home

# This maps each store to the command that uses it. Build caches are not here, as they hold other projects' work.
_STORES = {
    ".bun/install/cache": "bun",
    ".cache/Cypress": "",
    ".cache/ms-playwright": "",
    ".cache/node/corepack": "",
    ".cache/pip": "pip",
    ".cache/pnpm": "",
    ".cache/pre-commit": "pre-commit",
    ".cache/puppeteer": "",
    ".cache/uv": "uv",
    ".cache/yarn": "",
    ".cargo/git": "",
    ".cargo/registry": "cargo",
    ".conda/pkgs": "",
    ".gradle/caches/modules-2": "gradle",
    ".gradle/jdks": "",
    ".gradle/wrapper": "",
    ".m2/repository": "mvn",
    ".m2/wrapper": "",
    ".npm/_cacache": "npm",
    ".npm/_npx": "",
    ".nuget/packages": "dotnet",
    ".yarn/berry/cache": "",
    "go/pkg/mod": "go",
}
# Tools write their locks and logs in these folders, so a sandbox has empty ones of its own.
WRITTEN_BY_TOOLS = (
    *(".bun", ".cache", ".cargo", ".conda", ".gradle", ".local/share/pnpm", ".local/state", ".m2", ".npm", ".nuget"),
    *(".yarn", "go"),
)
# pre-commit keeps other projects' unstaged changes in its store, conda its addresses, and uv its builds of projects.
_NOT_PACKAGES = ("patch[0-9]*", "*.log", "urls", "urls.txt", "sdists-v*/editable", "sdists-v*/path")
_REPOSITORIES = ("repo*/.git", "db/*", "cache/vcs/*", "git-v*/db/*/.git", "git-v*/checkouts/*/*/.git")
_WITH_ADDRESSES = (
    "db.db",
    "cache/vcs/*.info",
    *(f"{each}/{name}" for each in _REPOSITORIES for name in ("config", "FETCH_HEAD")),
)


def stores(commands: Collection[str], of_pnpm: str) -> Iterator[str]:
    """The stores that exist, and those that one of these commands would make."""
    for name, command in _STORES.items():
        if os.path.isdir(path := in_home(name)) or command in commands:
            yield path
    if os.path.isdir(of_pnpm) or "pnpm" in commands:
        yield of_pnpm


def not_packages(store: str) -> list[str]:
    return [f"{store}/{name}" for pattern in _NOT_PACKAGES for name in glob(pattern, root_dir=store)]


def with_addresses(store: str) -> list[str]:
    """The files in which a store keeps the addresses of the repositories that it has fetched."""
    return [f"{store}/{name}" for pattern in _WITH_ADDRESSES for name in glob(pattern, root_dir=store)]


def pnpm_store(folder: str) -> str:
    """The store that pnpm uses for a project, and writes into it. In a sandbox, it would choose another."""
    chosen = [os.environ.get(f"{tool}_config_store_dir", "") for tool in ("pnpm", "npm")]
    for name in (".npmrc", ".config/pnpm/rc", ".config/pnpm/config.yaml"):
        with suppress(OSError), open(in_home(name), "rb") as file:
            chosen += re.findall(r"(?m)^store(?:-dir|Dir)\s*[=:]\s*(\S+)", os.fsdecode(file.read()))
    if store := next(filter(os.path.isabs, map(os.path.expanduser, chosen)), None):
        return os.path.normpath(store)
    with suppress(OSError):
        if os.stat(folder).st_dev != os.stat(home()).st_dev:
            return os.path.join(volume_root(folder, mount_points()), ".pnpm-store")
    return in_home(".local/share/pnpm/store")
