"""Many files are removed with descriptors held over them."""

import psutil

from sayso.adapters.system.scratch_trees import remove_tree


def test_a_large_tree_goes_without_what_its_links_lead_to_and_leaves_no_descriptor_open(scratch):
    (outside := scratch / "outside").mkdir()
    (outside / "kept").write_text("kept")
    for number in range(600):
        (folder := scratch / f"tree/{number % 7}").mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_text("text")
    (scratch / "tree/1/link").symlink_to(outside)
    (scratch / "top").symlink_to(outside)
    before = psutil.Process().num_fds()
    remove_tree(str(scratch / "tree"))
    remove_tree(str(scratch / "top"))
    assert ((scratch / "tree").exists(), (outside / "kept").read_text()) == (False, "kept")
    assert psutil.Process().num_fds() <= before
