"""The board on Redis, with Celery's queues beside it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from celery import Celery
from kombu.exceptions import OperationalError
from redis.backoff import NoBackoff
from redis.retry import Retry

from mottle.jobs.errors import UnavailableError

LOOK = "mottle.look"
"""The Celery task that takes a job's id."""

_TIMEOUTS: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 2}

# A field holds [owner, expiry, value]. Expiry follows Redis's clock, not the callers'.
_NOW = "local time = redis.call('TIME'); local now = time[1] + time[2] / 1e6"
_HOLD = f"""{_NOW}
local field, owner, seconds, value = unpack(ARGV)
local held = redis.call('HGET', KEYS[1], field)
held = held and cjson.decode(held)
if held and held[1] ~= owner and held[2] > now then return 0 end
redis.call('HSET', KEYS[1], field, cjson.encode({{owner, now + seconds, value}}))
redis.call('EXPIRE', KEYS[1], math.max(math.ceil(seconds), redis.call('TTL', KEYS[1])))
return 1
"""
_DROP = """
local held = redis.call('HGET', KEYS[1], ARGV[1])
if held and (not ARGV[2] or cjson.decode(held)[1] == ARGV[2]) then
    redis.call('HDEL', KEYS[1], ARGV[1])
end
"""
_READ = f"""{_NOW}
local tables = {{}}
for index, key in ipairs(KEYS) do
    local flat = redis.call('HGETALL', key)
    tables[index] = {{}}
    for at = 1, #flat, 2 do
        local held = cjson.decode(flat[at + 1])
        if held[2] > now then tables[index][flat[at]] = held[3]
        else redis.call('HDEL', key, flat[at]) end
    end
end
return cjson.encode(tables)
"""


class RedisBoard:
    def __init__(self, url: str) -> None:
        reconnect = Retry(NoBackoff(), 1, (redis.ConnectionError,))
        self._redis = redis.Redis.from_url(url, retry=reconnect, **_TIMEOUTS)
        self._hold, self._drop, self._read = map(self._redis.register_script, (_HOLD, _DROP, _READ))
        self.celery = Celery("mottle", broker=url, set_as_current=False)
        self.celery.conf.update(
            # Leases and the reconciler see to it that work is done, so a message may be lost:
            # no late acknowledgement, no retried publishing, no results, no revocation.
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            worker_disable_prefetch=True,
            worker_cancel_long_running_tasks_on_connection_loss=True,  # silences a warning
            accept_content=["json"],
            broker_connection_max_retries=None,
            broker_transport_options={"max_retries": 0, "socket_keepalive": True, **_TIMEOUTS},
        )
        if url.startswith("rediss:"):  # Celery would otherwise accept any certificate
            self.celery.conf.broker_use_ssl = {"ssl_cert_reqs": "required"}

    def hold(self, table: str, field: str, value: Any, seconds: float, owner: str = "") -> bool:
        with _translated():
            return bool(self._hold([_key(table)], [field, owner, seconds, json.dumps(value)]))

    def drop(self, table: str, field: str, owner: str | None = None) -> None:
        with _translated():
            self._drop([_key(table)], [field] if owner is None else [field, owner])

    def read(self, *tables: str) -> list[dict[str, Any]]:
        with _translated():
            found = json.loads(self._read([_key(table) for table in tables]))
        return [{field: json.loads(fields[field]) for field in fields} for fields in found]

    def clear(self, *tables: str) -> None:
        with _translated():
            self._redis.delete(*map(_key, tables))

    def send(self, queue: str, job_id: str) -> None:
        with _translated():
            self.celery.send_task(LOOK, [job_id], queue=celery_queue(queue), ignore_result=True)

    def backlog(self, queue: str) -> int:
        with _translated():
            return int(self._redis.llen(celery_queue(queue)))


def celery_queue(queue: str) -> str:
    return _key(f"queue/{queue}")


def _key(table: str) -> str:
    return f"mottle/{table}"


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, OperationalError) as error:
        raise UnavailableError(f"Redis cannot be used: {type(error).__name__}") from error
