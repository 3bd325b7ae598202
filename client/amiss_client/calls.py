"""The methods of both clients."""

import os
import re
import secrets
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import lru_cache, partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Protocol, Self, TypeVar, cast, overload

import httpx

from amiss_client.batches import feed_all, score_all
from amiss_client.records import Records, Table, plain, table_of, to_json
from amiss_client.replies import Alert, Clustering, Document, Drift, Fed, Model, Score, Scores, Verdict
from amiss_client.steps import Steps, T, exchange, follow

if TYPE_CHECKING:
    from amiss_client.clients import AsyncClient, Client

P = ParamSpec("P")
T_co = TypeVar("T_co", covariant=True)
OnProgress = Callable[[float], object] | None

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_JSON = {"Content-Type": "application/json"}
_parsed = lru_cache(256)(httpx.URL)


class _Method(Protocol[P, T_co]):
    """Tells type checkers that a call gives its result on a `Client`, and a coroutine on an `AsyncClient`."""

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, T_co]: ...
    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[P, Coroutine[Any, Any, T_co]]: ...


def _call(steps: Callable[Concatenate["Calls", P], Steps[T]]) -> _Method[P, T]:
    @wraps(steps)
    def method(client: "Calls", *arguments: Any, **options: Any) -> Any:
        return client._run(steps(client, *arguments, **options))

    return cast(_Method[P, T], method)


