"""The environment, read once into frozen dataclasses."""

import ipaddress
import math
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path

from amiss import container
from amiss.errors import Unusable

MIB = 1 << 20
# Before it, a write that a crash tore cannot be dropped whole.
OLDEST_REDIS = 7

# Bounds on a stream's settings, which the API and a backtest's flags share.
CENTURY_SECONDS, LONGEST_WARM_UP, MOST_ALERT_AFTER = 3.2e9, 10**9, 10**6

# The memory that the service takes with no streams, once and for each worker; and the least worth starting one for.
_SHARED_BYTES, _WORKER_BYTES, _SMALLEST_WORKER_BYTES = 150 * MIB, 75 * MIB, 512 * MIB
# Of the rest, streams get this share and cached models that one. What is left is for requests and fits.
_STREAMS_SHARE, _CACHE_SHARE = 0.65, 0.1
# A private Redis lives in the same memory, and holds each stream's checkpoint and log.
_COPIES_WITH_A_PRIVATE_REDIS = 2.5


@dataclass(frozen=True)
class Limits:
    """Each is set by its name in capitals after `AMISS_MAX_`. Two follow the memory: see `memory_limits`."""

    body_bytes: int = 64 * MIB
    json_depth: int = 32
    pixels: int = 50_000_000
    records: int = 1_000_000
    values: int = 10_000_000
    explained_values: int = 1_000_000
    fields: int = 256
    components: int = 64
    segments: int = 1000
    clusters: int = 10_000
    key_bytes: int = 2048
    keys: int = 100_000
    versions: int = 100
    closed_alerts: int = 100_000
    chart_bytes: int = 64 * MIB
    closed_incidents: int = 20_000
    events: int = 10_000
    rules: int = 100
    quiet_times: int = 1000
    listed_errors: int = 1000
    read_seconds: float = 30
    fit_seconds: float = 120
    job_seconds: float = 3600
    running_fits: int = 2
    waiting_fits: int = 8
    models: int = 10_000
    streams: int = 10_000
    idempotency_seconds: int = 3600
    idempotency_bytes: int = 64 * MIB
    cache_bytes: int = 256 * MIB
    stream_memory_bytes: int = 4096 * MIB
    client_seconds: float = 30
    query_seconds: float = 30

    def named(self, limit: str) -> str:
        """The limit as a refusal names it.

        >>> Limits().named("records")
        'the limit of 1,000,000 (AMISS_MAX_RECORDS)'
        """
        return f"the limit of {getattr(self, limit):,.12g} (AMISS_MAX_{limit.upper()})"


@dataclass(frozen=True)
class PrometheusAccess:
    """Where streams with a `query` ask. The URL may hold a user and a password."""

    url: str = field(repr=False)
    token: str | None = field(default=None, repr=False)
    tenant: str | None = field(default=None, repr=False)
    settle_seconds: float = 30
    """How old a moment must be before it is asked for."""


@dataclass(frozen=True)
class Settings:
    bind: str = "127.0.0.1:8000"
    workers: int = 1
    redis_url: str | None = field(default=None, repr=False)
    """For a Cluster it may name several nodes; see `split_redis_url`."""
    data_dir: Path | None = None
    """Of the private Redis, if there is one."""
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    scoring_keys: tuple[str, ...] = field(default=(), repr=False)
    auth: str = "on"
    """`on`, `local` or `off`: how far the service may be reached when it has no keys."""
    alertmanager_urls: tuple[str, ...] = field(default=(), repr=False)
    webhook_url: str | None = field(default=None, repr=False)
    prometheus: PrometheusAccess | None = None
    public_url: str | None = None
    path_prefix: str = ""
    """What a proxy puts before the service's paths."""
    log_every_request: bool = False
    limits: Limits = Limits()
    replica: str = field(default_factory=lambda: secrets.token_hex(8), compare=False)
    """Tells this service's workers from those of other replicas."""

    @property
    def keyed(self) -> bool:
        return bool(self.api_keys or self.scoring_keys)

    @property
    def url(self) -> str:
        """Where people reach the service."""
        return self.public_url or "http://" + self.bind.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:")


