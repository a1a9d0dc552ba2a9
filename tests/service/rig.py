"""What the service's tests share: small jobs with known results, gates, and a cluster."""

import itertools
import json
import shutil
from pathlib import Path

import av
import numpy as np
import redis
from PIL import Image

import mottle
from mottle.client import Client
from mottle.corpus import Corpus
from mottle.jobs.backend import Backend
from mottle.jobs.settings import Settings
from tests.scenes import same_labels, scene
from tests.servers import Minio, Mottle, Redis, cluster_settings, until

OPTIONS = {"features": "filterbank", "topics": 3, "words": 12, "sweeps": 10}
FLAGS = [word for name, value in OPTIONS.items() for word in (f"--{name}", str(value))]
LEASE = 1.5
BRISK = {"lease_seconds": LEASE, "grace_seconds": 0.3, "checkpoint_seconds": 0, "threads": 1}

_ENTRY_POINTS = {
    "gates": "[mottle.features]\ncostly = gates:Costly\n",
    "risky": "[mottle.priors]\n"
    + "".join(f"{n} = risky:{n.title()}\n" for n in ("halves", "raises", "crashes"))
    + "broken = risky:Missing\n",
    "slow": "[mottle.priors]\nhangs = slow:Hangs\n",
}
_seeds = itertools.count()


def write_photos(folder, count=3):
    """Tiny pictures that no other test has, so that nothing about them is stored or cached."""
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        Image.fromarray(scene(next(_seeds), 40, 48)[0]).save(folder / f"{index}.png")
    return folder


def write_clip(path, count):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=25, width=48, height=40)
        still = scene(next(_seeds), 40, 48)[0]
        for number in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(still, number, 1))))
        container.mux(stream.encode())
    return path


def assert_as_library(result, photos, **options):
    assert same_labels(result.labels, mottle.discover(photos, **OPTIONS | options).labels)


def assert_same_files(there, here):
    """Byte for byte, but for the timings in run.json."""

    def contents(result):
        files = Corpus.from_path(result.folder)
        return {file.name: file.sha256 for file in files if file.name != "run.json"}

    assert contents(there) == contents(here)
    assert there.run | {"timings": None} == here.run | {"timings": None}


def log_of(server):
    *lines, _unfinished = server.log.read_text().split("\n")
    return [json.loads(line) for line in lines if line.startswith("{")]


def results(server, name, stage):
    """How the attempts at a stage of a job have ended on a worker."""
    entries = (e for e in log_of(server) if e.get("stage") == stage and name.endswith(e["job"]))
    return [entry["message"].split()[2] for entry in entries]


def backend_of(server):
    """A view into the store and the board of a server."""
    return Backend(Settings(**server.settings))


def keys(server, *folders):
    store = backend_of(server).store
    return {entry.key for folder in folders for entry in store.scan(f"{folder}/")}


class Gates:
    """The test's side of plugins/gates.py."""

    def __init__(self, folder):
        self.folder = folder / "gates"
        self.folder.mkdir()

    def env(self, *distributions):
        """The environment of a worker that has these test plugins installed."""
        site = self.folder.with_name("-".join(("site", *distributions)))
        for name in ("gates", *distributions):
            info = site / f"{name}-1.0.dist-info"
            info.mkdir(parents=True, exist_ok=True)
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
            (info / "entry_points.txt").write_text(_ENTRY_POINTS[name])
            shutil.copy(Path(__file__).with_name("plugins") / f"{name}.py", site)
        return {"PYTHONPATH": str(site), "GATES": str(self.folder)}

    def close(self, *stages):
        for stage in stages:
            (self.folder / stage).touch()

    def open(self, stage):
        (self.folder / stage).unlink()

    def visitors(self, stage):
        """The process id of each attempt that has come to a closed gate, first to last."""
        visits = sorted(self.folder.glob(f"{stage}.*"), key=lambda path: path.stat().st_mtime_ns)
        return [int(path.suffix[1:]) for path in visits]

    def await_visitor(self, stage):
        return until(lambda: self.visitors(stage))[0]

    def reset(self):
        for path in self.folder.iterdir():
            path.unlink()


class Cluster:
    """Redis, MinIO, a gateway and a worker, any of which a test may kill."""

    def __init__(self, folder):
        self.folder, self.gates = folder, Gates(folder)
        self.redis, self.minio = Redis(folder), Minio(folder)
        # A busy machine can let short leases lapse, and each lapse counts as an attempt.
        self.settings = cluster_settings(self.redis, self.minio) | BRISK | {"max_attempts": 10}
        self.gateway, self.worker = self.new_gateway(), self.new_worker()
        self.servers = (self.redis, self.minio, self.gateway, self.worker)
        self.client = Client(self.gateway.address)

    def new_gateway(self, **settings):
        return Mottle("serve", self.folder, **self.settings | settings)

    def new_worker(self, *distributions, **settings):
        env = self.gates.env(*distributions)
        return Mottle("worker", self.folder, env, **self.settings | settings)

    def command_redis(self, *words):
        with redis.Redis.from_url(self.redis.url) as connection:
            return connection.execute_command(*words)

    def restore(self):
        """Start whatever is not running, and leave no job or closed gate behind."""
        self.gates.reset()
        for server in self.servers:
            server.launch()
        for server in self.servers:
            server.wait()
        self.client.close()
        self.client = Client(self.gateway.address)
        for job in self.client.jobs():
            if not job.done:
                self.client.cancel(job.name)
