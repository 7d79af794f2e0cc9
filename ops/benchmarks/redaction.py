"""How much ordinary code redaction alters, and how its time grows on text that is made to slow it."""

import sysconfig
from pathlib import Path

from sayso.engine.core.redaction import redact
from sayso.engine.core.token_formats import TOKEN_FORMATS

from .measuring import timed

_TESTS = {"test", "tests", "idle_test"}
_AWKWARD = ("password", "password=", "token: ", 'secret = "', "--api-key ", "a://b:", "sk-", "eyJ", "_key=aaaa")


def _library() -> None:
    root = Path(sysconfig.get_path("stdlib"))
    paths = [path.relative_to(root) for path in root.rglob("*.py") if "site-packages" not in path.parts]
    texts = {path: (root / path).read_text(errors="replace") for path in paths}
    altered = {path for path, text in texts.items() if redact(text) != text}
    code = {path for path in paths if _TESTS.isdisjoint(path.parts)}
    for name, among in (("without its tests", code), ("with them", {*paths})):
        count = len(altered & among)
        print(f"Files altered in Python's library, {name}: {count} of {len(among):,} ({count / len(among):.2%})")
    print(f"Those outside its tests: {', '.join(sorted(map(str, altered & code)))}")
    seconds = timed(lambda: [*map(redact, texts.values())])
    print(f"Speed on that code: {sum(map(len, texts.values())) / seconds / 1e6:.0f} MB a second")


def _worst_case() -> None:
    def slowest(length: int) -> float:
        return max(timed(lambda piece=piece: redact(piece * (length // len(piece)))) for piece in _AWKWARD)

    print(f"The slowest awkward text: {slowest(100_000):.2f} s for 100 kB, {slowest(1_000_000):.2f} s for 1 MB")


def run() -> None:
    prefixes = sum(len(each.prefixes.split()) for each in TOKEN_FORMATS)
    print(f"Token formats: {len(TOKEN_FORMATS)}, with {prefixes} prefixes")
    _library()
    _worst_case()
