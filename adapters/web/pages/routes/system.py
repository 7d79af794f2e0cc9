"""The System page: folders, storage, processes and ports."""

import os
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from .....engine.core.arguments import Request as ToolRequest
from .....engine.core.errors import BadInput, Refusal
from .....engine.core.path_policy import ancestors, is_within
from .....engine.views.cards import Cards
from ....system.places import warning_about
from ...callers import Reviewer
from ...responses import answer
from ..process_tree import as_tree
from ..rendering import page
from ..treemap import tiles

router = APIRouter()
Count = Annotated[int, Query(ge=1, le=10_000)]
_MOST_READ = 1_000
_MOST_TILES = 40


@router.get("/system")
def system(
    request: Request,
    operator: Reviewer,
    name: str = "",
    sort: Literal["memory", "cpu"] = "memory",
    processes: Count = 12,
) -> Response:
    read, policy = operator.read, operator.policy()
    sockets: Any = read("list_sockets", {"limit": _MOST_READ}).result
    listed: Any = read("list_processes", {"name": name.strip() or None, "sort": sort, "limit": _MOST_READ}).result
    # A search and the busiest are plain lists, because in a tree their idle ancestors would come first.
    found, is_a_tree = listed["processes"], sort == "memory" and not name
    everyone: Any = read("list_processes", {"limit": _MOST_READ}).result if name else listed
    values = {
        "names": {each["pid"]: each["name"] for each in everyone["processes"]},
        "overview": read("system_overview", {}).result,
        "tree": [*as_tree(found, processes)] if is_a_tree else [(each, 0) for each in found[:processes]],
        "process_count": listed["total"],
        "can_show_more": processes < len(listed["processes"]),
        "name": name,
        "sort": sort,
        "sockets": sockets,
        "listeners": [each for each in sockets["sockets"] if "remote_address" not in each],
        "warnings": {folder: warning_about(folder) for folder in policy.allowed},
        "exposed": policy.exposed,
    }
    return page(request, "system", values)


@router.post("/system/ports/{port}/stop")
def stop_what_holds(operator: Reviewer, port: int) -> Response:
    """Propose ending a server together with its workers, which all hold its port."""
    found: Any = operator.read("port_owner", {"port": port}).result
    holders = {each["pid"]: each.get("parent_pid") for each in found["owners"] if each["pid"]}
    if not (servers := [pid for pid, parent in holders.items() if parent not in holders]):
        raise Refusal("process_not_found", f"No process of yours holds port {port} now.", "Load the page again.")
    wanted = [ToolRequest("terminate", {"pid": pid, "children": pid in holders.values()}) for pid in servers]
    return answer(Cards.of(operator.propose(wanted)))


@router.get("/system/storage")
def storage(request: Request, operator: Reviewer, folder: str = "", entries: Count = 12) -> Response:
    """The storage panel. The System page fetches it after loading, because a scan can be slow."""
    allowed = operator.allowed_folders()
    folder = folder or next(filter(os.path.isdir, allowed), allowed[0] if allowed else "")
    values: dict[str, Any] = {"scan": None, "error": None, "trash_bytes": operator.trash_bytes(), "trail": []}
    try:
        scan: Any = operator.read("scan_storage", {"path": folder, "limit": max(entries + 1, _MOST_TILES)}).result
    except (Refusal, BadInput) as error:
        return page(request, "storage", values | {"error": error})
    largest = [each | {"opens": _is_folder(each["path"])} for each in scan["largest_entries"]]
    mapped = [each for each in largest[:_MOST_TILES] if each["disk_bytes"]]
    if mapped and (rest := scan["disk_bytes"] - sum(each["disk_bytes"] for each in mapped)) > 0:
        mapped.append({"path": None, "disk_bytes": rest, "opens": False})
    trail = [each for each in (scan["path"], *ancestors(scan["path"])) if any(is_within(each, a) for a in allowed)]
    values |= {"scan": scan, "entries": largest[:entries], "has_more": len(largest) > entries, "trail": trail[::-1]}
    map_tiles = tiles([each["disk_bytes"] for each in mapped])
    return page(request, "storage", values | {"tiles": [*zip(mapped, map_tiles, strict=True)]})


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
