import os
import subprocess

import pytest

from sayso.adapters.tools.files.startup import Places, list_startup
from support.world import refused


def test_a_listing_describes_each_entry_and_pages(world):
    os.utime(world.file("a", "12345"), (0, 86_400))
    (world.folder / "b").mkdir(), (world.folder / "c").symlink_to("/etc"), os.mkfifo(world.folder / "d")
    entries = world.read("list_folder", path="~/work")["entries"]
    assert [entry["kind"] for entry in entries] == ["file", "folder", "link", "pipe"]
    assert (entries[0]["size_bytes"], entries[0]["modified_at"]) == (5, "1970-01-02T00:00:00.000000Z")
    page = world.read("list_folder", path=".", offset=1, limit=2)
    assert (page["entries"], page["total"], page["omitted"]) == (entries[1:3], 4, 2)


def test_only_a_folder_that_exists_can_be_read(world):
    for tool in ("list_folder", "scan_storage"):
        with refused("bad_argument"):
            world.read(tool, path=world.file())
        with refused("file_not_found"):
            world.read(tool, path="missing")


def test_a_scan_agrees_with_du(world):
    for number in range(1, 30):
        world.file(f"folder-{number % 3}/deep/{number}", "x" * number * 1000)
    os.link(world.folder / "folder-2/deep/29", world.folder / "folder-2/twin")
    (world.folder / "loop").symlink_to(world.home)
    os.truncate(world.file("sparse", ""), 10**9)
    scan = world.read("scan_storage", path=".", limit=2)
    du = subprocess.run(["du", "-s", "-B1", "."], capture_output=True, check=True).stdout
    assert scan["disk_bytes"] == int(du.split()[0])
    assert [file["size_bytes"] for file in scan["largest_files"]] == [29_000, 28_000]
    assert (scan["files"], scan["folders"]) == (32, 6)
    assert scan["largest_entries"][0]["path"].endswith("folder-2")


@pytest.mark.parametrize("text", ["<plist><key>a</key></plist>", '<?xml version="1.0" encoding="none"?><plist/>'])
def test_a_damaged_launch_agent_is_skipped_and_the_rest_are_listed(world, text):
    damaged, profile = world.home / "Library/LaunchAgents/a.plist", world.home / ".profile"
    damaged.parent.mkdir(parents=True), damaged.write_text(text), profile.write_text("umask 022")
    result = list_startup(Places(str(world.home), str(world.home), has_system=False), None, world.context()).result
    assert [each["path"] for each in result["skipped"]] == [str(damaged)]
    assert [each["subject"] for each in result["findings"]] == [str(profile)]
