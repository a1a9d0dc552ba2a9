import os
import signal
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets. Tests that ask for it are skipped without it."""
    if not os.environ.get("MOTTLE_DATA"):
        pytest.skip("MOTTLE_DATA is not set")
    return Path(os.environ["MOTTLE_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep cached features out of the user's home."""
    os.environ["MOTTLE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(capsys):
    """Run the command in this process; returns its exit status, output and errors."""
    from mottle.cli.main import main

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
