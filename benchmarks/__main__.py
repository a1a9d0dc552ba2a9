"""Run the benchmarks named on the command line, or all but the soak, each in its own process."""

import pkgutil
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [each.name for each in modules if not each.ispkg]
    for name in sys.argv[1:] or sorted(set(names) - {"__main__", "harness", "soak"}):
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
