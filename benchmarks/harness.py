"""Data, timing and tables for the benchmarks."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

MOTTLE = [sys.executable, "-m", "mottle.cli"]
# A child's peak memory starts at its parent's, so a small process stands between.
_STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """Peak resident memory."""


def data() -> Path:
    if not os.environ.get("MOTTLE_DATA"):
        sys.exit("set MOTTLE_DATA to the folder of data sets; docs/figures.md lists them")
    return Path(os.environ["MOTTLE_DATA"]).resolve()


def score(kind: str, found: Path, truth: Path) -> dict[str, Any]:
    """Judge a result by the scorer that comes with the data, which shares no code with Mottle."""
    command = [sys.executable, data().parent / "tools/score.py", kind, found, truth]
    scores: dict[str, Any] = json.loads(subprocess.check_output(command))
    return scores


def process_cost(command: Sequence[object], threads: int | None = None) -> Cost:
    """Run a whole process, with its numerical libraries held to `threads`."""
    pools = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    environment = os.environ | (dict.fromkeys(pools, str(threads)) if threads else {})
    timed = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)]
    return Cost(*map(float, subprocess.check_output(timed, env=environment).split()))


def best_seconds(rivals: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Each rival's best time. They take turns, so that a noisy moment favours none."""
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(rounds):
        for name, rival in rivals.items():
            started = time.perf_counter()
            rival()
            best[name] = min(best[name], time.perf_counter() - started)
    return best


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