class Calls:
    """Further keyword arguments of a method are the service's own options, by their names in its manual."""

    _http: httpx.Client | httpx.AsyncClient
    _http_class: type[httpx.Client] | type[httpx.AsyncClient]

    def __init__(
        self, url: str, api_key: str | None = None, *, timeout: float = 30, retries: int = 4, **httpx_options: Any
    ) -> None:
        """`api_key` is AMISS_API_KEY unless given. `timeout` is in seconds, and holds for each attempt."""
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("the URL must start with http:// or https://")
        key = (os.environ.get("AMISS_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):  # httpx would refuse it later, and quote it in the error
            raise ValueError("the API key must be one line of ASCII text")
        self._url, self._retries = url.rstrip("/"), retries
        self._http = self._http_class(timeout=timeout, **httpx_options)
        if key:
            self._http.headers["Authorization"] = f"Bearer {key}"

    def _run(self, steps: Steps[Any]) -> Any:
        raise NotImplementedError

    @_call
    def train(
        self,
        model: str,
        records: Records,
        *,
        by: str | Sequence[str] | None = None,
        fields: Sequence[str] | None = None,
        false_alarm_rate: float | None = None,
        on_progress: OnProgress = None,
        **options: Any,
    ) -> Steps[Model]:
        """Fits a new version as a job, and waits for it. With `by`, each value of those fields gets its own density."""
        options |= {"by": [by] if isinstance(by, str) else by, "fields": fields, "false_alarm_rate": false_alarm_rate}
        return self._job(_path("models", model, "train"), records, options, on_progress, repeatable=False)

    @_call
    def score(
        self, model: str, records: Records, *, explain: bool | None = None, version: int | None = None, **options: Any
    ) -> Steps[Scores]:
        """Scores any number of records with one version. A bad record has None in each list, and is in `errors`."""
        return self._score(model, table_of(records), options | {"explain": explain, "version": version})

    @_call
    def score_one(
        self, model: str, record: Any, *, explain: bool | None = None, version: int | None = None, **options: Any
    ) -> Steps[Score]:
        """Scores one dict, row or number. A bad record raises `Problem`."""
        reply = yield from self._score(model, Table([record]), options | {"explain": explain, "version": version})
        return Score(
            score=reply["scores"][0],
            flag=reply["flags"][0],
            p_value=reply["p_values"][0],
            fields=reply["explanations"][0]["fields"] if reply.get("explanations") else [],
            pooled=bool(reply.get("pooled")),
            version=reply["version"],
        )

    @_call
    def drift(self, model: str) -> Steps[Drift]:
        """Whether the active version's recent traffic is still like its training records."""
        return self._send("GET", _path("models", model, "drift"))

    @_call
    def models(self) -> Steps[list[Document]]:
        """A summary of every model."""
        return self._list(_path("models"), "models", {})

    @_call
    def get_model(self, model: str, version: int | None = None) -> Steps[Model]:
        """The active version, or this one. It is also the export."""
        return self._send("GET", _path("models", model), query={"version": version})

    @_call
    def import_model(self, model: str, export: Mapping[str, Any], *, activate: bool = True) -> Steps[Model]:
        """Stores an export as a new version that scores identically."""
        return self._send("PUT", _path("models", model), to_json(export), {"activate": activate})

    @_call
    def activate(self, model: str, version: int) -> Steps[Model]:
        """Rolls back or forward."""
        return self._send("PATCH", _path("models", model), to_json({"active": version}), repeatable=True)

    @_call
    def delete_model(self, model: str) -> Steps[None]:
        """Deletes it with all its versions."""
        return self._send("DELETE", _path("models", model))

    @_call
    def cluster(self, points: Records, *, on_progress: OnProgress = None, **options: Any) -> Steps[Clustering]:
        """Groups points with ISODATA as a job, and waits for it."""
        return self._job(_path("cluster", "isodata"), points, options, on_progress, repeatable=True)

    @_call
    def put_stream(self, stream: str, **settings: Any) -> Steps[Document]:
        """Creates a stream, or changes these settings. None puts one back to its default."""
        return self._send("PUT", _path("streams", stream), to_json(settings), repeatable=True)

    @_call
    def feed(
        self,
        stream: str,
        records: Records,
        *,
        history: bool | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Steps[Fed]:
        """Judges and learns any number of records, each once however often it has to be sent.

        Give your own `idempotency_key` to make that hold also when you repeat the whole call.
        """
        path, key = _path("streams", stream, "records"), idempotency_key or secrets.token_hex(16)

        def post(body: bytes, key: str) -> Steps[Document]:
            return self._send("POST", path, body, headers={"Idempotency-Key": key}, repeatable=True)

        return cast(Steps[Fed], feed_all(table_of(records), _given(options | {"history": history}), key, post))

    @_call
    def streams(self) -> Steps[list[Document]]:
        """Every stream's settings and counts."""
        return self._list(_path("streams"), "streams", {})

    @_call
    def get_stream(self, stream: str) -> Steps[Document]:
        """Its settings and counts."""
        return self._send("GET", _path("streams", stream))

    @_call
    def delete_stream(self, stream: str) -> Steps[None]:
        """Deletes it with its keys and alerts."""
        return self._send("DELETE", _path("streams", stream))

    @_call
    def alerts(
        self, stream: str, *, state: Literal["open", "closed"] | None = None, **filters: Any
    ) -> Steps[list[Alert]]:
        """All of a stream's alerts that pass the filters, newest first."""
        return self._list(_path("streams", stream, "alerts"), "alerts", filters | {"state": state})

    @_call
    def give_verdict(self, stream: str, alert_id: str, verdict: Verdict) -> Steps[Alert]:
        """Says whether an alert was noise, was real, or is the new normal."""
        path = _path("streams", stream, "alerts", alert_id)
        return self._send("PATCH", path, to_json({"verdict": verdict}), repeatable=True)

    @_call
    def request(self, method: str, path: str, json: Any = None, **query: Any) -> Steps[Any]:
        """Any other call, such as `request("GET", "/health")`."""
        return self._send(method.upper(), "/" + path.lstrip("/"), None if json is None else to_json(json), query)

    def _score(self, model: str, table: Table, options: Document) -> Steps[Any]:
        post = partial(self._send, "POST", _path("models", model, "score"), repeatable=True)
        return score_all(table, _given(options), post)

    def _job(
        self, path: str, records: Records, options: Document, on_progress: OnProgress, repeatable: bool
    ) -> Steps[Any]:
        table = table_of(records)
        body = table.body(table.rows, _given(options))
        job = yield from self._send("POST", path, body, headers={"Prefer": "respond-async"}, repeatable=repeatable)
        return (yield from follow(job, partial(self._send, "GET", _path("jobs", job["id"])), on_progress))

    def _list(self, path: str, name: str, filters: Document) -> Steps[list[Any]]:
        """Every page's items, or the first `limit`."""
        items, limit, cursor = list[Any](), filters.pop("limit", None), None
        while True:
            size = 1000 if limit is None else min(limit - len(items), 1000)
            page = yield from self._send("GET", path, query=filters | {"limit": size, "cursor": cursor})
            items += page[name]
            if (cursor := page["next"]) is None or len(items) == limit:
                return items

    def _send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        query: Document | None = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = False,
    ) -> Steps[Any]:
        url = _parsed(self._url + path)
        if query:
            url = url.copy_merge_params(plain(_given(query)))
        request = self._http.build_request(method, url, content=body, headers={**_JSON, **(headers or {})})
        return exchange(request, self._retries, repeatable or method == "GET")


def _path(*names: str) -> str:
    for name in names:
        if not _NAME.fullmatch(name):  # a slash or a dot could turn it into another call
            raise ValueError(f"{name!r} is no name: use letters, digits, '_', '.' and '-', from a letter or digit on")
    return "/v1/" + "/".join(names)


def _given(options: Document) -> Document:
    return {name: value for name, value in options.items() if value is not None}
