"""Send the parts of files that a service lacks."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from mottle.client.channel import Connection
from mottle.corpus import File
from mottle.errors import InputError
from mottle.v1 import storage_pb2 as pb
from mottle.v1.storage_pb2_grpc import StorageServiceStub

BLOB_BYTES = 8 * 2**20
_BATCH_BLOBS = 256
_STREAMS = 3


def upload(
    connection: Connection, files: Sequence[File], advance: Callable[[float], None]
) -> list[pb.File]:
    """Each file is read once. While a few batches travel, the next is being hashed."""
    described: list[pb.File] = []
    total, done = max(1, sum(file.size for file in files)), 0
    travelling: deque[Future[int]] = deque()
    pool = ThreadPoolExecutor(_STREAMS)
    try:
        for batch in _batches(_blobs(files, described)):
            travelling.append(pool.submit(_send, connection, batch))
            if len(travelling) > _STREAMS:
                done += travelling.popleft().result()
                advance(min(1, done / total))
        for future in travelling:
            future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    advance(1)
    return described


def _blobs(files: Sequence[File], described: list[pb.File]) -> Iterator[tuple[str, bytes]]:
    """Cut files into blobs, adding each file to `described` when its last has been yielded."""
    for file in files:
        try:
            entry = pb.File(path=file.name)
        except ValueError:
            raise InputError(f"{file.name!r}: a service needs file names in UTF-8") from None
        with file.open() as stream:
            content = stream.read(BLOB_BYTES)
            whole = hashlib.sha256(content)
            entry.blobs.append(whole.hexdigest())
            yield entry.blobs[-1], content
            while len(content) == BLOB_BYTES and (content := stream.read(BLOB_BYTES)):
                whole.update(content)
                entry.blobs.append(hashlib.sha256(content).hexdigest())
                yield entry.blobs[-1], content
        entry.sha256 = whole.hexdigest()
        described.append(entry)


def _batches(blobs: Iterator[tuple[str, bytes]]) -> Iterator[list[tuple[str, bytes]]]:
    batch, size = [], 0
    for digest, content in blobs:
        batch.append((digest, content))
        size += len(content)
        if size >= BLOB_BYTES or len(batch) == _BATCH_BLOBS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _send(connection: Connection, batch: list[tuple[str, bytes]]) -> int:
    storage, blobs = StorageServiceStub(connection.channel), dict(batch)

    def attempt() -> None:
        question = pb.FindMissingBlobsRequest(sha256=list(blobs))
        if missing := storage.FindMissingBlobs(question, metadata=connection.metadata).sha256:
            messages = (pb.UploadBlobsRequest(sha256=each, data=blobs[each]) for each in missing)
            storage.UploadBlobs(messages, metadata=connection.metadata)

    connection.persist(attempt)
    return sum(len(content) for _, content in batch)
