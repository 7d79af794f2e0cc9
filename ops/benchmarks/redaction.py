"""How much ordinary code redaction alters, how many passwords it misses, and how its time grows on awkward text."""

import random
import string
import sysconfig
from pathlib import Path

from sayso.engine.core.redaction import redact
from sayso.engine.core.token_formats import TOKEN_FORMATS

from .measuring import timed

_TESTS = {"test", "tests", "idle_test"}
_AWKWARD = ("password", "password=", "token: ", 'secret = "', "--api-key ", "a://b:", "sk-", "eyJ", "_key=aaaa")
_SETTINGS = ("DB_PASSWORD={}", "password={}", "  password: {}", "password = {}", '"secret": "{}"', "app --password {}")
_SIGNS = ("", "!@#$%^&*()", "!#$%&()*+,-./:;<=>?@[]^_{|}~")


def _share_altered(name: str, place: str) -> None:
    root = Path(sysconfig.get_path(place))
    paths = [path.relative_to(root) for path in root.rglob("*.py")]
    texts = {path: (root / path).read_text(errors="replace") for path in paths if "site-packages" not in path.parts}
    altered: set[Path] = set()
    seconds = timed(lambda: altered.update(path for path, text in texts.items() if redact(text) != text))
    print(f"{name}, at {sum(map(len, texts.values())) / seconds / 1e6:.1f} MB a second:")
    code = {path for path in texts if _TESTS.isdisjoint(path.parts)}
    for part, among in (("without tests", code), ("with tests", {*texts})):
        print(f"  {part}, {len(altered & among)} of {len(among):,} files ({len(altered & among) / len(among):.2%})")


def _share_missed(length: int) -> None:
    dice = random.Random(0)
    for signs in _SIGNS:
        alphabet = string.ascii_letters + string.digits + signs
        cases = [(line, "".join(dice.choices(alphabet, k=length))) for line in _SETTINGS for _ in range(2_000)]
        missed = sum(password in redact(line.format(password)) for line, password in cases)
        print(f"Random passwords with signs {signs!r}: {missed} of {len(cases):,} missed ({missed / len(cases):.2%})")


def _worst_case() -> None:
    def slowest(length: int) -> float:
        return max(timed(lambda piece=piece: redact(piece * (length // len(piece)))) for piece in _AWKWARD)

    print(f"The slowest awkward text: {slowest(100_000):.2f} s for 100 kB, {slowest(1_000_000):.2f} s for 1 MB")


def run() -> None:
    prefixes = sum(len(each.prefixes.split()) for each in TOKEN_FORMATS)
    print(f"Token formats: {len(TOKEN_FORMATS)}, with {prefixes} prefixes")
    _share_altered("Python's library", "stdlib")
    _share_altered("The installed packages", "purelib")
    _share_missed(16)
    _worst_case()
