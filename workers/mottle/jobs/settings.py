"""What an operator can set, each as the variable MOTTLE_ and its name in capitals."""

import re
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from mottle import limits
from mottle.errors import InputError
from mottle.parallel import available_threads

DEFAULT_QUEUE = "default"

_REDIS_URL = re.compile(
    r"rediss?://([^/?#@\[\]]*@)?([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/\d*)?(\?.*)?"
)


class Settings(BaseSettings):
    """docs/service.md describes each of these."""

    model_config = SettingsConfigDict(env_prefix="MOTTLE_", env_ignore_empty=True, frozen=True)

    redis_url: SecretStr | None = None
    s3_endpoint: str | None = Field(None, pattern=r"^https?://[^/@]+/?$")
    s3_access_key: SecretStr | None = None
    s3_secret_key: SecretStr | None = None
    s3_bucket: str | None = Field(None, pattern=r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$")
    s3_region: str | None = None
    store_folder: Path = Field(default_factory=lambda: platformdirs.user_data_path("mottle"))

    listen: str = Field("127.0.0.1:50051", pattern=r"^.+:[0-9]{1,5}$")
    monitor_listen: str | None = Field(None, pattern=r"^.+:[0-9]{1,5}$")
    token: SecretStr | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None

    queue: str = Field(DEFAULT_QUEUE, pattern=r"^[a-z0-9][a-z0-9-]{0,62}$")
    threads: int = Field(default_factory=available_threads, ge=1)
    slots: int | None = Field(None, ge=1)
    allowed_models: Annotated[tuple[str, ...], NoDecode] = ()

    lease_seconds: float = Field(30, gt=0)
    stall_seconds: float = Field(600, gt=0)
    checkpoint_seconds: float = Field(30, ge=0)
    grace_seconds: float = Field(20, ge=0)
    max_attempts: int = Field(3, ge=1)

    max_upload_bytes: int = Field(2**40, ge=1)
    max_items: int = Field(2_000_000, ge=1, le=limits.MAX_ITEMS)
    max_job_bytes: int = Field(2**40, ge=1)
    max_queued_jobs: int = Field(1000, ge=1)
    search_cache_bytes: int = Field(2**30, ge=1)

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Read the environment; the `flags` that were given prevail. No error shows a value."""
        given = {name: flags[name] for name in cls.model_fields if flags.get(name) is not None}
        try:
            return cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
        where = "".join(f"MOTTLE_{str(name).upper()}: " for name in problem["loc"][:1])
        raise InputError(where + problem["msg"].removeprefix("Value error, "))

    @property
    def embedded(self) -> bool:
        return self.redis_url is None

    def redact(self, text: str) -> str:
        """Blank out every secret in `text`."""
        secrets = [self.token, self.s3_secret_key]
        values = [secret.get_secret_value() for secret in secrets if secret]
        if self.redis_url and (password := urlsplit(self.redis_url.get_secret_value()).password):
            values += [password, unquote(password)]
        for value in values:
            text = text.replace(value, "***")
        return text

    @field_validator("allowed_models", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value

    @field_validator("token", "redis_url", "s3_access_key", "s3_secret_key", mode="before")
    @classmethod
    def _strip(cls, value: object) -> object:
        """Secrets made from files tend to end in a newline."""
        return value.strip() if isinstance(value, str) else value

    @field_validator("redis_url")
    @classmethod
    def _check_form(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not _REDIS_URL.fullmatch(url.get_secret_value()):
            raise ValueError(
                "should be redis[s]://[USER:PERCENT-ENCODED-PASSWORD@]HOST[:PORT][/DB]"
            )
        return url

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        cluster = ("redis_url", "s3_endpoint", "s3_access_key", "s3_secret_key", "s3_bucket")
        for group in (cluster, ("tls_cert", "tls_key")):
            given = [f"MOTTLE_{name.upper()}" for name in group if getattr(self, name)]
            missing = [f"MOTTLE_{name.upper()}" for name in group if not getattr(self, name)]
            if given and missing:
                raise ValueError(f"{given[0]} also needs {', '.join(missing)}")
        return self
