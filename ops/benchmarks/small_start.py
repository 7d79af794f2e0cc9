"""`sayso wrap -- true` in a small folder, beside another sandbox for agents. That one needs socat and ripgrep."""

from .measuring import medians, plant, report, scratch_home
from .processes import SAYSO, sayso, shell


def run() -> None:
    with scratch_home() as root:
        plant(folder := root / "home/project", 100)
        sayso(folder, "allow", ".")
        shell(root, "npm install --silent --ignore-scripts --prefix srt @anthropic-ai/sandbox-runtime")
        trials = {
            "ours": lambda: shell(folder, f"{SAYSO} wrap -- true 2> /dev/null"),
            "srt": lambda: shell(folder, f"{root}/srt/node_modules/.bin/srt true"),
        }
        found = medians(trials, 7)
    report("sayso wrap -- true, beside srt true", found["ours"], found["srt"], "at most 1.3")
