"""What an operator and a user at a terminal see."""

import contextlib
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from urllib.parse import urlsplit

from mottle.jobs.settings import Settings
from mottle.result import Result
from tests.servers import until
from tests.service.rig import FLAGS, OPTIONS, assert_as_library, log_of

MOTTLE = [sys.executable, "-m", "mottle.cli"]


def test_the_command_detaches_and_jobs_does_the_rest(embedded, cli, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTTLE_SERVER", embedded.address)
    embedded.gates.close("fit")
    submit = ("discover", photos, *FLAGS, "--server", embedded.address, "--detach")
    kept, dropped = (cli(*submit)[1].strip() for _ in range(2))
    assert "cancelled" in cli("jobs", "cancel", dropped)[1]
    assert cli("jobs", "wait", dropped) == (1, "", "mottle: the job was cancelled\n")
    embedded.gates.open("fit")
    assert "succeeded" in cli("jobs", "watch", kept.removeprefix("operations/"))[1]
    assert [line.split()[0] for line in cli("jobs")[1].splitlines()[-2:]] == [kept, dropped]
    assert "'topics': 3" in cli("jobs", "get", kept)[1]
    assert cli("jobs", "fetch", kept, "--out", tmp_path / "out")[0] == 0
    assert_as_library(Result(tmp_path / "out"), photos)
    model = cli("jobs", "list", "models")[1].splitlines()[-1].split()[0]
    assert cli("jobs", "fetch", model, "--out", tmp_path / "m.mottle")[0] == 0
    for path in (photos, tmp_path / "m.mottle"):
        name = cli("jobs", "upload", path)[1].strip()
        assert cli("jobs", "get", name)[1].startswith(name)
        assert cli("jobs", "delete", name)[0] == 0
        assert cli("jobs", "get", name) == (1, "", f"mottle: {name} does not exist\n")


def test_ctrl_c_cancels_the_job_and_leaves_no_result(embedded, client, photos, tmp_path):
    embedded.gates.close("fit")
    command = [*MOTTLE, "discover", photos, *FLAGS, "--out", tmp_path / "out"]
    with subprocess.Popen([*command, "--server", embedded.address]) as process:
        embedded.gates.await_visitor("fit")
        process.send_signal(signal.SIGINT)
        assert process.wait(45) == 130
    until(lambda: list(client.jobs())[-1].state == "cancelled")
    assert not (tmp_path / "out").exists()


def test_jobs_starts_without_the_heavy_libraries(embedded):
    script = "import sys; from mottle.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "jobs", "--server", embedded.address]
    loaded = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert "grpc" in loaded
    assert not loaded & {"numpy", "pydantic", "celery", "redis", "minio"}


def test_a_second_server_does_not_share_the_port(embedded, tmp_path):
    command = [*MOTTLE, "serve", "--listen", embedded.address, "--store-folder", tmp_path]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert second.returncode == 1
    assert second.stderr == f"mottle: cannot listen on {embedded.address}; is it in use?\n"


def test_a_worker_exits_cleanly_on_a_sigterm_during_its_start(cluster):
    worker = cluster.new_worker(queue="brief")
    worker.ready = lambda: worker.process.children()
    with worker:
        worker.process.terminate()
        assert worker.process.wait(30) == 0


def test_threads_follow_the_containers_cpu_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr("mottle.parallel._CGROUP_QUOTA", quota := tmp_path / "cpu.max")
    for limit, threads in {"50000": 1, "300000": 3, "max": 64}.items():
        quota.write_text(f"{limit} 100000\n")
        assert Settings().threads == threads


def test_logs_and_metrics_follow_a_job(cluster, photos, stages):
    done = 'mottle_steps_total{result="done",stage="fit"}'
    before = cluster.worker.metrics().get(done, 0)
    cluster.gates.close("fit")
    name = cluster.client.submit("discover", photos, OPTIONS)
    cluster.gates.await_visitor("fit")
    gauges = [f'mottle_{each}{{queue="default"}}' for each in ("running_steps", "running_jobs")]
    until(lambda: [cluster.gateway.metrics().get(gauge) for gauge in gauges] == [1, 1])
    assert cluster.worker.metrics()["mottle_busy_slots"] == 1
    cluster.gates.open("fit")
    cluster.client.wait(name)
    assert cluster.worker.metrics()[done] > before
    assert cluster.gateway.metrics()['mottle_calls_total{code="OK",method="CreateJob"}'] >= 1
    entries = [entry for entry in log_of(cluster.worker) if name.endswith(entry.get("job", "?"))]
    assert {entry.get("stage") for entry in entries} >= set(stages)
    for server in (cluster.gateway, cluster.worker):
        text = server.log.read_text()
        assert cluster.redis.password not in text and cluster.minio.secret_key not in text
        assert all(line.startswith(("{", "Listening")) for line in text.splitlines())


def test_liveness_fails_when_a_worker_no_longer_consumes_but_not_in_an_outage(cluster):
    deaf, gone = threading.Event(), threading.Event()
    redis = urlsplit(cluster.redis.url)

    def relay(source, target):
        with contextlib.suppress(OSError):
            while (data := source.recv(2**16)) and not gone.is_set():
                if not (deaf.is_set() and b"BRPOP" in data):
                    target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((redis.hostname, redis.port)) as upstream:
                threading.Thread(target=relay, args=(upstream, self.request), daemon=True).start()
                relay(self.request, upstream)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        url = cluster.redis.url.replace(f":{redis.port}", f":{proxy.server_address[1]}")
        try:
            with cluster.new_worker(redis_url=url, queue="deaf", lease_seconds=0.5) as worker:
                until(lambda: worker.probe("livez") == 200)
                deaf.set()
                until(lambda: worker.probe("livez") == 503)
                until(lambda: worker.probe("readyz") == 200)
                gone.set()  # a restart would not bring Redis back
                until(lambda: (worker.probe("livez"), worker.probe("readyz")) == (200, 503))
        finally:
            proxy.shutdown()
