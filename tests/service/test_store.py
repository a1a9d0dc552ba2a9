"""The two stores and the two boards, each pair held to one contract; and the sweep."""

import contextlib
import io
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mottle.corpus import Corpus
from mottle.errors import MottleError
from mottle.jobs import pieces
from mottle.jobs.backend import Backend
from mottle.jobs.errors import UnavailableError
from mottle.jobs.exclusion import Exclusion
from mottle.jobs.pieces import LostError, Piece, Source, StoredFile, write_pieces
from mottle.jobs.records import Job
from mottle.jobs.settings import Settings
from mottle.jobs.store import FolderStore
from mottle.jobs.sweep import KEEP_SECONDS, sweep
from mottle.worker.replay import DELIVER, Replay
from tests.servers import cluster_settings, until
from tests.service.rig import OPTIONS, write_photos


@pytest.fixture
def local(tmp_path):
    backend = Backend(Settings(store_folder=tmp_path, lease_seconds=0.1))
    backend.check()
    return backend


@pytest.fixture(params=["local", "remote"])
def backend(request):
    if request.param == "local":
        return request.getfixturevalue("local")
    cluster = request.getfixturevalue("cluster")
    backend = Backend(
        Settings(**cluster_settings(cluster.redis, cluster.minio, uuid.uuid4().hex, 1))
    )
    backend.check()
    return backend


def add_corpus(backend, id, *blobs):
    for blob in blobs:
        backend.store.put(f"blobs/{blob}", b"x")
    files = [StoredFile(blob, blob, (Piece(f"blobs/{blob}", 1),)) for blob in blobs]
    return backend.catalog.add("corpora", id, files)


def a_job(**fields):
    empty = {"options": {}, "corpus": "", "manifest": "", "attachments": {}, "models": []}
    return Job(id="1", task="discover", queue="default", **empty | fields)


def blobs(backend):
    return "".join(entry.key.removeprefix("blobs/") for entry in backend.store.scan("blobs/"))


def test_a_store_keeps_lists_and_deletes(backend):
    store = backend.store
    for key in ("a/x/2", "a/x/1", "a/xy/1", "a/y", "b/x/1"):
        store.put(key, key.encode())
    store.put("a/empty", b"")
    assert [store.get(key) for key in ("a/y", "a/empty", "a/z")] == [b"a/y", b"", None]
    assert [store.size(key) for key in ("a/y", "a/empty", "a/z")] == [3, 0, None]
    assert [entry.key for entry in store.scan("a/x/")] == ["a/x/1", "a/x/2"]
    assert [entry.key for entry in store.scan("a/", "a/x/2")] == ["a/xy/1", "a/y"]
    assert all(abs(entry.modified - time.time()) < 60 for entry in store.scan("a/"))
    store.delete([])
    store.delete(["b/x/1", "b/absent"])
    assert not list(store.scan("b/"))


def test_of_racing_creators_exactly_one_wins(backend):
    with ThreadPoolExecutor(8) as pool:
        for key in (f"races/{round}" for round in range(10)):
            won = list(pool.map(backend.store.create, [key] * 8, [bytes([n]) for n in range(8)]))
            assert sum(won) == 1
            assert backend.store.get(key) == bytes([won.index(True)])


