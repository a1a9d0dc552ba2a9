"""The service on real Redis, MinIO and Celery: what it adds, and how it scales.

Name some of `overhead`, `latency`, `cancelling`, `scaling`, `planning`, `uploads` and `watchers`
to run only those.
"""

import asyncio
import hashlib
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import minio
import numpy as np
import psutil
from PIL import Image

import mottle
from benchmarks.harness import MOTTLE, data, print_table, process_cost
from mottle.client import Client
from mottle.jobs.backend import Backend
from mottle.jobs.pieces import Piece, StoredFile
from mottle.jobs.records import Job
from mottle.jobs.settings import Settings
from mottle.text.nearest import unit_rows
from mottle.v1 import jobs_pb2, jobs_pb2_grpc
from mottle.worker.child import Child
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


def planning(folder: Path) -> None:
    """Every slot that works on a job holds its list of files and its plan."""
    backend, count = Backend(Settings(store_folder=folder)), 100_000
    digests = (hashlib.sha256(b"%d" % n).hexdigest() for n in range(count))
    files = [
        StoredFile(f"photos/{n:08}.jpg", digest, (Piece(f"blobs/{digest}", 1),))
        for n, digest in enumerate(digests)
    ]
    manifest = backend.catalog.add("corpora", "many", files).manifest
    fields: dict[str, Any] = {"corpus": "", "attachments": {}, "models": [], "queue": "default"}
    job = Job(id="1", task="discover", options=OPTIONS, manifest=manifest, **fields)
    child = Child(backend.settings)
    [process] = psutil.Process().children()
    child.call("catalogue", lambda _: True)
    before, started = peak_megabytes(process.pid), process.cpu_times().user
    child.call("look", lambda _: True, job=job.model_dump(mode="json"), leased=[])
    row = [process.cpu_times().user - started, round(peak_megabytes(process.pid) - before)]
    child.close()
    print_table(f"A slot's first look at {count:,} files", ["CPU seconds", "Added MB"], [row])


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
    parts = {
        part.__name__: part
        for part in (overhead, latency, cancelling, scaling, planning, uploads, watchers)
    }
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
