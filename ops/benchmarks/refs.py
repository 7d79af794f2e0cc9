"""The card of many new refs in a long history, beside a tenth of each."""

import subprocess
from pathlib import Path

from .measuring import medians, report, scratch_home
from .processes import run_card, sayso, shell, wrap


def _repository(folder: Path, commits: int) -> None:
    commit = "commit refs/heads/main\ncommitter Bench <bench@example.com> {0} +0000\n"
    commit += "data 2\nA\nM 644 inline a\ndata 6\n{0:06}\n"
    folder.mkdir()
    shell(folder, "git init -qb main")
    stream = "".join(commit.format(number) for number in range(commits))
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=folder, check=True)
    shell(folder, "git reset -q --hard")
    sayso(folder, "allow", ".")


def _card(folder: Path, refs: int) -> float:
    tag = f'git rev-list -{refs} main | sed "s|.*|create refs/tags/$RANDOM-& &|" | git update-ref --stdin'
    wrapped = wrap(folder, tag)
    seconds = wrapped.card + run_card(folder, wrapped.cards[0])
    shell(folder, "git tag | sed 's|^|delete refs/tags/|' | git update-ref --stdin")
    return seconds


def run() -> None:
    with scratch_home() as root:
        _repository(large := root / "home/large", 10_000)
        _repository(small := root / "home/small", 1_000)
        found = medians({"large": lambda: _card(large, 1_000), "small": lambda: _card(small, 100)}, 3)
    report("Making and running a card of 1,000 refs, beside 100", found["large"], found["small"], "at most 5")
