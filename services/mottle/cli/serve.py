"""`mottle serve`."""

import argparse
import os

from mottle.jobs.monitoring import exit_on_sigterm, start_logging
from mottle.jobs.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no MOTTLE_REDIS_URL, it also runs the jobs, over a local folder."
    parser.add_argument("--listen", metavar="HOST:PORT", help="Default: 127.0.0.1:50051.")
    parser.add_argument("--store-folder", metavar="DIR", help="Default: your data folder.")
    parser.add_argument("--monitor-listen", metavar="HOST:PORT", help="For probes and metrics.")
    parser.add_argument("--threads", type=int, metavar="N", help="Default: all cores.")


def run(args: argparse.Namespace) -> None:
    exit_on_sigterm()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # read on import; its own logs are not JSON
    from mottle.gateway.server import serve

    settings = Settings.load(**vars(args))
    start_logging(settings)
    where = f"; storing in {settings.store_folder}" if settings.embedded else ""
    serve(settings, lambda address: print(f"Listening on {address}{where}", flush=True))
