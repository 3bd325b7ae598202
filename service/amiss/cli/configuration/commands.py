"""The flags. Each command imports what it needs, so help is answered at once."""

import json
from typing import IO

import click

_url_option = click.option(
    "--url", required=True, metavar="URL", help="Where Amiss is. Its key, if it needs one, comes from AMISS_API_KEY."
)


@click.command(short_help="Make a service's streams as a YAML file says.")
@click.argument("files", metavar="FILE...", type=click.File("rb"), nargs=-1, required=True)
@_url_option
@click.option("--dry-run", is_flag=True, help="Print what would change, and change nothing. A scoring key is enough.")
@click.option("--prune", is_flag=True, help="Delete the streams that no FILE names.")
@click.option("--force", is_flag=True, help="Go ahead even if something that was learned is forgotten.")
def apply(files: tuple[IO[bytes], ...], url: str, dry_run: bool, prune: bool, force: bool) -> None:
    """Make the streams as FILE says, and print the difference. A setting that is left out goes back to its default.

    FILE is YAML, or - for standard input: `streams:`, and then each name with its settings.
    """
    from amiss.cli.configuration.applying import apply_streams
    from amiss.cli.configuration.client import Client
    from amiss.cli.configuration.files import read_streams

    apply_streams(read_streams(files), Client(url), dry_run=dry_run, prune=prune, force=force)


@click.command(short_help="Print a service's streams as a YAML file.")
@_url_option
def export(url: str) -> None:
    """Print each stream's settings, but for the defaults, as `amiss apply` takes them."""
    from amiss.cli.configuration.client import Client
    from amiss.cli.configuration.files import as_yaml

    client = Client(url)
    streams = {stream["name"]: client.call("GET", f"/{stream['name']}/settings") for stream in client.streams()}
    click.echo(as_yaml({"streams": streams}).encode(), nl=False)


@click.command(short_help="Print the JSON Schema of that file, for editors.")
def schema() -> None:
    """Print the JSON Schema of the file that `amiss apply` takes."""
    from amiss.web.schemas.stream_settings import file_schema

    click.echo(json.dumps(file_schema(), indent=2))
