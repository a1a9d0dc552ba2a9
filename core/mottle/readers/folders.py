"""Which files of a folder are inputs. Archives follow the same rules."""

import fnmatch
import json
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from mottle.corpus import File, folded
from mottle.errors import InputError

RECORD = "run.json"
"""The file by which a Mottle result is known."""

_LITTER = re.compile(
    r"\.|~\$|(__macosx|thumbs\.db|ehthumbs\.db|desktop\.ini|icon\r|@eadir|\$recycle\.bin"
    r"|system volume information|lost\+found|__pycache__)\Z",
    re.IGNORECASE,
)


def is_litter(name: str) -> bool:
    """Whether a file or folder is hidden, or was left by an operating system."""
    return _LITTER.match(name) is not None


def is_record(file: File) -> bool:
    """Whether a run.json is one that Mottle wrote."""
    try:
        return file.size < 2**30 and "mottle" in json.loads(file.read())["versions"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


class Patterns:
    """Shell patterns, in any case. Each matches a file's or a folder's name, or a run of them."""

    def __init__(self, patterns: Sequence[str]) -> None:
        written = [patterns] if isinstance(patterns, str) else patterns
        self._compiled = {pattern: _compile(pattern) for pattern in written}
        self._used: set[str] = set()

    def match(self, name: str) -> bool:
        if not self._compiled:
            return False
        path = f"/{folded(name)}/"
        found = [pattern for pattern, regex in self._compiled.items() if regex.match(path)]
        self._used.update(found)
        return bool(found)

    def check_used(self) -> None:
        """A mistyped pattern would let in what it was meant to keep out."""
        if idle := [pattern for pattern in self._compiled if pattern not in self._used]:
            raise InputError(f"option exclude: {idle[0]!r} matches no input")


def _compile(pattern: str) -> re.Pattern[str]:
    plain = folded(pattern).replace("\\", "/").removeprefix("./").strip("/")
    return re.compile(fnmatch.translate(f"*/{plain}/*"))


def walk(root: Path, unwanted: Patterns) -> Iterator[File]:
    """The files below `root`. Links are followed, but no folder is entered twice.

    A link to a folder waits until the real ones are done, so that files keep their real names.
    """
    top = os.path.join(root.absolute(), "")  # noqa: PTH118  (a million Paths are slow)
    above = root.resolve().parents
    seen = {(status.st_dev, status.st_ino) for status in map(os.stat, above)}
    waiting = deque([""])
    while waiting:
        folder = waiting.popleft()
        status = Path(top + folder).stat()
        if (identity := (status.st_dev, status.st_ino)) in seen:
            continue
        seen.add(identity)
        record = Path(top + folder + RECORD)
        if folder and record.is_file() and is_record(File.from_path(record)):
            continue
        below = []
        with os.scandir(top + folder) as entries:
            for entry in entries:
                name = folder + entry.name
                if is_litter(entry.name) or unwanted.match(name):
                    continue
                if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
                    continue
                if entry.is_file():
                    yield File(name, entry.stat().st_size, _Opener(top, name))
                elif entry.is_dir():
                    below.append((f"{name}/", entry.is_symlink()))
        waiting.extendleft(name for name, link in sorted(below, reverse=True) if not link)
        waiting.extend(name for name, link in sorted(below) if link)


class _Opener:
    """Smaller than a closure, and it shares its strings."""

    __slots__ = ("_name", "_top")

    def __init__(self, top: str, name: str) -> None:
        self._top, self._name = top, name

    def __call__(self) -> IO[bytes]:
        return open(self._top + self._name, "rb")  # noqa: PTH123
