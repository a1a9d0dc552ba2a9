"""What the service adds to the library's time, embedded and on real Redis, MinIO and Celery.

Name some of `overhead`, `latency`, `cancelling` and `watchers` to run only those.
"""

import asyncio
import multiprocessing
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import numpy as np

import mottle
from benchmarks.harness import MOTTLE, data, print_table, process_cost
from mottle.client import Client
from mottle.text.nearest import unit_rows
from mottle.v1 import jobs_pb2, jobs_pb2_grpc
from tests.servers import Minio, Mottle, Redis, cluster_settings, running, until
from tests.service.rig import OPTIONS as SMALL_JOB
from tests.service.rig import backend_of, keys, write_photos

OPTIONS: dict[str, Any] = {"features": "filterbank", "words": 200, "topics": 15}
WATCHERS = 500
DOCUMENTS = 200_000


@contextmanager
def cluster(folder: Path) -> Iterator[tuple[Any, Callable[..., Any]]]:
    """A gateway, and a function that makes workers for it."""
    with running(Redis(folder), Minio(folder)) as (redis, store):
        settings = cluster_settings(redis, store)
        with Mottle("serve", folder, **settings) as gateway:
            yield gateway, partial(Mottle, "worker", folder, **settings)


@contextmanager
def services(folder: Path) -> Iterator[dict[str, Any]]:
    """The gateways of both kinds of service, each with workers for every core."""
    with cluster(folder) as (gateway, worker), worker(), Mottle("serve", folder) as embedded:
        yield {"embedded": embedded, "Redis, MinIO, Celery": gateway}


def forget(gateway: Any, *folders: str) -> None:
    """Leave the next run nothing to reuse, and no clearing up to share the machine with."""
    until(lambda: not keys(gateway, "active"))
    backend_of(gateway).store.delete(keys(gateway, *folders))


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def overhead(folder: Path) -> None:
    images = data() / "msrc/images"
    flags = [word for name, value in OPTIONS.items() for word in (f"--{name}", value)]
    command = [*MOTTLE, "discover", images, *flags, "--out", folder / "out", "--overwrite"]

    def measure(server: Any) -> tuple[float, float]:
        if server is None:
            return timed(lambda: mottle.discover(images, **OPTIONS)), process_cost(command).seconds
        stored = ("blobs", "cache", "corpora", "requests")
        with Client(server.address) as client:
            call = timed(lambda: client.discover(images, **OPTIONS))
        forget(server, *stored)
        whole = process_cost([*command, "--server", server.address]).seconds
        forget(server, *stored)
        return call, whole

    with services(folder) as servers:
        ways = {"library": None, **servers}
        best = np.min([[measure(server) for server in ways.values()] for _ in range(3)], axis=0)
    print_table(
        "MSRC through the service, with upload and download; best of 3",
        ["", "Python call, s", "Ratio", "Command, s", "Ratio"],
        (
            [way, call, call / best[0, 0], whole, whole / best[0, 1]]
            for way, (call, whole) in zip(ways, best, strict=True)
        ),
    )


def latency(folder: Path) -> None:
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("bcdfghklmnprt"), (3000, 6))]
    texts = [" ".join(rng.choice(words, 30)) for _ in range(1000)]
    vectors = unit_rows(rng.standard_normal((DOCUMENTS - len(texts), 200), np.float32))
    ids = [f"added {n}" for n in range(len(vectors))]
    index = mottle.index(texts).model.extended(ids, [texts[0][:100]] * len(ids), vectors)
    searches, jobs = defaultdict(list), defaultdict(list)
    with services(folder) as servers, ExitStack() as stack:
        clients = {way: stack.enter_context(Client(each.address)) for way, each in servers.items()}
        finders = {"library": index.search} | {
            way: partial(client.search, client.upload_model(index).name)
            for way, client in clients.items()
        }
        for text in texts[:300]:
            for way, find in finders.items():
                searches[way].append(timed(partial(find, [text[:34]])))
        for turn in range(15):
            for way, runner in {"library": mottle, **clients}.items():
                photos = write_photos(folder / f"{way} {turn}")
                jobs[way].append(timed(partial(runner.discover, photos, **SMALL_JOB)))
    titles = f"One search among {DOCUMENTS:,} documents", "A job on three new 48x40 photos"
    for title, times in zip(titles, (searches, jobs), strict=True):
        medians = {way: 1000 * np.median(each) for way, each in times.items()}
        rows = ([way, ms, ms - medians["library"]] for way, ms in medians.items())
        print_table(title, ["", "Median, ms", "Added, ms"], rows)


def cancelling(folder: Path) -> None:
    rows = []
    with (
        cluster(folder) as (gateway, new_worker),
        new_worker() as worker,
        Client(gateway.address) as client,
    ):
        corpus = client.upload(data() / "msrc/images")
        for stage in ("extract", "fit", "label"):
            name = client.submit("discover", corpus, OPTIONS)
            next(job for job in client.watch(name) if job.stage == stage)
            started = time.perf_counter()
            client.cancel(name)
            until(lambda: not worker.metrics()["mottle_busy_slots"])
            rows.append([stage, time.perf_counter() - started])
    print_table("From cancelling a job on MSRC to an idle worker", ["Stage", "Seconds"], rows)


def watchers(folder: Path) -> None:
    with cluster(folder) as (gateway, worker), worker(threads=1), Client(gateway.address) as client:
        corpus = client.upload(data() / "msrc/images")
        names = [client.submit("discover", corpus, OPTIONS | {"seed": n}) for n in range(50)]

        def latencies() -> list[float]:
            times = [timed(partial(client.job, names[call % 50])) for call in range(2000)]
            return list(1000 * np.percentile(times, [50, 99]))

        rows = [[0, *latencies()]]
        crowd = multiprocessing.get_context("spawn").Process(
            target=watch, args=(gateway.address, names), daemon=True
        )
        crowd.start()
        until(lambda: gateway.metrics()["mottle_watchers"] >= WATCHERS)
        measured = latencies()
        rows.append([round(gateway.metrics()["mottle_watchers"]), *measured])
        crowd.kill()
    title = "Status calls while a worker runs 50 jobs"
    print_table(title, ["Watchers", "Median, ms", "99th percentile, ms"], rows)


def watch(address: str, names: list[str]) -> None:
    """Each watcher has a connection of its own, and moves on to another job when one ends."""

    async def one(first: int) -> None:
        options = [("grpc.use_local_subchannel_pool", 1)]
        async with grpc.aio.insecure_channel(address, options) as channel:
            for name in names[first:]:
                request = jobs_pb2.WatchJobRequest(name=name)
                async for _ in jobs_pb2_grpc.JobServiceStub(channel).WatchJob(request):
                    pass

    async def everyone() -> None:
        await asyncio.gather(*(one(index % len(names)) for index in range(WATCHERS)))

    asyncio.run(everyone())


def run_parts(*parts: Callable[[Path], None]) -> None:
    """Those that the command line names, or else all, each in a folder of its own."""
    named = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or named:
        with tempfile.TemporaryDirectory() as scratch:
            named[name](Path(scratch))


if __name__ == "__main__":
    run_parts(overhead, latency, cancelling, watchers)
