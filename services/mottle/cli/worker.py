"""`mottle worker`."""

import argparse

from mottle.jobs.backend import Backend
from mottle.jobs.monitoring import exit_on_sigterm, start_logging
from mottle.jobs.settings import Settings
from mottle.worker.consumers import run_celery_worker


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It needs MOTTLE_REDIS_URL and the MOTTLE_S3_ settings."
    parser.add_argument("--queue", metavar="NAME", help="Default: default.")
    parser.add_argument("--threads", type=int, metavar="N", help="Default: all cores.")
    parser.add_argument("--slots", type=int, metavar="N", help="Steps at once. Default: threads.")
    parser.add_argument("--monitor-listen", metavar="HOST:PORT", help="For probes and metrics.")


def run(args: argparse.Namespace) -> None:
    exit_on_sigterm()
    settings = Settings.load(**vars(args))
    start_logging(settings)
    run_celery_worker(Backend(settings))
