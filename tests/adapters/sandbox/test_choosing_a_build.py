"""Which bubblewrap is used where there are several."""

import shutil

import pytest

from support.processes import AS_A_USER, in_namespaces
from support.sandbox import bubblewrap_like, confines, sandbox_checks, use_bubblewrap

pytestmark = [confines, pytest.mark.slow]


@pytest.mark.parametrize(
    ("install", "prefix", "used"),
    [
        ("cp $newer /usr/local/bin", [], "/usr/local/bin/bwrap"),
        ("cp $newer /usr/local/bin", AS_A_USER, "/usr/bin/bwrap"),
        ("ln -s $newer /usr/local/bin", [], "/usr/bin/bwrap"),
        ("true", [], "/usr/bin/bwrap"),
    ],
    ids=["installed by root", "the user can change it", "a link into an allowed folder", "only on PATH"],
)
@pytest.mark.sampled
def test_a_newer_one_is_used_unless_a_card_could_have_written_it(world, monkeypatch, install, prefix, used):
    real, ran = shutil.copy(shutil.which("bwrap"), world.root / "real"), world.root / "ran"
    older = bubblewrap_like("0.6.1", world.root / "older", real=real)
    newer = bubblewrap_like("99.0", world.folder / "bwrap", first=f": > {ran}", real=real)
    monkeypatch.setenv("PATH", str(world.folder), prepend=":")
    setup = f"mount --bind {older} /usr/bin/bwrap; mount -t tmpfs none /usr/local/bin; newer={newer}; {install}"
    in_namespaces(f"""
        subprocess.run(["sh", "-ec", {setup!r}], check=True)
        said = subprocess.check_output([*{prefix}, sys.executable, "-m", "sayso", "doctor"], text=True)
        assert " at {used} confines" in said, said
    """)
    assert ran.exists() == (used != "/usr/bin/bwrap")


def test_one_that_does_not_start_gives_way_to_one_that_does(world, cli, monkeypatch):
    broken = bubblewrap_like("99.0", world.root / "broken", first="exit 1")
    use_bubblewrap(monkeypatch, broken, bubblewrap_like("0.9.0", world.root / "older"))
    assert sandbox_checks(cli)[0]["detail"].startswith("bubblewrap 0.9.0 ")
