"""Corpora, models and labelings, as a caller sees them."""

import hashlib
import io
import random
import shutil
import threading

import grpc
import pytest

from mottle.client import ServiceError
from mottle.client.upload import BLOB_BYTES
from mottle.corpus import Corpus, File
from mottle.errors import InputError, NotFoundError
from mottle.jobs.pieces import Source
from mottle.v1 import storage_pb2 as pb
from mottle.v1.storage_pb2_grpc import StorageServiceStub
from tests.servers import until
from tests.service.rig import OPTIONS, assert_as_library, backend_of, keys, write_photos

CONTENT = ("blobs", "manifests", "cache", "work", "results")


@pytest.fixture
def storage(embedded):
    with grpc.insecure_channel(embedded.address) as channel:
        yield StorageServiceStub(channel)


def blob(content):
    return pb.UploadBlobsRequest(sha256=hashlib.sha256(content).hexdigest(), data=content)


def refusal(call, *arguments):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments)
    return caught.value.code().name, caught.value.details()


def swept(server):
    until(lambda: not keys(server, "active") and not keys(server, "unswept"))


def test_an_interrupted_upload_is_no_corpus_and_resumes(embedded, client):
    content = random.Random(0).randbytes(3 * BLOB_BYTES + 5)
    store, corpora = backend_of(embedded).store, keys(embedded, "corpora")
    first = f"blobs/{blob(content[:BLOB_BYTES]).sha256}"

    class Breaks(io.BytesIO):
        def read(self, size):
            if self.tell():
                until(lambda: store.size(first))
                raise KeyboardInterrupt
            return super().read(size)

    with pytest.raises(KeyboardInterrupt):
        client.upload(Corpus([File("clip", len(content), lambda: Breaks(content))]))
    assert keys(embedded, "corpora") == corpora
    [written] = store.scan(first)
    corpus = client.upload(Corpus([File.from_bytes("clip", content)]))
    assert list(store.scan(first)) == [written]
    catalog = backend_of(embedded).catalog
    [stored] = catalog.files(catalog.get("corpora", corpus.name).manifest)
    assert Source(store).file(stored).read() == content
    assert stored.sha256 == hashlib.sha256(content).hexdigest()


def test_a_list_of_files_that_breaks_off_creates_nothing(embedded, storage):
    storage.UploadBlobs(iter([blob(b"a")]))
    part = pb.CreateCorpusRequest(files=[pb.File(path="a", sha256=blob(b"a").sha256)])
    corpora, sent, finish = keys(embedded, "corpora"), threading.Event(), threading.Event()

    def calls():
        return sum(
            n
            for name, n in embedded.metrics().items()
            if "total{" in name and "CreateCorpus" in name
        )

    def parts():
        yield part
        sent.set()
        finish.wait()

    before, call = calls(), storage.CreateCorpus.future(parts())
    sent.wait()
    storage.ListCorpora(pb.ListCorporaRequest())
    call.cancel()
    finish.set()
    until(lambda: calls() > before)
    assert refusal(storage.CreateCorpus, iter([part]))[0] == "INVALID_ARGUMENT"
    assert keys(embedded, "corpora") == corpora


def test_blobs_must_be_what_they_are_called(storage):
    wrong = pb.UploadBlobsRequest(sha256=blob(b"meant").sha256, data=b"sent")
    assert refusal(storage.UploadBlobs, iter([wrong]))[0] == "INVALID_ARGUMENT"
    assert (
        refusal(storage.UploadBlobs, iter([blob(bytes(BLOB_BYTES + 1))]))[0] == "INVALID_ARGUMENT"
    )
    request = pb.CreateCorpusRequest(files=[pb.File(path="a", sha256=wrong.sha256)], file_count=1)
    code, message = refusal(storage.CreateCorpus, iter([request]))
    assert (code, "not been uploaded" in message) == ("FAILED_PRECONDITION", True)


