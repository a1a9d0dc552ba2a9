"""Free the storage that nothing refers to, by mark and sweep."""

import time
from collections.abc import Callable, Sequence
from typing import get_args

from mottle.jobs.catalog import SWEEP_REQUESTS
from mottle.jobs.exclusion import Exclusion
from mottle.jobs.records import Collection, Job, Manifest, Resource
from mottle.jobs.store import Entry, Store

KEEP_SECONDS = 24 * 3600
"""For unused blobs, so that an upload can resume, and for request ids."""
_TURN_SECONDS = 10
_BATCH = 250


def sweep(store: Store, exclusion: Exclusion) -> bool:
    """Returns False if there is more to do, which the next call does.

    The store is surveyed first, while all else goes on. Only the last look at what is in use,
    and a bounded run of deletions, keep others from creating anything.
    """
    requests = [entry.key for entry in store.scan(SWEEP_REQUESTS)]
    survey = _Survey(store)
    if survey.garbage:
        with exclusion.sweeping() as flag:
            if flag is None:
                return False
            survey.spare(survey.roots(flag.renew), flag.renew)
            deadline = time.monotonic() + _TURN_SECONDS
            # Receipts sort before their pieces. Manifests go last: they lead to their pieces.
            doomed = sorted(survey.garbage, key=lambda key: (key.startswith("manifests/"), key))
            for start in range(0, len(doomed), _BATCH):
                if time.monotonic() > deadline:
                    return False
                flag.renew()
                store.delete(doomed[start : start + _BATCH])
    store.delete(requests)
    return True


class _Survey:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._records: dict[Entry, Job | Resource | None] = {}
        self._spared: set[str] = set()
        oldest = time.time() - KEEP_SECONDS
        self.garbage = self._keys("manifests", "cache", "results", "work")
        self.garbage |= self._keys("blobs", "requests", "drafts", "flags", before=oldest)
        outcomes = self._keys("outcomes", before=oldest)
        self.garbage |= outcomes - {f"outcomes/{_second(key)}" for key in self._keys("jobs")}
        # One look at the roots decides both, or a manifest could go and leave its blobs behind.
        roots = self.roots(lambda: None)
        for digest in set(map(_second, self._keys("manifests"))) - {r.manifest for r in roots}:
            self.garbage |= self._pieces(digest)
        self.spare(roots, lambda: None)

    def spare(self, roots: Sequence[Job | Resource], renew: Callable[[], None]) -> None:
        """Take whatever `roots` use out of the garbage. A second call reads only what is new."""
        digests = {root.manifest for root in roots}
        for digest in digests - self._spared:
            renew()
            self.garbage -= self._pieces(digest)
        self._spared |= digests
        jobs = [root for root in roots if isinstance(root, Job)]
        files = (file for job in jobs for file in job.attachments.values())
        self.garbage -= {piece.key for file in files for piece in file.pieces}
        owners = digests | {job.id for job in jobs}
        self.garbage = {
            key for key in self.garbage if key.startswith("blobs/") or _second(key) not in owners
        }

    def roots(self, renew: Callable[[], None]) -> list[Job | Resource]:
        roots = []
        for folder in ("active", *get_args(Collection)):
            for entry in self._store.scan(f"{folder}/"):
                renew()
                if entry not in self._records:
                    record = Job if folder == "active" else Resource
                    self._records[entry] = record.read(self._store, entry.key)
                roots.append(self._records[entry])
        return list(filter(None, roots))

    def _pieces(self, digest: str) -> set[str]:
        manifest = Manifest.read(self._store, f"manifests/{digest}")
        return (
            {piece.key for file in manifest.files for piece in file.pieces} if manifest else set()
        )

    def _keys(self, *folders: str, before: float = float("inf")) -> set[str]:
        entries = (entry for folder in folders for entry in self._store.scan(f"{folder}/"))
        return {entry.key for entry in entries if entry.modified < before}


def _second(key: str) -> str:
    """The digest or the job's id that a key belongs to."""
    return key.split("/")[1]
