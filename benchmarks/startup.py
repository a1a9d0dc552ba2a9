"""How long the command takes to start, beside importing NumPy."""

import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import best_seconds, print_table, process_cost
from mottle.client import Client
from tests.servers import Mottle
from tests.service.rig import OPTIONS, write_photos

JOBS = 10
PEER = 'python -c "import numpy"'


def main(folder: Path) -> None:
    script = Path(sysconfig.get_path("scripts"), "mottle")
    with Mottle("serve", folder) as server, Client(server.address) as client:
        for _ in range(JOBS):
            client.discover(write_photos(folder / "photos"), **OPTIONS)
        commands: dict[str, list[object]] = {
            PEER: [sys.executable, "-c", "import numpy"],
            "mottle --help": [script, "--help"],
            "mottle jobs": [script, "jobs", "--server", server.address],
        }
        best = best_seconds({name: partial(process_cost, c) for name, c in commands.items()}, 10)
    rows = ([f"`{name}`", 1000 * seconds, seconds / best[PEER]] for name, seconds in best.items())
    print_table(f"Start-up, with {JOBS} jobs to list; best of 10", ["", "ms", "Ratio"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
