"""Run code in a process with little memory, so that a missing guard fails fast and harmlessly."""

import os
import subprocess
import sys

_PRELUDE = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, ({0} * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({1},) * 2)
"""


def run_capped(code, *arguments, megabytes=500, seconds=15):
    """The lines that `code` prints, given that much heap and processor time."""
    command = [sys.executable, "-c", _PRELUDE.format(megabytes, seconds) + code, *arguments]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert not done.stderr
    return done.stdout.splitlines()
