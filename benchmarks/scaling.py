"""The service on large inputs, on real Redis, MinIO and Celery.

Name some of `workers`, `stages`, `planning` and `uploads` to run only those.
"""

import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import minio
import numpy as np
import psutil
from PIL import Image

from benchmarks.harness import data, print_table
from benchmarks.service import OPTIONS, cluster, forget, run_parts, timed
from mottle.client import Client
from mottle.jobs.backend import Backend
from mottle.jobs.pieces import Piece, StoredFile
from mottle.jobs.records import Job
from mottle.jobs.settings import Settings
from mottle.worker.child import Child
from tests.servers import running
from tests.service.rig import backend_of, keys


def workers(folder: Path) -> None:
    (folder / "many").mkdir()
    for path in (data() / "msrc/images").iterdir():
        pixels = np.asarray(Image.open(path).convert("RGB"))
        for shift in range(10):
            variant = pixels[shift:, shift:][:, :: (-1) ** shift]
            Image.fromarray(variant).save(folder / f"many/{shift}-{path.stem}.jpg", quality=90)
    times = {}
    with cluster(folder) as (gateway, worker), Client(gateway.address) as client:
        corpus = client.upload(folder / "many")

        def job() -> None:
            assert client.wait(client.submit("discover", corpus, OPTIONS)).state == "succeeded"

        for count in (1, 2):
            forget(gateway, "cache")
            with running(*(worker(threads=1) for _ in range(count))):
                times[count] = timed(job)
    print_table(
        f"One-thread workers on {corpus.file_count:,} distinct images",
        ["Workers", "Seconds", "Speed-up"],
        ([count, seconds, times[1] / seconds] for count, seconds in times.items()),
    )


def stages(folder: Path) -> None:
    """What each stage costs a one-thread worker, with its transfers, and what is stored."""
    names, rows = ("extract", "label", "fit"), []
    with cluster(folder) as (gateway, new_worker), Client(gateway.address) as client:
        corpus, store = client.upload(data() / "msrc/images"), backend_of(gateway).store
        for title, options in {"default": {"topics": 15}, "filterbank": OPTIONS}.items():
            forget(gateway, "cache")
            with new_worker(threads=1) as worker:
                job = client.wait(client.submit("discover", corpus, options))
                spent, [child] = worker.metrics(), worker.process.children()
                peak = round(peak_megabytes(child.pid))
            *each, fit = (spent[f'mottle_step_seconds_total{{stage="{n}"}}'] for n in names)
            cached = sum(store.size(key) for key in keys(gateway, "cache"))
            labeling = client.get(job.labeling).size_bytes / 1000 / corpus.file_count
            milliseconds = (1000 * seconds / corpus.file_count for seconds in each)
            rows.append([title, *milliseconds, fit, peak, round(cached / 1e6), labeling])
    header = ["Features", "Extract, ms an image", "Label, ms an image", "Fit, s"]
    header += ["A slot's peak, MB", "Cached, MB", "Result, kB an image"]
    print_table("The stages of a job on MSRC", header, rows)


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


if __name__ == "__main__":
    run_parts(workers, stages, planning, uploads)
