"""Many jobs under random faults: none may be lost, stuck or wrong.

`python -m benchmarks.soak [SEED] [JOBS]`. The seed fixes the jobs and the order of the faults.
"""

import logging
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import mottle
from benchmarks.harness import print_table
from mottle.client import Client, ServiceError
from mottle.errors import NotFoundError
from tests.scenes import same_labels
from tests.servers import running, until
from tests.service.rig import LEASE, OPTIONS, Cluster, backend_of, keys, write_photos

USERS = 6
LIMIT_SECONDS = 1800
"""For the faults. After them, a job that takes another `PATIENCE` is stuck."""
PATIENCE = 300


class Faults:
    """Each public method does harm, and then starts whatever it has stopped."""

    def __init__(self, cluster: Any, workers: list[Any], gateways: list[Any], seed: int) -> None:
        self._cluster, self._workers, self._gateways = cluster, workers, gateways
        self._random = random.Random(seed)

    def kill_worker(self) -> None:
        self._bounce(self._random.choice(self._workers))

    def kill_child(self) -> None:
        for child in self._random.choice(self._workers).process.children():
            with suppress(psutil.NoSuchProcess):
                child.kill()

    def terminate_worker(self) -> None:
        worker = self._random.choice(self._workers)
        worker.process.terminate()
        assert worker.process.wait(60) == 0
        worker.start()

    def freeze_worker(self) -> None:
        self._freeze(self._random.choice(self._workers))

    def kill_gateway(self) -> None:
        self._bounce(self._random.choice(self._gateways))

    def restart_redis_empty(self) -> None:
        self._bounce(self._cluster.redis)

    def freeze_redis(self) -> None:
        self._freeze(self._cluster.redis)

    def restart_minio(self) -> None:
        self._bounce(self._cluster.minio)

    def repeat_messages(self) -> None:
        board = backend_of(self._cluster.gateway).board
        for key in keys(self._cluster.gateway, "active"):
            board.send("default", key.removeprefix("active/"))

    def _bounce(self, server: Any) -> None:
        server.stop()
        time.sleep(self._random.uniform(0, 2))
        server.start()

    def _freeze(self, server: Any) -> None:
        server.signal(signal.SIGSTOP)
        time.sleep(self._random.uniform(1, 3) * LEASE)
        server.signal(signal.SIGCONT)


def play(client: Client, photos: Path, seed: int) -> str:
    """One user's job, perhaps cancelled, on a corpus that may be deleted under it."""
    choices = random.Random(seed)
    options = OPTIONS | {"seed": seed}
    corpus = client.upload(photos)
    name = client.submit("discover", corpus, options)
    if choices.random() < 0.5:
        with suppress(NotFoundError):  # the answer to a repeated deletion
            client.delete(corpus.name)
    if cancelled := choices.random() < 0.1:
        time.sleep(choices.uniform(0, 2))
        client.cancel(name)
    try:
        result = client.fetch(name)
    except ServiceError as error:
        return "cancelled" if cancelled and error.code == "CANCELLED" else f"failed: {error}"
    right = same_labels(result.labels, mottle.discover(photos, threads=1, **options).labels)
    return "identical" if right else "wrong"


def soak(folder: Path, seed: int, count: int) -> bool:
    choices = random.Random(seed)
    corpora = [write_photos(folder / str(n), choices.choice([2, 5, 20, 40])) for n in range(12)]
    cluster = Cluster(folder)
    workers = [cluster.worker, cluster.new_worker(threads=2)]
    gateways = [cluster.gateway, cluster.new_gateway()]
    faults = Faults(cluster, workers, gateways, seed)
    kinds = [name for name in vars(Faults) if not name.startswith("_")]
    pool, dealt, started = ThreadPoolExecutor(USERS), Counter[str](), time.monotonic()
    with running(cluster.redis, cluster.minio, *workers, *gateways):
        clients = [Client(gateway.address) for gateway in gateways]
        for client in clients:
            list(client.jobs())  # a client is patient only with a service that has answered it
        users = [
            pool.submit(play, clients[n % 2], choices.choice(corpora), seed * count + n)
            for n in range(count)
        ]
        while not all(user.done() for user in users) and time.monotonic() - started < LIMIT_SECONDS:
            time.sleep(choices.uniform(0.5, 4))
            dealt[kind := choices.choice(kinds)] += 1
            getattr(faults, kind)()
        done, stuck = wait(users, PATIENCE)
        pool.shutdown(wait=False, cancel_futures=True)
        ends = Counter(f"lost: {u.exception()!r}" if u.exception() else u.result() for u in done)
        ends["stuck"] = len(stuck)
        ends["recorded twice"] = max(0, len(list(clients[0].jobs())) - count)
        for kind in ("corpora", "models", "labelings"):
            for resource in clients[0].resources(kind):
                clients[0].delete(resource.name)
        content = ("blobs", "manifests", "cache", "work", "results", "active")
        with suppress(AssertionError):
            until(lambda: not keys(cluster.gateway, *content), PATIENCE)
        ends["objects left after deleting everything"] = len(keys(cluster.gateway, *content))
        for client in clients:
            client.close()
    title = f"Soak: {count} jobs, seed {seed}, {time.monotonic() - started:.0f} s"
    rows = [*ends.items(), *((f"fault: {k.replace('_', ' ')}", n) for k, n in dealt.items())]
    print_table(title, ["", "Count"], rows)
    return (+ends).keys() <= {"identical", "cancelled"}


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # the clients would report every outage
    numbers = [int(argument) for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not soak(Path(scratch), *numbers, *[0, 200][len(numbers) :]))
