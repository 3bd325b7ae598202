"""Makes the folder of public data that the classifier is fitted to, and checks it against manifest.csv."""

import io
import subprocess
from functools import partial
from pathlib import Path

import click

from benchmarks.data import manifest
from benchmarks.data.converters import CONVERTERS

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("clones", type=_FOLDER)
@click.argument("data", type=_FOLDER)
def convert(clones: Path, data: Path) -> None:
    """Converts the publishers' files into DATA. Each repository is cloned to CLONES/OWNER/NAME, unless it is there."""
    for entry in manifest.entries():
        if not (clone := clones / entry.repository).exists():
            # Git then fetches only the files that are read.
            _git("clone", "--bare", "--filter=blob:none", f"https://github.com/{entry.repository}", clone)
        (data / entry.suite).mkdir(parents=True, exist_ok=True)
        (data / entry.file).write_bytes(CONVERTERS[entry.suite](partial(_open, clone, entry.commit), entry.original))
    _check(data)


@main.command()
@click.argument("data", type=_FOLDER)
def check(data: Path) -> None:
    """Says whether DATA holds what the shipped classifier was fitted to."""
    _check(data)


def _check(data: Path) -> None:
    if found := manifest.differences(data, entries := manifest.entries()):
        raise click.ClickException("\n".join([f"{data} is not what the shipped classifier was fitted to:", *found]))
    click.echo(f"All {len(entries)} files match the manifest.")


def _open(clone: Path, commit: str, path: str) -> io.BytesIO:
    return io.BytesIO(_git("-C", clone, "cat-file", "blob", f"{commit}:{path}"))


def _git(*arguments: str | Path) -> bytes:
    ended = subprocess.run(["git", *arguments], capture_output=True)
    if ended.returncode:
        raise click.ClickException(f"git {' '.join(map(str, arguments))}: {ended.stderr.decode().strip()}")
    return ended.stdout


if __name__ == "__main__":
    main()
