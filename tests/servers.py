"""Real programs for tests and benchmarks: installed from conda-forge, and run on loopback.

`python -m tests.servers` installs all of them.
"""

import asyncio
import contextlib
import fcntl
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil

PREFIXES = Path(__file__).resolve().parents[1] / ".servers"
PACKAGES = {
    "buf": "buf",
    "docker-compose": "docker-compose",
    "etcd": "etcd",
    "grpcurl": "grpcurl",
    "helm": "kubernetes-helm",
    "kube-apiserver": "kubernetes-server",
    "kubectl": "kubernetes-client",
    "minio": "minio-server",
    "prometheus": "prometheus",
    "redis-server": "redis-server",
}
"""The package of each program."""

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program(name):
    """The path of a conda-forge program, which is installed on first use."""
    package = PACKAGES[name]
    prefix = PREFIXES / package
    PREFIXES.mkdir(exist_ok=True)
    with (PREFIXES / f"{package}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(package, prefix))
            (prefix / "complete").touch()
    return prefix / "bin" / name


async def _install(package, prefix):
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


def free_port():
    """A port that stays free for a restart, even while other tests run beside these.

    It lies below the range that outgoing connections use, and is claimed for as long as this
    process lives by holding the UDP port of the same number.
    """
    while True:
        address = ("127.0.0.1", 10_000 + secrets.randbelow(20_000))
        with socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                probe.bind(address)
                claim.bind(address)
            except OSError:
                continue
            claim.detach()
            return address[1]


def until(condition, seconds=45):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} seconds in vain"
        time.sleep(0.03)
    return result


def http_get(url):
    """The status and text of a page; the status is 0 if nothing answers."""
    try:
        with _direct.open(url, timeout=5) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


class Server:
    """A process that can be stopped and started again. Its output is appended to `log`."""

    def __init__(self, command, log, ready, env=None):
        self.command, self.log, self.ready = [str(part) for part in command], log, ready
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MOTTLE_")}
        self.env = inherited | (env or {})
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.launch()
        return self.wait()

    def launch(self):
        if self.process is None or self.process.poll() is not None:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            with self.log.open("ab") as log:
                self.process = psutil.Popen(
                    self.command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )

    def wait(self):
        until(lambda: self.process.poll() is not None or self.ready(), 120)
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        return self

    def signal(self, number):
        """Signal the process and its children, as if they were a container."""
        if self.process and self.process.poll() is None:
            for process in [self.process, *self.process.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(number)

    def stop(self):
        self.signal(signal.SIGKILL)
        if self.process:
            self.process.wait()


class Redis(Server):
    """It saves nothing, so it comes back empty."""

    def __init__(self, folder):
        port, self.password = free_port(), secrets.token_hex(12)
        self.url = f"redis://:{self.password}@127.0.0.1:{port}"
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        command += ["--dir", folder, "--requirepass", self.password]
        super().__init__(command, folder / "redis.log", lambda: accepts(port))


class Minio(Server):
    def __init__(self, folder):
        address = f"127.0.0.1:{free_port()}"
        self.endpoint = f"http://{address}"
        self.access_key, self.secret_key = "mottle", secrets.token_hex(12)
        env = {
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        command = [program("minio"), "server", folder / "minio", "--address", address, "--quiet"]
        command += ["--certs-dir", folder / "minio-certs"]
        health = f"{self.endpoint}/minio/health/cluster"
        super().__init__(command, folder / "minio.log", lambda: http_get(health)[0] == 200, env)


class Mottle(Server):
    """`mottle serve` or `mottle worker`. Keywords are settings."""

    def __init__(self, role, folder, env=None, *, python=sys.executable, **settings):
        self.address, self.monitor = (f"127.0.0.1:{free_port()}" for _ in range(2))
        own = {"listen": self.address, "monitor_listen": self.monitor}
        self.settings = own | {"store_folder": folder / "store"} | settings
        variables = {f"MOTTLE_{name.upper()}": str(value) for name, value in self.settings.items()}
        super().__init__(
            [python, "-m", "mottle.cli", role],
            folder / f"{role}-{self.monitor.rpartition(':')[2]}.log",
            lambda: self.probe("readyz") == 200,
            variables | (env or {}),
        )

    def probe(self, name):
        return http_get(f"http://{self.monitor}/{name}")[0]

    def metrics(self):
        lines = http_get(f"http://{self.monitor}/metrics")[1].splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}


def cluster_settings(redis, minio, bucket="mottle", database=0):
    """The settings that put a gateway or a worker on these servers."""
    return {
        "redis_url": f"{redis.url}/{database}",
        "s3_endpoint": minio.endpoint,
        "s3_access_key": minio.access_key,
        "s3_secret_key": minio.secret_key,
        "s3_bucket": bucket,
    }


@contextlib.contextmanager
def running(*servers):
    """Start several servers at once."""
    with contextlib.ExitStack() as stack:
        for server in servers:
            stack.callback(server.stop)
            server.launch()
        yield [server.wait() for server in servers]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    for name in sys.argv[1:] or PACKAGES:
        print(program(name))
