"""Every setting: its name, what it accepts and its default. Durations are seconds here."""

import os
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from attrs import Factory, field, fields, frozen

from config import values
from config.database_url import database_address
from config.gateways import GATEWAYS
from config.sources import SOURCE_KINDS
from config.values import OneOf, milliseconds, number, seconds, switch, whole

POOL_SIZE = 10
MAX_SCRAPE_LIMIT = 100
MAX_WORKERS = 5000
MAX_QUEUE_LIMIT = 10_000
_HOUR_MS = 3_600_000


def setting(name: str, read: Callable[[str], object], default: object, *, secret: bool = False) -> Any:
    return field(default=default, metadata={"name": name, "read": read, "secret": secret})


def _user_data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "leadline"


@frozen
class RateLimits:
    """How fast each instance may speak."""

    enabled: bool = setting("RATE_LIMIT_ENABLED", switch, default=True)
    messages_per_minute: int = setting("RATE_LIMIT_MESSAGES_PER_MINUTE", whole(1, 6000), default=40)
    presence_per_minute: int = setting("RATE_LIMIT_PRESENCE_PER_MINUTE", whole(1, 6000), default=60)
    metadata_per_minute: int = setting("RATE_LIMIT_METADATA_PER_MINUTE", whole(1, 6000), default=30)
    message_delay: float = setting("RATE_LIMIT_MESSAGE_DELAY_MS", milliseconds(0, _HOUR_MS), default=1.5)
    jitter_factor: float = setting("RATE_LIMIT_JITTER_FACTOR", number(0, 1), default=0.5)
    max_retries: int = setting("RATE_LIMIT_MAX_RETRIES", whole(0, 100), default=5)
    initial_backoff: float = setting("RATE_LIMIT_INITIAL_BACKOFF_MS", milliseconds(1, _HOUR_MS), default=5)
    max_backoff: float = setting("RATE_LIMIT_MAX_BACKOFF_MS", milliseconds(1, 24 * _HOUR_MS), default=300)
    backoff_multiplier: float = setting("RATE_LIMIT_BACKOFF_MULTIPLIER", number(1, 100), default=2)
    backoff_jitter_factor: float = setting("RATE_LIMIT_BACKOFF_JITTER_FACTOR", number(0, 1), default=0.25)
    fallback_enabled: bool = setting("RATE_LIMIT_FALLBACK_ENABLED", switch, default=True)
    queue_timeout: float = setting("RATE_LIMIT_QUEUE_TIMEOUT_MS", milliseconds(1, _HOUR_MS), default=30)


