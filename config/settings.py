"""Every setting: its name, what it accepts and its default. Durations are seconds here."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from attrs import field, fields, frozen

from config import values
from config.gateways import GATEWAYS
from config.values import OneOf, milliseconds, number, seconds, switch, whole

T = TypeVar("T")

MAX_SCRAPE_LIMIT = 100
MAX_WORKERS = 5000
MAX_QUEUE_LIMIT = 10_000
_HOUR_MS = 3_600_000


def setting(name: str, read: Callable[[str], T], *, secret: bool = False) -> dict[str, object]:
    return {"name": name, "read": read, "secret": secret}


def _user_data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "leadline"


@frozen
class RateLimits:
    """How fast each instance may speak."""

    enabled: bool = field(default=True, metadata=setting("RATE_LIMIT_ENABLED", switch))
    messages_per_minute: int = field(
        default=40, metadata=setting("RATE_LIMIT_MESSAGES_PER_MINUTE", whole(1, 6000))
    )
    presence_per_minute: int = field(
        default=60, metadata=setting("RATE_LIMIT_PRESENCE_PER_MINUTE", whole(1, 6000))
    )
    metadata_per_minute: int = field(
        default=30, metadata=setting("RATE_LIMIT_METADATA_PER_MINUTE", whole(1, 6000))
    )
    message_delay: float = field(
        default=1.5, metadata=setting("RATE_LIMIT_MESSAGE_DELAY_MS", milliseconds(0, _HOUR_MS))
    )
    jitter_factor: float = field(default=0.5, metadata=setting("RATE_LIMIT_JITTER_FACTOR", number(0, 1)))
    max_retries: int = field(default=5, metadata=setting("RATE_LIMIT_MAX_RETRIES", whole(0, 100)))
    initial_backoff: float = field(
        default=5, metadata=setting("RATE_LIMIT_INITIAL_BACKOFF_MS", milliseconds(1, _HOUR_MS))
    )
    max_backoff: float = field(
        default=300, metadata=setting("RATE_LIMIT_MAX_BACKOFF_MS", milliseconds(1, 24 * _HOUR_MS))
    )
    backoff_multiplier: float = field(
        default=2, metadata=setting("RATE_LIMIT_BACKOFF_MULTIPLIER", number(1, 100))
    )
    backoff_jitter_factor: float = field(
        default=0.25, metadata=setting("RATE_LIMIT_BACKOFF_JITTER_FACTOR", number(0, 1))
    )
    fallback_enabled: bool = field(default=True, metadata=setting("RATE_LIMIT_FALLBACK_ENABLED", switch))
    queue_timeout: float = field(
        default=30, metadata=setting("RATE_LIMIT_QUEUE_TIMEOUT_MS", milliseconds(1, _HOUR_MS))
    )


@frozen(repr=False)
class Settings:
    database_url: str | None = field(
        default=None, metadata=setting("DATABASE_URL", values.database_address, secret=True)
    )
    state_directory: Path = field(
        factory=_user_data_folder, metadata=setting("STATE_DIRECTORY", values.folder)
    )
    lease_seconds: float = field(default=60, metadata=setting("LEASE_SECONDS", seconds(1, 3600)))
    drain_seconds: float = field(default=130, metadata=setting("DRAIN_SECONDS", seconds(0, 3600)))
    http_listen: tuple[str, int] | None = field(
        default=None, metadata=setting("HTTP_LISTEN", values.listen_address)
    )
    debug: bool = field(default=False, metadata=setting("DEBUG", switch))

    places_source: str = field(
        default="provider", metadata=setting("PLACES_SOURCE", OneOf("provider", "overture"))
    )
    provider_url: str = field(
        default="", metadata=setting("EXTERNAL_API_URL", values.web_address, secret=True)
    )
    provider_key: str = field(default="", metadata=setting("SCRAPER_API_KEY", values.key, secret=True))
    provider_timeout: float = field(
        default=120, metadata=setting("API_TIMEOUT_MS", milliseconds(1, _HOUR_MS))
    )
    call_delay: float = field(default=0, metadata=setting("API_CALL_DELAY", milliseconds(0, _HOUR_MS)))
    calls_per_day: int | None = field(default=None, metadata=setting("API_CALLS_PER_DAY", whole(1, 10**9)))
    page_size: int | None = field(default=None, metadata=setting("MAPS_PAGE_SIZE", whole(1, 1000)))
    max_concurrency: int = field(default=100, metadata=setting("MAX_CONCURRENCY", whole(0, MAX_WORKERS)))
    max_attempts: int = field(default=5, metadata=setting("MAX_ATTEMPTS", whole(1, 100)))
    retry_delay: float = field(default=5, metadata=setting("RETRY_DELAY_MS", milliseconds(1, _HOUR_MS)))
    find_emails: bool = field(default=False, metadata=setting("FIND_EMAILS", switch))

    emails_allow_hosts: tuple[str, ...] = field(
        default=(), metadata=setting("EMAILS_ALLOW_HOSTS", values.hosts)
    )
    emails_decode: bool = field(default=True, metadata=setting("EMAILS_DECODE", switch))

    gateway: str = field(default="none", metadata=setting("WHATSAPP_GATEWAY", OneOf(*GATEWAYS)))
    gateway_url: str = field(default="", metadata=setting("WHATSAPP_URL", values.web_address, secret=True))
    gateway_key: str = field(default="", metadata=setting("WHATSAPP_API_KEY", values.key, secret=True))
    verify_token: str = field(default="", metadata=setting("WHATSAPP_VERIFY_TOKEN", values.key, secret=True))
    app_secret: str = field(default="", metadata=setting("WHATSAPP_APP_SECRET", values.key, secret=True))
    gateway_timeout: float = field(
        default=90, metadata=setting("WHATSAPP_TIMEOUT_MS", milliseconds(1, _HOUR_MS))
    )
    instances: tuple[str, ...] = field(
        default=("default",), metadata=setting("WHATSAPP_INSTANCES", values.instances)
    )
    web_url: str = field(
        default="https://web.whatsapp.com", metadata=setting("WHATSAPP_WEB_URL", values.web_address)
    )
    web_version: str = field(default="", metadata=setting("WHATSAPP_WEB_VERSION", values.web_version))
    catch_up_seconds: float = field(default=21_600, metadata=setting("CATCH_UP_SECONDS", seconds(1, 259_200)))
    rate_limits: RateLimits = field(factory=RateLimits)

    admins: tuple[str, ...] = field(default=(), metadata=setting("ADMINS", values.admins))
    access: str = field(default="code", metadata=setting("ACCESS", OneOf("code", "open")))
    scrape_limit: int = field(default=3, metadata=setting("SCRAPE_LIMIT", whole(1, MAX_SCRAPE_LIMIT)))
    daily_limit: int = field(default=4, metadata=setting("DAILY_LIMIT", whole(1, 100_000)))
    queue_limit: int = field(default=1000, metadata=setting("QUEUE_LIMIT", whole(0, MAX_QUEUE_LIMIT)))
    order_seconds: float = field(default=900, metadata=setting("ORDER_SECONDS", seconds(1, 86_400)))
    order_max_calls: int = field(default=200, metadata=setting("ORDER_MAX_CALLS", whole(1, 10_000)))
    notify_on_start: bool = field(default=False, metadata=setting("NOTIFY_ON_START", switch))
    language: str = field(default="en", metadata=setting("LANGUAGE", values.language))
    country: str = field(default="US", metadata=setting("DEFAULT_COUNTRY", values.country))
    time_zone: str = field(default="UTC", metadata=setting("TIME_ZONE", values.time_zone))

    @property
    def chat_instances(self) -> tuple[str, ...]:
        return () if self.gateway == "none" else self.instances

    def secrets(self) -> list[str]:
        """Text that must never be logged: the keys, and any password or key inside an address."""
        found = [self.provider_key, self.gateway_key, self.verify_token, self.app_secret]
        for address in (self.database_url or "", self.provider_url, self.gateway_url):
            parts = urlsplit(address)
            found += [parts.password or "", unquote(parts.password or "")]
            found += [
                value
                for name, value in parse_qsl(parts.query)
                if any(word in name.lower() for word in ("key", "password", "token", "secret"))
            ]
        return [secret for secret in found if secret]


# By name: each setting's reader, and whether it is secret.
DEFINITIONS: dict[str, Mapping[str, Any]] = {
    one.metadata["name"]: one.metadata for one in (*fields(Settings), *fields(RateLimits)) if one.metadata
}
