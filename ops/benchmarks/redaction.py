"""How much ordinary code redaction alters, and how its time grows on text that is made to slow it."""

import sysconfig
from pathlib import Path

from sayso.engine.core.redaction import redact
from sayso.engine.core.token_formats import TOKEN_FORMATS

from .measuring import timed

_TESTS = {"test", "tests", "idle_test"}
_AWKWARD = ("password", "password=", "token: ", 'secret = "', "--api-key ", "a://b:", "sk-", "eyJ", "_key=aaaa")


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


def _worst_case() -> None:
    def slowest(length: int) -> float:
        return max(timed(lambda piece=piece: redact(piece * (length // len(piece)))) for piece in _AWKWARD)

    print(f"The slowest awkward text: {slowest(100_000):.2f} s for 100 kB, {slowest(1_000_000):.2f} s for 1 MB")


def run() -> None:
    prefixes = sum(len(each.prefixes.split()) for each in TOKEN_FORMATS)
    print(f"Token formats: {len(TOKEN_FORMATS)}, with {prefixes} prefixes")
    _share_altered("Python's library", "stdlib")
    _share_altered("The installed packages", "purelib")
    _worst_case()
