import os
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the umask in /proc")
def test_a_new_file_gets_its_mode_in_a_program_whose_name_is_not_text(world):
    # The kernel cuts a program's name at 15 bytes, which can be in the middle of a character.
    name, mask = (file := Path("/proc/self/comm")).read_bytes().removesuffix(b"\n"), os.umask(0o027)
    try:
        file.write_bytes("ménage_du_café.py".encode()[:15])
        world.do("write_file", path="new", content="text")
    finally:
        file.write_bytes(name), os.umask(mask)
    assert (world.folder / "new").stat().st_mode & 0o777 == 0o640
