"""The store in an S3 bucket."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.deleteobjects import DeleteObject
from minio.error import MinioException, S3Error

from mottle.jobs.errors import FullError, UnavailableError
from mottle.jobs.settings import Settings
from mottle.jobs.store import Entry

_CONNECTIONS = 32


class S3Store:
    def __init__(self, settings: Settings) -> None:
        assert settings.s3_endpoint and settings.s3_bucket
        assert settings.s3_access_key and settings.s3_secret_key
        endpoint = urlsplit(settings.s3_endpoint)
        self._bucket = settings.s3_bucket
        self._http = urllib3.PoolManager(
            maxsize=_CONNECTIONS,
            timeout=urllib3.Timeout(connect=3, read=30),
            retries=urllib3.Retry(2, backoff_factor=0.1, status_forcelist=[500, 502, 503, 504]),
        )
        self._client = Minio(
            endpoint=endpoint.netloc,
            access_key=settings.s3_access_key.get_secret_value(),
            secret_key=settings.s3_secret_key.get_secret_value(),
            secure=endpoint.scheme == "https",
            region=settings.s3_region,
            http_client=self._http,
        )

    def get(self, key: str) -> bytes | None:
        response = self._request("GET", key, tolerate=404)
        return None if response.status == 404 else response.data

    def size(self, key: str) -> int | None:
        response = self._request("HEAD", key, tolerate=404)
        return None if response.status == 404 else int(response.headers["Content-Length"])

    def put(self, key: str, content: bytes) -> None:
        self._request("PUT", key, content)

    def create(self, key: str, content: bytes) -> bool:
        if self.size(key) is not None:  # for the servers that ignore the condition
            return False
        response = self._request("PUT", key, content, {"If-None-Match": "*"}, tolerate=412)
        return response.status != 412

    def delete(self, keys: Iterable[str]) -> None:
        with _translated():
            objects = map(DeleteObject, keys)
            for error in self._client.remove_objects(
                bucket_name=self._bucket, delete_object_list=objects
            ):
                raise UnavailableError(f"the object store refused to delete: {error.code}")

    def scan(self, prefix: str, after: str = "") -> Iterator[Entry]:
        with _translated():
            for item in self._client.list_objects(
                bucket_name=self._bucket, prefix=prefix, recursive=True, start_after=after or None
            ):
                assert item.object_name and item.last_modified
                yield Entry(item.object_name, item.last_modified.timestamp())

    def check(self) -> None:
        with _translated():
            try:
                if not self._client.bucket_exists(bucket_name=self._bucket):
                    self._client.make_bucket(bucket_name=self._bucket)
            except S3Error as error:
                if error.code != "BucketAlreadyOwnedByYou":
                    raise

    def _request(
        self,
        method: str,
        key: str,
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
        *,
        tolerate: int | None = None,
    ) -> urllib3.BaseHTTPResponse:
        """Call a presigned URL: unlike the client's own methods, it can carry a condition."""
        with _translated():
            url = self._client.get_presigned_url(
                method=method, bucket_name=self._bucket, object_name=key
            )
            response = self._http.request(method, url, body=body, headers=headers)
        if response.status == 507:
            raise FullError("the object store is full")
        if response.status not in {200, tolerate}:
            raise UnavailableError(f"the object store answered {response.status} {response.reason}")
        return response


@contextmanager
def _translated() -> Iterator[None]:
    """Report a failure without its URL, which holds a signature."""
    try:
        yield
    except S3Error as error:
        raise UnavailableError(f"the object store answered {error.code}") from None
    except (MinioException, urllib3.exceptions.HTTPError):
        raise UnavailableError("the object store cannot be reached") from None