def read_settings(environment: Mapping[str, str]) -> Settings:
    given = {name: value.strip() for name, value in environment.items() if value.strip()}
    public_url = _web_url(given["AMISS_PUBLIC_URL"], "AMISS_PUBLIC_URL") if "AMISS_PUBLIC_URL" in given else None
    memory = container.memory_bytes()
    workers = int(
        _number(given, "AMISS_WORKERS", int, min(container.cores(), memory // _SMALLEST_WORKER_BYTES or 1, 4))
    )
    settings = Settings(
        bind=_address(given.get("AMISS_BIND", Settings.bind)),
        workers=workers,
        redis_url=_redis_url(given["REDIS_URL"]) if "REDIS_URL" in given else None,
        data_dir=None if "REDIS_URL" in given else _data_dir(given),
        api_keys=_listed(given, "AMISS_API_KEYS"),
        scoring_keys=_listed(given, "AMISS_SCORING_KEYS"),
        auth=_choice(given, "AMISS_AUTH", "on", "local", "off"),
        alertmanager_urls=tuple(
            _web_url(url, "AMISS_ALERTMANAGER_URL") for url in _listed(given, "AMISS_ALERTMANAGER_URL")
        ),
        webhook_url=_webhook_url(given["AMISS_WEBHOOK_URL"]) if "AMISS_WEBHOOK_URL" in given else None,
        prometheus=read_prometheus_access(given),
        public_url=public_url,
        path_prefix=(urlsplit(public_url or "").path or given.get("SCRIPT_NAME", "")).rstrip("/"),
        log_every_request=_choice(given, "AMISS_LOG_REQUESTS", "notable", "all") == "all",
        limits=_limits(given, memory_limits(memory, workers, has_private_redis="REDIS_URL" not in given)),
    )
    if settings.auth == "on" and not settings.keyed and not is_loopback(settings.bind):
        raise Unusable(
            f"{settings.bind} is not a loopback address, and anyone who reached it could change or delete everything; "
            "set AMISS_API_KEYS, or AMISS_AUTH=off if something else guards the service"
        )
    return settings


def read_prometheus_access(environment: Mapping[str, str]) -> PrometheusAccess | None:
    url, token, tenant = (
        environment.get(f"AMISS_PROMETHEUS_{part}", "").strip() for part in ("URL", "TOKEN", "TENANT")
    )
    if not url:
        return None
    url = _web_url(url, "AMISS_PROMETHEUS_URL")
    if token and urlsplit(url).username is not None:
        raise Unusable("AMISS_PROMETHEUS_TOKEN is set, and AMISS_PROMETHEUS_URL holds a user too; give only one")
    for name, header in (("AMISS_PROMETHEUS_TOKEN", token), ("AMISS_PROMETHEUS_TENANT", tenant)):
        # An HTTP client would refuse it later, and quote it in the error.
        if not (header.isascii() and header.isprintable()):
            raise Unusable(f"{name} must be one line of ASCII text")
    settle = environment.get("AMISS_PROMETHEUS_SETTLE_SECONDS", "").strip() or str(PrometheusAccess.settle_seconds)
    if not re.fullmatch(r"\d+(\.\d+)?", settle):
        raise Unusable(f"AMISS_PROMETHEUS_SETTLE_SECONDS is {settle!r}; it must be a number, 0 or above")
    return PrometheusAccess(url, token or None, tenant or None, float(settle))


def split_redis_url(url: str) -> list[str]:
    """
    >>> split_redis_url("redis://:a,b@one:6379, redis://:a,b@two:6379")
    ['redis://:a,b@one:6379', 'redis://:a,b@two:6379']
    """
    return re.split(r"\s*,\s*(?=rediss?://)", url)


def is_loopback(address: str) -> bool:
    """Whether a `host` or `host:port` can only mean this machine.

    >>> [is_loopback(address) for address in ("localhost:8000", "[::1]", "127.0.0.1.example.org", "0.0.0.0:80")]
    [True, True, False, False]
    """
    try:
        host = urlsplit(f"//{address}").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def memory_limits(memory_bytes: int, workers: int, has_private_redis: bool) -> Limits:
    """The default limits of a service that may use so much memory.

    >>> memory_limits(1024 * MIB, 1, False).stream_memory_bytes // MIB
    519
    """
    rest = max((memory_bytes - _SHARED_BYTES) / workers - _WORKER_BYTES, 32 * MIB)
    for_streams = rest * _STREAMS_SHARE / (_COPIES_WITH_A_PRIVATE_REDIS if has_private_redis else 1)
    return Limits(stream_memory_bytes=int(for_streams), cache_bytes=min(int(rest * _CACHE_SHARE), Limits.cache_bytes))


def _data_dir(given: Mapping[str, str]) -> Path:
    try:
        return Path(given.get("AMISS_DATA_DIR") or user_data_path("amiss")).expanduser().absolute()
    except RuntimeError:
        raise Unusable("this user has no home folder to keep data in; set AMISS_DATA_DIR or REDIS_URL") from None


def _limits(given: Mapping[str, str], defaults: Limits) -> Limits:
    known = {f"AMISS_MAX_{limit.name.upper()}": limit for limit in fields(Limits)}
    for name in given:
        if name.startswith("AMISS_MAX_") and name not in known:
            raise Unusable(f"{name} is not a limit; the limits are {', '.join(known)}")
    chosen: dict = {
        limit.name: _number(given, name, limit.type, getattr(defaults, limit.name)) for name, limit in known.items()
    }
    return Limits(**chosen)


def _number(given: Mapping[str, str], name: str, kind: object, default: object) -> float:
    try:
        number = (int if kind is int else float)(given.get(name, str(default)))
    except ValueError:
        number = 0
    if not 0 < number < math.inf:
        raise Unusable(f"{name} is {given[name]!r}; it must be a {'whole ' if kind is int else ''}number above 0")
    return number


def _address(bind: str) -> str:
    host, _, port = bind.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise Unusable(f"the address to bind is {bind!r}; give a host and a port, such as 127.0.0.1:8000")
    return bind


def _url(url: str, name: str, *schemes: str) -> str:
    # The message leaves the URL out, since it may hold a password.
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.port != 0:
            return url
    except ValueError:
        pass
    raise Unusable(f"{name} must be a URL that starts with {' or '.join(f'{scheme}://' for scheme in schemes)}")


def _redis_url(url: str) -> str:
    for node in split_redis_url(url):
        if "," in node.rpartition("@")[2].partition("?")[0] and not node.startswith("unix:"):
            raise Unusable("each node in REDIS_URL must be a whole URL, as in redis://one:6379,redis://two:6379")
        _url(node, "REDIS_URL", "redis", "rediss", "unix")
    return url


def _web_url(url: str, name: str) -> str:
    parts = urlsplit(_url(url, name, "http", "https"))
    if not parts.hostname:
        raise Unusable(f"{name} names no host")
    # Paths are added to it, and Alertmanager refuses an alert whose link is no URL.
    if re.search(r"[?#]", url) or re.search(r"[^!-~]|@|%(?![0-9A-Fa-f]{2})", parts.path) or " " in parts.hostname:
        raise Unusable(f"{name} must end with its path; percent-encode a space or a sign in the path or the password")
    return url.rstrip("/")


def _webhook_url(url: str) -> str:
    """It is posted to as it stands, so it may have a query, and keeps a last slash."""
    parts = urlsplit(_url(url, "AMISS_WEBHOOK_URL", "http", "https"))
    if not parts.hostname or re.search(r"[^!-~]", url):
        raise Unusable("AMISS_WEBHOOK_URL must name a host, and have any space or other than ASCII percent-encoded")
    return url


def _choice(given: Mapping[str, str], name: str, *choices: str) -> str:
    choice = given.get(name, choices[0]).lower()
    if choice not in choices:
        raise Unusable(f"{name} is {choice!r}; it must be {' or '.join(choices)}")
    return choice


def _listed(given: Mapping[str, str], name: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in given.get(name, "").split(",") if item.strip())