@pytest.mark.parametrize("path", ["../a", "/a", "a/../../b", "..\\a", "", "a\0", "a" * 1025])
def test_a_path_that_could_leave_a_folder_is_refused(storage, path):
    storage.UploadBlobs(iter([blob(b"a")]))
    file = pb.File(path=path, sha256=blob(b"a").sha256)
    request = pb.CreateCorpusRequest(files=[file], file_count=1)
    assert refusal(storage.CreateCorpus, iter([request]))[0] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("text", ["../pools/default", "a/b", "a~b", ".", "a\n"])
def test_no_text_from_a_caller_becomes_a_key(storage, text):
    calls = {
        storage.GetCorpus: pb.GetCorpusRequest(name=f"corpora/{text}"),
        storage.DeleteModel: pb.DeleteModelRequest(name=f"models/{text}"),
        storage.ListLabelings: pb.ListLabelingsRequest(page_token=text),
        storage.FindMissingBlobs: pb.FindMissingBlobsRequest(sha256=[text]),
    }
    assert {refusal(*call)[0] for call in calls.items()} == {"INVALID_ARGUMENT"}


def test_lists_come_in_pages_oldest_first(client, storage, photos):
    names = [client.upload(photos).name for _ in range(5)]
    listed, request = [], pb.ListCorporaRequest(page_size=2)
    while (page := storage.ListCorpora(request)).next_page_token:
        assert len(page.corpora) == 2
        listed += page.corpora
        request.page_token = page.next_page_token
    assert [corpus.name for corpus in (*listed, *page.corpora)][-5:] == names
    assert list(client.resources("corpora"))[-1] == client.get(names[-1])
    assert client.get(names[-1]).file_count == 3


def test_a_request_id_makes_one_corpus(client, photos, tmp_path):
    assert client.upload(photos, request_id="b") == client.upload(photos, request_id="b")
    with pytest.raises(ServiceError, match="different request"):
        client.upload(write_photos(tmp_path / "others"), request_id="b")


def test_a_model_outlives_its_labeling_and_can_be_uploaded(embedded, client, photos, tmp_path):
    job = client.wait(client.submit("discover", photos, OPTIONS))
    result = client.fetch(job.name)
    client.delete(job.labeling)
    swept(embedded)
    for name in (job.model, client.upload_model(result.folder).name):
        client.download_model(name, tmp_path / "copy.mottle", overwrite=True)
        assert (tmp_path / "copy.mottle").read_bytes() == result.model.to_bytes()
    with pytest.raises(InputError, match="exists"):
        client.download_model(job.model, tmp_path / "copy.mottle")
    with pytest.raises(InputError, match="not a Mottle model"):
        client.upload_model(photos / "0.png")
    with pytest.raises(NotFoundError):
        client.fetch(job.name)


def test_deleting_frees_the_storage_and_breaks_nothing_else(cluster, photos, tmp_path):
    client, gateway = cluster.client, cluster.gateway
    swept(gateway)
    before = keys(gateway, *CONTENT)
    overlapping = write_photos(tmp_path / "overlapping")
    shutil.copy(photos / "0.png", overlapping / "shared.png")
    first, second = client.upload(photos), client.upload(overlapping)
    cluster.gates.close("extract")
    name = client.submit("discover", first, OPTIONS | {"features": "costly"})
    client.delete(first.name)
    until(lambda: not keys(gateway, "unswept"))
    with pytest.raises(NotFoundError):
        client.submit("discover", first, OPTIONS)
    cluster.gates.open("extract")
    assert_as_library(client.fetch(name), photos)
    until(lambda: len(keys(gateway, "blobs") - before) == 4)
    other = client.submit("discover", second, OPTIONS)
    assert_as_library(client.fetch(other), overlapping)
    client.delete(second.name)
    for job in map(client.job, (name, other)):
        client.delete(job.labeling)
        client.delete(job.model)
    until(lambda: keys(gateway, *CONTENT) <= before)
