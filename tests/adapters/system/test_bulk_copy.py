import os

import pytest

from sayso.adapters.system.bulk_copy import copy_into
from sayso.adapters.system.side_by_side import for_each


@pytest.mark.parametrize(("there", "is_taken"), [("same", True), ("other", False), ("link", False), ("linked", False)])
def test_only_a_lone_file_with_the_same_contents_stands_for_a_copy(scratch, there, is_taken):
    (source := scratch / "source").write_text("text"), source.chmod(0o750), os.utime(source, (5, 5))
    (copy := scratch / "tree" / source.relative_to("/")).parent.mkdir(parents=True)
    (present := scratch / "present").write_text("next" if there == "other" else "text")
    {"link": os.symlink, "linked": os.link}.get(there, os.rename)(present, copy)
    before = copy.stat()
    [(_, copied)] = for_each(copy_into, [str(source)], f"{scratch}/tree")
    after = copy.stat()
    assert (bool(copied), after.st_ino) == (is_taken, before.st_ino)
    assert (after.st_mode, after.st_mtime) == ((0o100750, 5) if is_taken else (before.st_mode, before.st_mtime))
