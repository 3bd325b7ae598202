"""`amiss demo`: the service on throw-away data, with a caller of its own that posts made-up telemetry."""

import logging
import secrets
import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import click
import orjson

from amiss.cli import demo_data
from amiss.server import gunicorn_app
from amiss.settings import Settings, read_settings

_IGNORED_VARIABLES = ("REDIS_URL", "AMISS_DATA_DIR", "AMISS_ALERTMANAGER_URL", "AMISS_WEBHOOK_URL", "AMISS_WORKERS")
_MODEL = "/v1/models/made-requests"
# The demo starts with a past: history that is only learned from, then recent records that may alert.
_HISTORY_SECONDS, _RECENT_SECONDS = 3000, 2700


def run(environment: Mapping[str, str]) -> None:
    settings = read_settings({name: value for name, value in environment.items() if name not in _IGNORED_VARIABLES})
    if settings.keyed:  # The caller needs a key that may train, and the user may have set none.
        settings = replace(settings, api_keys=(secrets.token_hex(), *settings.api_keys))
    # Until gunicorn takes the signal over, it must still pass through the cleaning up below.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with gunicorn_app.scratch_folder("amiss-demo-") as folder:
        settings = replace(settings, workers=1, data_dir=folder)
        gunicorn_app.serve(settings, lambda: threading.Thread(target=_feed, args=[settings], daemon=True).start())


def _feed(settings: Settings) -> None:
    """Runs in the worker, and so ends with it."""
    logging.getLogger("amiss.requests").setLevel(logging.WARNING)
    sent = int(time.time())
    telemetry = demo_data.Telemetry(start=sent)
    recent = sent - _RECENT_SECONDS
    try:
        for name, stream_settings in demo_data.STREAMS.items():
            _send(settings, "PUT", f"/v1/streams/{name}", stream_settings)
            history = telemetry.records(name, recent - _HISTORY_SECONDS, recent)
            _send(settings, "POST", f"/v1/streams/{name}/records?history=true", history)
        _send_telemetry(settings, telemetry, recent, sent)
        click.echo(
            f"Open {settings.url} to see a deploy that has just broken a shop's database. The telemetry is made up, "
            "and the deploy is rolled back in eight minutes.\nCtrl-C stops the demo and deletes its data."
        )
        _send(settings, "POST", f"{_MODEL}/train", demo_data.requests())
    except OSError as error:
        click.echo(f"amiss: the demo's data could not be posted: {error}", err=True)
    while True:
        time.sleep(1 - time.time() % 1)
        sent, since = int(time.time()), sent
        # If the machine has slept, only the end of the gap is filled.
        _send_telemetry(settings, telemetry, max(since, sent - _RECENT_SECONDS), sent)


def _send_telemetry(settings: Settings, telemetry: demo_data.Telemetry, after: int, until: int) -> None:
    posts: list[tuple[str, Any]] = [("/v1/events", event) for event in telemetry.events(after, until)]
    posts += [(f"/v1/streams/{name}/records", telemetry.records(name, after, until)) for name in demo_data.STREAMS]
    for path, body in posts:
        with suppress(OSError):  # Someone may have deleted a stream.
            _send(settings, "POST", path, body)


def _send(settings: Settings, method: str, path: str, body: Any) -> None:
    from http.client import HTTPConnection  # After the worker has made sockets cooperative.

    headers = {"Content-Type": "application/json"}
    if settings.keyed:
        headers["Authorization"] = f"Bearer {settings.api_keys[0]}"
    with closing(HTTPConnection(replace(settings, public_url=None).url.removeprefix("http://"))) as connection:
        connection.request(method, path, orjson.dumps(body), headers)
        reply = connection.getresponse()
        if reply.status >= 400:
            raise OSError(orjson.loads(reply.read())["detail"])