def test_a_field_of_the_board_has_one_owner_until_it_expires(backend):
    board, table = backend.board, uuid.uuid4().hex
    assert board.hold(table, "lasting", [1, "é"], 600, "me")
    assert board.hold(table, "brief", 0.5, 0.05, "me")
    assert not board.hold(table, "lasting", 2, 600, "you")
    board.drop(table, "lasting", "you")
    until(lambda: board.read(table, "other") == [{"lasting": [1, "é"]}, {}])
    assert board.hold(table, "brief", 3, 600, "you")
    board.drop(table, "lasting", "me")
    assert board.read(table) == [{"brief": 3}]


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.binary(max_size=40), max_size=5), st.lists(st.tuples(*[st.integers(0, 99)] * 2)))
def test_pieces_read_as_the_file_that_was_written(tmp_path_factory, parts, moves):
    store = FolderStore(tmp_path_factory.mktemp("pieces"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_BYTES", 16)
        written = write_pieces(store, "a", lambda stream: stream.writelines(parts))
        stored, plain = Source(store).open(written), io.BytesIO(b"".join(parts))
        assert all(0 < piece.size <= 16 for piece in written)
        for position, size in moves:
            assert stored.seek(position) == plain.seek(position)
            assert stored.read(size) == plain.read(size)
        assert (stored.read(), stored.seek(0, io.SEEK_END)) == (plain.read(), len(plain.getvalue()))


def test_a_failure_of_the_store_is_raised_though_a_reader_swallowed_it(local):
    source = Source(local.store)
    with pytest.raises(LostError), source.vouched(), contextlib.suppress(Exception):
        source.open([Piece("blobs/absent", 1)]).read()


def test_an_unfinished_upload_is_kept_for_a_day(local, tmp_path):
    add_corpus(local, "1", "a")
    for blob in "bc":
        local.store.put(f"blobs/{blob}", b"x")
    for blob in "ab":
        os.utime(tmp_path / "blobs" / blob, (time.time() - KEEP_SECONDS - 1,) * 2)
    assert sweep(local.store, local.exclusion)
    assert blobs(local) == "ac"


def test_the_sweep_gives_way_to_a_creation(backend):
    backend.catalog.delete("corpora", add_corpus(backend, "1", "a", "b").name)
    with backend.exclusion.adding():
        assert not sweep(backend.store, backend.exclusion)
        add_corpus(backend, "2", "b", "c")
    assert sweep(backend.store, backend.exclusion)
    assert blobs(backend) == "bc"


def test_the_sweep_spares_what_came_into_use_after_its_survey(local):
    class Overtaken(Exclusion):
        def sweeping(self):
            add_corpus(local, "2", "b")
            return super().sweeping()

    local.catalog.delete("corpora", add_corpus(local, "1", "a", "b").name)
    assert sweep(local.store, Overtaken(local.store, 60))
    assert blobs(local) == "b"


def test_a_deletion_during_the_survey_strands_nothing(local, monkeypatch):
    add_corpus(local, "1", "a")
    scan = local.store.scan

    def scan_and_delete(prefix):
        yield from scan(prefix)
        if prefix == "corpora/":
            local.store.delete(["corpora/1"])

    monkeypatch.setattr(local.store, "scan", scan_and_delete)
    assert all(sweep(local.store, local.exclusion) for _ in range(2))
    assert blobs(local) == ""


def test_a_creation_outwaits_a_sweeper_who_then_stands_down(local):
    exclusion = Exclusion(local.store, 0.1)
    with exclusion.sweeping() as frozen:
        with contextlib.suppress(UnavailableError), exclusion.adding():
            pass
        with pytest.raises(UnavailableError):
            frozen.renew()


def test_a_job_whose_gateway_died_between_its_two_records_is_run(local):
    job = a_job()
    local.store.put("active/1", job.encode())
    until(local.jobs.reconcile)
    assert (local.jobs.get("1"), local.board.messages.get_nowait()) == (job, "1")


def test_no_step_reads_the_whole_corpus(local, tmp_path, monkeypatch):
    files = [
        StoredFile(
            f.name, f.sha256, write_pieces(local.store, "blobs", lambda s, f=f: s.write(f.read()))
        )
        for f in Corpus.from_path(write_photos(tmp_path / "photos", 48))
    ]
    manifest = local.catalog.add("corpora", "1", files).manifest
    fetched, counts, get = set(), [], local.store.get
    monkeypatch.setattr(local.store, "get", lambda key: fetched.add(key) or get(key))
    replay = Replay(local, a_job(options=OPTIONS, manifest=manifest))
    while (step := replay.next_step([])) != DELIVER:
        replay.run(step.key, 1, lambda _: None)
        counts.append(sum(key.startswith("blobs/") for key in fetched))
        fetched.clear()
    assert max(counts) <= len(files) / 2 < sum(counts)


def test_a_record_from_a_later_release_stops_the_sweep(local):
    add_corpus(local, "1", "a")
    local.store.put("corpora/1", local.store.get("corpora/1").replace(b'"format":1', b'"format":2'))
    with pytest.raises(MottleError, match="later Mottle"):
        sweep(local.store, local.exclusion)
    assert blobs(local) == "a"
