"""Costly outputs of steps, kept between runs of the library and the command."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import platformdirs

MAX_BYTES = 4 * 2**30


def folder() -> Path:
    return Path(os.environ.get("MOTTLE_CACHE") or platformdirs.user_cache_dir("mottle"), "steps")


def fetch(key: str, target: Path) -> bool:
    """Put the cached output at `target`, where no eviction can reach it, if there is one."""
    try:
        os.utime(folder() / key)
        _link_or_copy(folder() / key, target)
    except OSError:
        return False
    return True


def keep(key: str, source: Path) -> None:
    """Cache `source`, and drop what has gone unused longest. A cache may fail without harm."""
    with contextlib.suppress(OSError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder().parent) as staging:
            _link_or_copy(source, Path(staging, key))
            Path(staging, key).replace(folder() / key)
        total = 0
        for path in sorted(folder().iterdir(), key=lambda path: -path.stat().st_mtime):
            total += path.stat().st_size
            if total > MAX_BYTES:
                path.unlink()


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
