"""Rehearsing changes nothing, applying equals running, and undoing restores: on random trees and commands."""

import os
import random
import shlex
import shutil
import stat
import subprocess

from sayso.engine.views.cards import CardView
from support.world import tree

NAMES = ["a", "b", "c d", ".git", "é\udcff"]
COMMANDS = [
    "echo {n} > {0}", "echo {n} >> {0}", "printf 'x\\r\\n\\0{n}' > {0}", ": > {0}", "touch {0}", "rm -rf {0}",
    "mkdir -p {0}", "mv {0} {1}", "ln -sfn {name} {0}", "chmod 7{n}0 {0}", "sed -i s/1/2/ {0}",
    "rm -rf {0}; mkdir {0}", "rm -rf {0}; echo {n} > {0}", "rm -rf {0}; mkdir -p {0}/{name}/a", "rmdir {0}",
    "mv {0} {1}", "mv {0} new{n}", "mv -T {0} t && mv -T {1} {0}; mv -T t {1}", "mkdir -p in{n}; mv {0} in{n}/",
    "[[ {1}/ != {0}/* && {1} != $(dirname {0}) ]] && cp -RP {0} {1}",
    "truncate -s {n}M {0}", "setfattr -n user.tag -v {n} {0}", "setfattr -x user.tag {0}", "setfacl -b {0}",
]  # fmt: skip
# A card with one of these warnings has said that the result may differ from a real run's, in the owners or the ACLs.
ADMISSIONS = (
    "Replaced by a new file",
    "Copied with its time",
    "May be a removed item",
    "Was a link",
    "Takes the group",
)


def plant(folder, dice, team, depth=0):
    for name in dice.sample(NAMES, dice.randint(0 if depth else 3, 4)):
        path, kind = folder / name, dice.random()
        if kind < 0.4 and depth < 2:
            path.mkdir()
            decorate(path, dice, team, [0o755, 0o700, 0o2775])
            plant(path, dice, team, depth + 1)
        elif kind < 0.9:
            path.write_bytes(dice.choice([b"", b"1\n", b"1\r\n2", b"\0\1\2"]))
            if dice.random() < 0.2:
                os.truncate(path, 3_000_000)
            decorate(path, dice, team, [0o644, 0o600, 0o755])
        else:
            path.symlink_to(dice.choice(NAMES))
        # Times that differ are what tells two equal files apart, as they do in a real folder.
        os.utime(path, (0, dice.randrange(1, 10**9)), follow_symlinks=False)


def decorate(path, dice, team, modes):
    if dice.random() < 0.3:
        os.chown(path, -1, team)
    path.chmod(dice.choice(modes))
    if dice.random() < 0.3:
        os.setxattr(path, "user.tag", dice.choice([b"red", b"\0\xff"]))
    if dice.random() < 0.3:
        entry = f"g:{team}:rwx" + (f",d:g:{team}:rx" if path.is_dir() and dice.random() < 0.5 else "")
        subprocess.run(["setfacl", "-m", entry, path], check=True)


def random_command(dice, existing, most):
    def path():
        known = dice.choice(existing or NAMES)
        return shlex.quote(dice.choice([known, known, os.path.join(os.path.dirname(known), dice.choice(NAMES))]))

    chosen = dice.choices(COMMANDS, k=dice.randint(1, most))
    return "; ".join(each.format(path(), path(), n=dice.randint(0, 7), name=dice.choice("ab")) for each in chosen)


def state(folder):
    """A tree's contents, modes, groups, attributes and ACLs."""
    found = {}
    for name, (content, mode) in tree(folder).items():
        path = folder / name
        status, names = path.lstat(), os.listxattr(path, follow_symlinks=False)
        attributes = {each: os.getxattr(path, each) for each in names if each.startswith(("user.", "system."))}
        found[name] = (hash(content), oct(mode), status.st_gid, attributes)
    return found


def differences(one, other):
    return {name: (one.get(name), other.get(name)) for name in {*one, *other} if one.get(name) != other.get(name)}


def without_ownership(found):
    return {name: (content, stat.S_IFMT(int(mode, 8))) for name, (content, mode, *_) in found.items()}


def holes(folder):
    statuses = {name: (folder / name).lstat() for name in tree(folder)}
    return {name for name, status in statuses.items() if status.st_blocks * 512 + 500_000 < status.st_size}


def check(world, seed, team):
    """Return how many cards there were, how many of them renamed something, and how many admitted a difference."""
    (copy := world.root / "copy").mkdir()
    plant(world.folder, random.Random(seed), team), plant(copy, random.Random(seed), team)
    dice, stacked = random.Random(seed), seed % 3 != 0
    cards, expected, applied, admitted = [], [state(copy)], [state(world.folder)], 0

    expected_holes, applied_holes = [holes(copy)], [holes(world.folder)]

    def apply(number, *, exactly):
        card, wanted = cards[number], expected[number + 1]
        assert world.apply(card).outcome.warnings == (), card.target
        applied.append(state(world.folder)), applied_holes.append(holes(world.folder))
        assert applied_holes[-1] >= expected_holes[number + 1], (seed, card.target)
        pair = (applied[-1], wanted) if exactly else map(without_ownership, (applied[-1], wanted))
        assert not (found := differences(*pair)), (seed, card.target, found)

    for _ in range(4):
        command = random_command(dice, sorted(tree(copy)), 3)
        subprocess.run(["bash", "-c", command], cwd=copy, capture_output=True)
        card = world.propose("command", command=command, plan=cards[0].plan if cards and stacked else None)
        assert state(world.folder) == applied[-1]
        if not isinstance(card, CardView):
            assert not (found := differences(*map(without_ownership, (state(copy), expected[-1])))), (command, found)
            # A file that is removed and made again with the same contents keeps its ownership, and so is no change.
            if state(copy) != expected[-1]:
                assert "rm -rf" in command, (seed, command)
                break
            continue
        cards.append(card), expected.append(state(copy)), expected_holes.append(holes(copy))
        # From here on the two trees may differ, so no further command can be compared.
        if admitted := any(warning.startswith(ADMISSIONS) for warning in card.warnings):
            break
        if not stacked:
            apply(len(cards) - 1, exactly=True)
    for number in range(len(applied) - 1, len(cards)):
        apply(number, exactly=not (admitted and number == len(cards) - 1))
    if seed % 2 and world.trash.exists():
        world.trash.rename(world.root / "emptied")
    for card, before, sparse in reversed(list(zip(cards, applied, applied_holes, strict=False))):
        world.do("undo", card=card.id)
        assert holes(world.folder) >= sparse, (seed, "undo", card.target)
        assert not (found := differences(state(world.folder), before)), (seed, "undo", card.target, found)
    for folder in (copy, world.folder, world.root / "emptied"):
        shutil.rmtree(folder, ignore_errors=True)
    world.folder.mkdir(), os.chdir(world.folder)
    return len(cards), sum(bool(card.figures["renamed"]) for card in cards), int(admitted)
