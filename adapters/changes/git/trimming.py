"""Taking some hunks out of the versions of a file that a program has committed or staged."""

from collections.abc import Callable, Mapping

from .program import Git

Trims = Mapping[str, Callable[[bytes], bytes | None]]  # For each path, this gives a version without those hunks.


class Trimmer:
    def __init__(self, git: Git, trims: Trims) -> None:
        """The paths are as git names them."""
        self.is_clean = True
        self.names = trims.keys()
        self._git, self._trims = git, trims
        self._blobs: dict[tuple[str, str], str] = {}

    def blob(self, name: str, blob: str) -> str:
        if (name, blob) not in self._blobs:
            data = self._git.run("cat-file", "blob", blob)
            text = self._trims[name](data)
            # Git can store other line ends than the file has.
            if text is None and b"\r" not in data and (text := self._trims[name](data.replace(b"\n", b"\r\n"))):
                text = text.replace(b"\r\n", b"\n")
            self.is_clean &= text is not None
            stored = self._git.run("hash-object", "-w", "--stdin", given=data if text is None else text)
            self._blobs[name, blob] = stored.decode().strip()
        return self._blobs[name, blob]

    def entry(self, name: str, fields: str) -> str:
        """An entry of a tree or of the index, either of which starts with a mode and holds one object's id."""
        if not fields.startswith("100"):
            return fields
        return " ".join(self.blob(name, word) if len(word) >= 40 else word for word in fields.split(" "))
