"""Jobs, as a caller sees them."""

import socket

import grpc
import pytest
from google.longrunning import operations_pb2, operations_pb2_grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

import mottle
from mottle.client import Client, ServiceError
from mottle.errors import InputError, NotFoundError
from mottle.v1 import jobs_pb2, jobs_pb2_grpc
from tests.scenes import same_labels
from tests.servers import until
from tests.service.rig import OPTIONS, assert_as_library, backend_of, keys


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"topics": 0}, InputError, "option topics"),
        ({"topcs": 3}, InputError, "unknown option 'topcs'"),
        ({"prior": "nope"}, NotFoundError, "unknown prior 'nope'.*gaussian"),
        ({"settings": {"nope": 1}}, InputError, "unknown setting 'nope'"),
        ({"prior": "gaussian", "settings": {"sigma": -1}}, InputError, "sigma"),
        ({"prior": "gaussian", "settings": {"sigma": "wide"}}, InputError, "sigma"),
        ({"alpha": float("nan")}, InputError, "finite"),
        ({"prior": object()}, InputError, "cannot be sent"),
        ({"prior": "x" * 70_000}, InputError, "at most 65,536 bytes"),
    ],
)
def test_bad_options_are_refused_before_the_upload(embedded, client, photos, options, error, words):
    before = keys(embedded, "blobs")
    with pytest.raises(error, match=words):
        client.discover(photos, **options)
    assert keys(embedded, "blobs") <= before


def test_settings_are_read_as_leniently_as_by_the_library(client, photos):
    options = {"prior": "gaussian", "settings": {"sigma": "9"}}
    assert_as_library(client.discover(photos, **OPTIONS | options), photos, **options)


def test_progress_runs_from_upload_to_download(embedded, client, photos):
    seen = []

    def watch(progress):
        seen.append(progress)
        if progress.stage == "fit":
            embedded.gates.reset()

    embedded.gates.close("fit")
    client.discover(photos, progress=watch, **OPTIONS)
    assert (seen[0].stage, seen[-1]) == ("upload", ("download", 1))
    assert all(0 <= fraction <= 1 for _, fraction in seen)


def test_unknown_things_are_named(client, photos):
    with pytest.raises(InputError, match="unknown task 'paint'"):
        client.run("paint", photos)
    with pytest.raises(InputError, match="takes no colours"):
        model = client.upload_model(mottle.discover(photos, photos.parent / "o", **OPTIONS).folder)
        client.run("discover", photos, attachments={"colours": model.name})
    for call in (client.job, client.cancel, client.wait, client.delete):
        with pytest.raises(NotFoundError, match="operations/nope does not exist"):
            call("operations/nope")


def test_a_job_whose_input_is_useless_fails_with_the_cause(client, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.png").write_bytes(b"not a picture")
    with pytest.raises(InputError) as here:
        mottle.discover(tmp_path / "in")
    with pytest.raises(InputError) as there:
        client.discover(tmp_path / "in", tmp_path / "out")
    assert str(there.value) == str(here.value)
    assert not (tmp_path / "out").exists()


def test_a_job_can_be_left_watched_waited_for_and_fetched(embedded, client, photos):
    embedded.gates.close("fit")
    name = client.submit("discover", photos, OPTIONS)
    with Client(embedded.address) as other, grpc.insecure_channel(embedded.address) as channel:
        changes = other.watch(name)
        job = next(job for job in changes if job.stage == "fit" and job.fraction)
        assert (job.state, job.fraction, job.options["topics"]) == ("running", 0.5, 3)
        with pytest.raises(ServiceError, match="cancel it first") as refusal:
            other.delete(name)
        assert refusal.value.code == "FAILED_PRECONDITION"
        wait = operations_pb2_grpc.OperationsStub(channel).WaitOperation
        request = operations_pb2.WaitOperationRequest(name=name, timeout={"nanos": 10**8})
        assert not wait(request).done
        embedded.gates.open("fit")
        assert wait(operations_pb2.WaitOperationRequest(name=name)).done
        assert list(changes)[-1].state == "succeeded"
        assert_as_library(other.fetch(name), photos)
    labeling = client.job(name).labeling
    client.cancel(name)
    assert client.job(name).state == "succeeded"
    client.delete(name)
    assert name not in [job.name for job in client.jobs()]
    assert_as_library(client.fetch(labeling), photos)
    until(lambda: not embedded.metrics()["mottle_watchers"])


def test_hundreds_of_watchers_all_see_the_end(embedded, client, photos):
    embedded.gates.close("fit")
    request = jobs_pb2.WatchJobRequest(name=client.submit("discover", photos, OPTIONS))
    with grpc.insecure_channel(embedded.address) as channel:
        streams = [jobs_pb2_grpc.JobServiceStub(channel).WatchJob(request) for _ in range(200)]
        until(lambda: embedded.metrics()["mottle_watchers"] == len(streams))
        assert not client.job(request.name).done
        streams.pop(0).cancel()
        embedded.gates.open("fit")
        assert all(list(stream)[-1].HasField("response") for stream in streams)


def test_a_request_id_makes_one_job(client, photos):
    first, again = (client.submit("discover", photos, OPTIONS, request_id="a") for _ in range(2))
    assert first == again != client.submit("discover", photos, OPTIONS)
    with pytest.raises(ServiceError, match="different request") as conflict:
        client.submit("discover", photos, OPTIONS | {"seed": 1}, request_id="a")
    assert conflict.value.code == "ALREADY_EXISTS"


def test_a_second_job_on_a_corpus_reuses_its_features(embedded, client, photos):
    options = OPTIONS | {"features": "costly"}
    client.discover(photos, **options)
    embedded.gates.close("extract")
    name = client.submit("discover", photos, options | {"topics": 2})
    until(lambda: client.job(name).done or embedded.gates.visitors("extract"))
    assert client.job(name).state == "succeeded"


def test_a_lost_output_is_made_again(embedded, client, photos):
    options = OPTIONS | {"features": "costly"}
    before = keys(embedded, "cache")
    first = client.discover(photos, **options)
    pieces = [key for key in keys(embedded, "cache") - before if "/pieces/" in key]
    assert pieces
    backend_of(embedded).store.delete(pieces)
    assert same_labels(client.discover(photos, **options).labels, first.labels)


def test_health_follows_readiness(embedded):
    with grpc.insecure_channel(embedded.address) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        serving = health_pb2.HealthCheckResponse.SERVING
        until(lambda: check(health_pb2.HealthCheckRequest()).status == serving)


def test_an_address_where_nothing_listens_fails_at_once(photos):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ServiceError, match=f"{address} is unavailable"):
            Client(address, patience=3600).discover(photos)
    with pytest.raises(InputError, match="HOST:PORT"):
        Client("http://localhost:50051")
