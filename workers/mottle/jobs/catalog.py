"""Corpora, models and labelings: names for manifests of stored files."""

import hashlib
from collections.abc import Sequence
from itertools import islice

from mottle.errors import InputError, NotFoundError
from mottle.jobs.errors import ConflictError
from mottle.jobs.pieces import LostError, Source, StoredFile
from mottle.jobs.records import ID, Collection, Manifest, Request, Resource, id_in, new_id
from mottle.jobs.store import Store

MODEL_FILE = "model.mottle"
SWEEP_REQUESTS = "unswept/"


class Catalog:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        collection: Collection,
        id: str,
        files: Sequence[StoredFile],
        size: tuple[int, int] | None = None,
    ) -> Resource:
        """Record a resource, unless it exists. To be called within `Exclusion.adding`.

        `size` is the number of files and of bytes to report, if not those of `files`.
        """
        kind = self._kind_of(files[0]) if collection == "models" else None
        manifest = Manifest.model_construct(files=list(files)).encode()
        digest = hashlib.sha256(manifest).hexdigest()
        count, total = size or (len(files), sum(file.size for file in files))
        record = Resource(
            name=f"{collection}/{id}",
            manifest=digest,
            file_count=count,
            size_bytes=total,
            kind=kind,
        )
        self._store.put(f"manifests/{digest}", manifest)
        created = self._store.create(record.name, record.encode())
        return record if created else self.get(collection, record.name)

    def get(self, collection: Collection, name: str) -> Resource:
        resource = Resource.read(self._store, f"{collection}/{id_in(name, collection)}")
        if resource is None:
            raise NotFoundError(f"{name} does not exist")
        return resource

    def page(self, collection: Collection, size: int, token: str) -> tuple[list[Resource], str]:
        ids, token = page_of_ids(self._store, collection, size, token)
        resources = (Resource.read(self._store, f"{collection}/{id}") for id in ids)
        return list(filter(None, resources)), token

    def delete(self, collection: Collection, name: str) -> None:
        """Remove the name. The next sweep frees whatever nothing else refers to."""
        self._store.delete([self.get(collection, name).name])
        self.request_sweep()

    def request_sweep(self) -> None:
        self._store.put(SWEEP_REQUESTS + new_id(), b"")

    def files(self, digest: str) -> list[StoredFile]:
        manifest = Manifest.read(self._store, f"manifests/{digest}")
        if manifest is None:
            raise LostError(f"manifests/{digest}")
        return manifest.files

    def id_for(self, collection: str, request_id: str, fingerprint: str) -> str:
        """A new id, or the one that `request_id` was given before."""
        request = Request(id=new_id(), fingerprint=fingerprint)
        key = "requests/" + hashlib.sha256(f"{collection}/{request_id}".encode()).hexdigest()
        if request_id and not self._store.create(key, request.encode()):
            request = Request.read(self._store, key) or request
        if request.fingerprint != fingerprint:
            raise ConflictError(f"request id {request_id[:100]!r} was used for a different request")
        return request.id

    def _kind_of(self, model: StoredFile) -> str:
        from mottle.models import kind_of  # loads NumPy

        source = Source(self._store)
        with source.vouched():
            return kind_of(source.file(model))


def page_of_ids(store: Store, folder: str, size: int, token: str) -> tuple[list[str], str]:
    """A page of the ids in `folder`, and the token of the next."""
    if size < 0:
        raise InputError(f"page_size must not be negative, got {size}")
    if token and not ID.fullmatch(token):
        raise InputError("page_token is not one that this service gave out")
    size = min(size or 100, 1000)
    entries = islice(store.scan(f"{folder}/", token and f"{folder}/{token}"), size + 1)
    ids = [entry.key.removeprefix(f"{folder}/") for entry in entries]
    return ids[:size], ids[size - 1] if len(ids) > size else ""