@frozen(repr=False)
class Settings:
    database_url: str | None = setting("DATABASE_URL", database_address, default=None, secret=True)
    pool_size: int = setting("DATABASE_POOL_SIZE", whole(2, 100), default=POOL_SIZE)
    state_directory: Path = setting("STATE_DIRECTORY", values.folder, default=Factory(_user_data_folder))
    lease_seconds: float = setting("LEASE_SECONDS", seconds(1, 3600), default=60)
    drain_seconds: float = setting("DRAIN_SECONDS", seconds(0, 3600), default=130)
    http_listen: tuple[str, int] | None = setting("HTTP_LISTEN", values.listen_address, default=None)
    requests_per_minute: int = setting("HTTP_REQUESTS_PER_MINUTE", whole(1, 10**6), default=600)
    console_url: str = setting("CONSOLE_URL", values.origin, default="")
    console_session_hours: int = setting("CONSOLE_SESSION_HOURS", whole(1, 24 * 90), default=12)
    map_tiles: str = setting("MAP_TILES", values.tile_address, default="", secret=True)
    map_tiles_credit: str = setting("MAP_TILES_CREDIT", str, default="")
    debug: bool = setting("DEBUG", switch, default=False)
    samples: bool = False  # in the demo, whose businesses are invented

    places_source: str = setting("PLACES_SOURCE", OneOf(*SOURCE_KINDS), default="provider")
    provider_url: str = setting("EXTERNAL_API_URL", values.web_address, default="", secret=True)
    provider_key: str = setting("SCRAPER_API_KEY", values.key, default="", secret=True)
    provider_timeout: float = setting("API_TIMEOUT_MS", milliseconds(1, _HOUR_MS), default=120)
    call_delay: float = setting("API_CALL_DELAY", milliseconds(0, _HOUR_MS), default=0)
    calls_per_day: int | None = setting("API_CALLS_PER_DAY", whole(1, 10**9), default=None)
    price_per_call: Decimal | None = setting("PRICE_PER_CALL", values.price, default=None)
    currency: str = setting("CURRENCY", values.currency, default="USD")
    page_size: int | None = setting("MAPS_PAGE_SIZE", whole(1, 1000), default=None)
    max_concurrency: int = setting("MAX_CONCURRENCY", whole(0, MAX_WORKERS), default=100)
    max_attempts: int = setting("MAX_ATTEMPTS", whole(1, 100), default=5)
    retry_delay: float = setting("RETRY_DELAY_MS", milliseconds(1, _HOUR_MS), default=5)
    find_emails: bool = setting("FIND_EMAILS", switch, default=False)

    emails_allow_hosts: tuple[str, ...] = setting("EMAILS_ALLOW_HOSTS", values.hosts, default=())
    emails_decode: bool = setting("EMAILS_DECODE", switch, default=True)

    webhooks_allow_hosts: tuple[str, ...] = setting("WEBHOOKS_ALLOW_HOSTS", values.hosts, default=())

    gateway: str = setting("WHATSAPP_GATEWAY", OneOf(*GATEWAYS), default="none")
    gateway_url: str = setting("WHATSAPP_URL", values.web_address, default="", secret=True)
    gateway_key: str = setting("WHATSAPP_API_KEY", values.key, default="", secret=True)
    verify_token: str = setting("WHATSAPP_VERIFY_TOKEN", values.key, default="", secret=True)
    app_secret: str = setting("WHATSAPP_APP_SECRET", values.key, default="", secret=True)
    business_account_id: str = setting("WHATSAPP_BUSINESS_ACCOUNT_ID", values.digits, default="")
    gateway_timeout: float = setting("WHATSAPP_TIMEOUT_MS", milliseconds(1, _HOUR_MS), default=90)
    instances: tuple[str, ...] = setting("WHATSAPP_INSTANCES", values.instances, default=("default",))
    web_url: str = setting("WHATSAPP_WEB_URL", values.web_address, default="https://web.whatsapp.com")
    web_version: str = setting("WHATSAPP_WEB_VERSION", values.web_version, default="")
    catch_up_seconds: float = setting("CATCH_UP_SECONDS", seconds(1, 259_200), default=21_600)
    rate_limits: RateLimits = field(factory=RateLimits)

    admins: tuple[str, ...] = setting("ADMINS", values.admins, default=())
    access: str = setting("ACCESS", OneOf("code", "open"), default="code")
    scrape_limit: int = setting("SCRAPE_LIMIT", whole(1, MAX_SCRAPE_LIMIT), default=3)
    daily_limit: int = setting("DAILY_LIMIT", whole(1, 100_000), default=4)
    queue_limit: int = setting("QUEUE_LIMIT", whole(0, MAX_QUEUE_LIMIT), default=1000)
    order_seconds: float = setting("ORDER_SECONDS", seconds(1, 86_400), default=900)
    order_max_calls: int = setting("ORDER_MAX_CALLS", whole(1, 10_000), default=200)
    search_cache_days: float = setting("SEARCH_CACHE_DAYS", values.number(0, 365, "days"), default=7.0)
    notify_on_start: bool = setting("NOTIFY_ON_START", switch, default=False)
    handover_minutes: int = setting("HANDOVER_MINUTES", whole(2, 1380), default=60)
    bot_name: str = setting("BOT_NAME", values.name, default="")
    texts_file: Path | None = setting("TEXTS_FILE", values.file, default=None)
    language: str = setting("LANGUAGE", values.language, default="en")
    country: str = setting("DEFAULT_COUNTRY", values.country, default="US")
    time_zone: str = setting("TIME_ZONE", values.time_zone, default="UTC")

    @property
    def chat_instances(self) -> tuple[str, ...]:
        return () if self.gateway == "none" else self.instances

    def secrets(self) -> list[str]:
        """Text that must never be logged: the keys, and any password or key inside an address."""
        found = [self.provider_key, self.gateway_key, self.verify_token, self.app_secret]
        if SOURCE_KINDS[self.places_source].key_is_login:
            found.append(self.provider_key.partition(":")[2])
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
