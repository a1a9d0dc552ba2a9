"""The token, TLS, the operator's limits, and secrets."""

import os
import subprocess

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from mottle.client import Client, ServiceError
from mottle.client.channel import is_loopback
from mottle.corpus import Corpus, File
from mottle.v1 import storage_pb2, storage_pb2_grpc
from tests.servers import Mottle
from tests.service.rig import BRISK, OPTIONS, Gates, assert_as_library, keys, write_photos

TOKEN = "a-token-for-the-tests"
CLUSTER = {
    "REDIS_URL": "redis://:hunter2@127.0.0.1:0",
    "S3_ENDPOINT": "http://127.0.0.1:0",
    "S3_ACCESS_KEY": "key",
    "S3_SECRET_KEY": "hunter2",
    "S3_BUCKET": "bucket",
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A server with TLS, a token and small limits."""
    folder = tmp_path_factory.mktemp("guarded")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    gates = Gates(folder)
    settings = {"token": TOKEN + "\n", "tls_cert": folder / "cert", "tls_key": folder / "key"}
    limits = {"max_items": 6, "max_upload_bytes": 10**5, "max_job_bytes": 25_000}
    with Mottle(
        "serve", folder, gates.env(), max_queued_jobs=2, **settings | limits | BRISK
    ) as server:
        server.gates, server.ca = gates, folder / "cert"
        yield server


@pytest.fixture
def trusted(guarded):
    with Client(guarded.address, token=TOKEN, ca=guarded.ca) as client:
        yield client


def test_a_job_runs_over_tls_and_the_token_is_written_nowhere(guarded, photos, monkeypatch):
    monkeypatch.setenv("MOTTLE_TOKEN", TOKEN)
    monkeypatch.setenv("MOTTLE_TLS_CA", str(guarded.ca))
    with Client(guarded.address) as client:
        assert_as_library(client.discover(photos, **OPTIONS), photos)
    written = [path for path in guarded.log.parent.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in contents(path) for path in written)


def contents(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:  # the job's work is being cleared away
        return b""


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], TOKEN + "0"])
def test_every_kind_of_call_needs_the_token_but_health(guarded, token):
    roots = grpc.ssl_channel_credentials(guarded.ca.read_bytes())
    metadata = [("authorization", f"Bearer {token}")] if token else []
    with grpc.secure_channel(guarded.address, roots) as channel:
        storage = storage_pb2_grpc.StorageServiceStub(channel)
        reflect = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
        calls = [
            (storage.ListCorpora, storage_pb2.ListCorporaRequest()),
            (storage.UploadBlobs, iter([])),
            (storage.DownloadLabeling, storage_pb2.DownloadLabelingRequest(name="labelings/a")),
            (reflect, iter([reflection_pb2.ServerReflectionRequest(list_services="")])),
        ]
        for method, request in calls:
            with pytest.raises(grpc.RpcError) as refusal:
                list(method(request, metadata=metadata))
            assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
        assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status


def test_a_server_with_tls_takes_no_plain_call(guarded):
    with Client(guarded.address, token=TOKEN) as client, pytest.raises(ServiceError) as refusal:
        list(client.jobs())
    assert refusal.value.code == "UNAVAILABLE"


@pytest.mark.parametrize(
    ("count", "size", "words"), [(7, 1, "6 files"), (2, 60_000, "100,000 bytes")]
)
def test_a_corpus_past_a_limit_is_refused_before_the_upload(guarded, trusted, count, size, words):
    before = keys(guarded, "blobs")
    with pytest.raises(ServiceError, match=words) as refusal:
        trusted.upload(Corpus(File.from_bytes(str(n), os.urandom(size)) for n in range(count)))
    assert (refusal.value.code, keys(guarded, "blobs")) == ("RESOURCE_EXHAUSTED", before)


def test_a_limit_holds_for_a_caller_who_understates_the_size(trusted):
    files = [File(str(n), 1, File.from_bytes("", bytes(60_000)).opener) for n in range(2)]
    with pytest.raises(ServiceError, match="100,000 bytes"):
        trusted.upload(Corpus(files))


def test_jobs_are_limited_in_size_and_number(guarded, trusted, photos, tmp_path):
    with pytest.raises(ServiceError, match="25,000 bytes of input"):
        trusted.submit("discover", write_photos(tmp_path / "six", 6), OPTIONS)
    guarded.gates.close("fit")
    names = [trusted.submit("discover", photos, OPTIONS, request_id=id) for id in "ab"]
    with pytest.raises(ServiceError, match="2 unfinished jobs") as refusal:
        trusted.submit("discover", photos, OPTIONS)
    assert refusal.value.code == "RESOURCE_EXHAUSTED"
    assert trusted.submit("discover", photos, OPTIONS, request_id="a") == names[0]
    trusted.cancel(names[0])
    last = trusted.submit("discover", photos, OPTIONS)
    guarded.gates.open("fit")
    assert trusted.wait(last).state == "succeeded"


@pytest.mark.parametrize(
    ("command", "variables", "words"),
    [
        ("serve --listen 0.0.0.0:0", {}, "set MOTTLE_TOKEN, MOTTLE_TLS_CERT and MOTTLE_TLS_KEY"),
        ("serve --listen [::]:0", {"TOKEN": "hunter2" * 3}, "MOTTLE_TLS_CERT"),
        ("serve", {"TOKEN": "hunter2"}, "at least 16"),
        ("serve", {"TLS_CERT": __file__}, "also needs MOTTLE_TLS_KEY"),
        ("serve", {"TLS_CERT": __file__, "TLS_KEY": __file__}, "not a matching PEM pair"),
        ("serve", {"REDIS_URL": CLUSTER["REDIS_URL"]}, "also needs MOTTLE_S3_ENDPOINT"),
        ("serve", CLUSTER | {"REDIS_URL": "amqp://:hunter2@127.0.0.1"}, "MOTTLE_REDIS_URL"),
        ("serve", CLUSTER | {"REDIS_URL": "redis://:hunter2/x@127.0.0.1"}, "MOTTLE_REDIS_URL"),
        ("serve", CLUSTER | {"S3_ENDPOINT": "http://a:hunter2@127.0.0.1"}, "MOTTLE_S3_ENDPOINT"),
        ("worker", {}, "needs MOTTLE_REDIS_URL"),
        ("worker --queue A/b", CLUSTER, "MOTTLE_QUEUE"),
    ],
)
def test_unsafe_or_unsound_settings_stop_the_start(cli, monkeypatch, command, variables, words):
    for module in ("serve", "worker"):  # the tests' own process stays as it is
        monkeypatch.setattr(f"mottle.cli.{module}.exit_on_sigterm", lambda: None)
        monkeypatch.setattr(f"mottle.cli.{module}.start_logging", lambda _: None)
    for first_use in ("mottle.registry.restrict", "mottle.worker.consumers.Supervisor"):
        monkeypatch.setattr(first_use, lambda _: pytest.fail("it started"))
    for name, value in variables.items():
        monkeypatch.setenv(f"MOTTLE_{name}", value)
    status, _, errors = cli(*command.split())
    assert (status, errors.count("\n")) == (1, 1)
    assert words in errors
    assert "hunter2" not in errors


def test_only_loopback_addresses_count_as_loopback():
    assert all(map(is_loopback, ["127.0.0.1:1", "127.8.0.1:1", "[::1]:1", "localhost:1"]))
    others = ["0.0.0.0:1", "[::]:1", ":1", "127.0.0.1.example:1", "localhost.example:1"]
    assert not any(map(is_loopback, others))
