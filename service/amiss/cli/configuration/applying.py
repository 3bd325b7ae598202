"""`amiss apply`: every stream is compared before any is changed, so a file that is refused changes nothing."""

import difflib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import click

from amiss.cli.configuration.client import Client
from amiss.cli.configuration.files import as_yaml
from amiss.cli.text import printable
from amiss.errors import Conflict, Refusal
from amiss.usecases.engine.forgetting import everything
from amiss.usecases.replies import Document
from amiss.web.schemas.streams import SETTINGS

Action = Literal["create", "change", "replace", "delete", "leave"]

_DONE = {"create": "created", "change": "changed", "replace": "replaced", "delete": "deleted", "leave": "unchanged"}
_COLOURS = {"+": "green", "-": "red", "!": "yellow"}


@dataclass(frozen=True)
class Step:
    name: str
    action: Action
    etag: str | None = None
    settings: Document = field(default_factory=dict)
    changes: list[Document] = field(default_factory=list)
    forgets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def apply_streams(streams: Mapping[str, Document], client: Client, *, dry_run: bool, prune: bool, force: bool) -> None:
    others = [stream for stream in client.streams() if stream["name"] not in streams]
    steps = [_compare(client, name, settings) for name, settings in streams.items()]
    if prune:  # Last, so that a failure on the way has lost as little as it could.
        steps += [Step(each["name"], "delete", forgets=list(filter(None, [everything(each)]))) for each in others]
    for step in steps:
        _show(step)
    if not force and (forgetting := [step.name for step in steps if step.forgets]):
        raise Conflict(
            f"nothing was changed, because this would forget what was learned in {', '.join(forgetting)}; "
            "add --force if that is meant"
        )
    if not dry_run:
        _carry_out(client, [step for step in steps if step.action != "leave"])
    counts = Counter[str](step.action for step in steps)
    parts = [
        f"{counts[action]:,} {f'to {action}' if dry_run and action != 'leave' else done}"
        for action, done in _DONE.items()
        if counts[action]
    ]
    if others and not prune:
        parts.append(f"{len(others):,} not in the file and left alone")
    click.echo(f"Streams: {', '.join(parts) or 'none'}.{' This was a dry run.' * dry_run}")


def _compare(client: Client, name: str, given: Document) -> Step:
    settings = dict.fromkeys(SETTINGS) | given
    with _about(name):
        preview = client.call("POST", f"/{name}/preview", settings)
    action: Action = "change" if preview["changes"] else "leave"
    notes = [f"Warning: {warning}." for warning in preview["warnings"]]
    if preview["etag"] is None:
        action = "create"
    elif preview["conflict"]:
        action = "replace"
        notes.append(f"Only a new stream can have these settings: {preview['conflict'].rpartition('; ')[0]}.")
    forgets = [loss["what"] for loss in preview["forgets"]]
    return Step(name, action, preview["etag"], settings, preview["changes"], forgets, notes)


def _carry_out(client: Client, steps: list[Step]) -> None:
    done: list[str] = []
    for step in steps:
        unchanged_since = {"If-Match": f'"{step.etag}"'} if step.etag else {}
        with _about(step.name, done):
            if step.action in ("replace", "delete"):
                client.call("DELETE", f"/{step.name}", headers=unchanged_since)
                done.append(f"{step.name} was deleted")
            if step.action != "delete":
                condition = unchanged_since if step.action == "change" else {"If-None-Match": "*"}
                client.call("PUT", f"/{step.name}", step.settings, condition)
                done.append(f"{step.name} was applied")


@contextmanager
def _about(name: str, done: list[str] | None = None) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        so_far = f"Before that, {', '.join(done)}" if done else "Nothing was changed before that"
        raise Refusal(f"stream {name}: {refusal}. {so_far}.") from None


def _show(step: Step) -> None:
    if step.action == "leave" and not step.notes:
        return
    click.secho(f"{step.name}: {'unchanged' if step.action == 'leave' else step.action}", bold=True)
    lines = [line for change in step.changes for line in _difference(change, is_new=step.action == "create")]
    for line in [*lines, *(f"! {note}" for note in step.notes), *(f"! This forgets {what}." for what in step.forgets)]:
        click.secho(f"  {printable(line)}", fg=_COLOURS.get(line[0]))


def _difference(change: Document, is_new: bool) -> list[str]:
    old, new = (
        [] if change[side] in (None, [], {}) else as_yaml({change["setting"]: change[side]}).splitlines()
        for side in ("old", "new")
    )
    lines = list(difflib.unified_diff([] if is_new else old, new, n=2, lineterm=""))[3:]
    if lines and change["setting"] + ":" not in lines[0]:  # The part that differs is far down in a list.
        lines = [f" {change['setting']}:", "@@", *lines]
    return ["  …" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]
