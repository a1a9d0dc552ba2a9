"""The service on real Redis, MinIO and Celery: overhead, scaling, uploads and watchers.

Name some of `overhead`, `scaling`, `uploads` and `watchers` to run only those.
"""

import asyncio
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import minio
import numpy as np
from PIL import Image

import mottle
from benchmarks.harness import MOTTLE, data, print_table, process_cost
from mottle.client import Client
from mottle.v1 import jobs_pb2, jobs_pb2_grpc
from tests.servers import Minio, Mottle, Redis, cluster_settings, running, until
from tests.service.rig import backend_of, keys

OPTIONS: dict[str, Any] = {"features": "filterbank", "words": 200, "topics": 15}
WATCHERS = 500


@contextmanager
def cluster(folder: Path) -> Iterator[tuple[Any, Callable[..., Any]]]:
    """A gateway, and a function that makes workers for it."""
    with running(Redis(folder), Minio(folder)) as (redis, store):
        settings = cluster_settings(redis, store)
        with Mottle("serve", folder, **settings) as gateway:
            yield gateway, partial(Mottle, "worker", folder, **settings)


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

    with cluster(folder) as (gateway, worker), worker(), Mottle("serve", folder) as embedded:
        ways = {"no service": None, "embedded": embedded, "Redis, MinIO, Celery": gateway}
        best = np.min([[measure(server) for server in ways.values()] for _ in range(3)], axis=0)
    print_table(
        "MSRC through the service, with upload and download; best of 3",
        ["", "Python call, s", "Ratio", "Command, s", "Ratio"],
        (
            [way, call, call / best[0, 0], whole, whole / best[0, 1]]
            for way, (call, whole) in zip(ways, best, strict=True)
        ),
    )


def scaling(folder: Path) -> None:
    (folder / "many").mkdir()
    for path in (data() / "msrc/images").iterdir():
        pixels = np.asarray(Image.open(path).convert("RGB"))
        for shift in range(10):
            variant = pixels[shift:, shift:][:, :: (-1) ** shift]
            Image.fromarray(variant).save(folder / f"many/{shift}-{path.stem}.jpg", quality=90)
    rows, runs = [], []
    with cluster(folder) as (gateway, worker), Client(gateway.address) as client:
        corpus = client.upload(folder / "many")
        for count in (1, 2):
            forget(gateway, "cache")
            with running(*(worker(threads=1) for _ in range(count))) as workers:
                started = time.perf_counter()
                job = client.wait(client.submit("discover", corpus, OPTIONS))
                seconds = time.perf_counter() - started
                child = max(peak_megabytes(c.pid) for c in workers[0].process.children())
                runs.append(workers[0].metrics())
            rows.append([count, seconds, rows[0][1] / seconds if rows else 1.0, round(child)])
        store = backend_of(gateway).store
        cached = sum(store.size(key) for key in keys(gateway, "cache"))
        labeling = client.get(job.labeling).size_bytes
    print_table(
        f"One-thread workers on {corpus.file_count:,} distinct images",
        ["Workers", "Seconds", "Speed-up", "A slot's peak, MB"],
        rows,
    )
    stages = {
        name.split('"')[1]: seconds
        for name, seconds in runs[0].items()
        if name.startswith("mottle_step_seconds_total")
    }
    print_table(
        "The cost of each stage on one worker, with its transfers",
        ["Stage", "Seconds", "ms an image"],
        ([stage, seconds, 1000 * seconds / corpus.file_count] for stage, seconds in stages.items()),
    )
    sizes = {"corpus": corpus.size_bytes, "cached features": cached, "labeling": labeling}
    print_table(
        "Storage",
        ["", "kB an image"],
        ([name, size / 1000 / corpus.file_count] for name, size in sizes.items()),
    )


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def uploads(folder: Path) -> None:
    inputs = {"one file of 2 GB": (1, 2 * 10**9), "2,000 files of 100 kB": (2000, 10**5)}
    rows = []
    with cluster(folder) as (gateway, _), Client(gateway.address) as client:
        settings = gateway.settings
        direct = minio.Minio(
            endpoint=settings["s3_endpoint"].removeprefix("http://"),
            access_key=settings["s3_access_key"],
            secret_key=settings["s3_secret_key"],
            secure=False,
        )

        def put(path: Path) -> None:
            place = {"bucket_name": settings["s3_bucket"], "object_name": f"direct/{path.name}"}
            direct.fput_object(**place, file_path=str(path), part_size=8 * 2**20)

        def put_all(source: Path) -> None:
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(put, source.iterdir()))

        for name, (count, size) in inputs.items():
            source = Path(tempfile.mkdtemp(dir=folder))
            for index in range(count):
                with (source / str(index)).open("wb") as stream:
                    for start in range(0, size, 10**7):
                        stream.write(os.urandom(min(10**7, size - start)))
            os.sync()
            theirs, ours = [], []
            for _ in range(2):
                theirs.append(timed(partial(put_all, source)))
                with sampled(lambda: gateway.process.memory_info().rss / 1e6) as memory:
                    ours.append(timed(partial(client.upload, source)))
                forget(gateway, "direct", "blobs")
            early, late = (round(max(part)) for part in np.array_split(memory, 4)[::3])
            speeds = [round(count * size / 1e6 / min(times)) for times in (theirs, ours)]
            rows.append([name, *speeds, min(theirs) / min(ours), f"{early}, {late}"])
    memory_header = "Gateway's peak MB: first, last quarter"
    print_table("Uploads", ["", "Direct put, MB/s", "Gateway, MB/s", "Ratio", memory_header], rows)


@contextmanager
def sampled(measure: Callable[[], float]) -> Iterator[list[float]]:
    samples, done = [], threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            samples.append(measure())

    threading.Thread(target=sample).start()
    try:
        yield samples
    finally:
        done.set()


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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, scaling, uploads, watchers)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
