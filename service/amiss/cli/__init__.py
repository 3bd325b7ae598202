"""The `amiss` command: arguments in, text out. Each command imports what it needs, and no more."""

import os
import sys

import click

from amiss.cli.backtest import command
from amiss.cli.configuration import commands as configuration
from amiss.cli.text import printable
from amiss.errors import Refusal
from amiss.settings import Settings, read_settings

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_bind_option = click.option("--bind", metavar="HOST:PORT", help=f"Where to listen. [AMISS_BIND, or {Settings.bind}]")


def main() -> None:
    # Workers are the parallelism. BLAS reads these when NumPy loads.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    try:
        amiss(standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except Refusal as refusal:
        _fail(str(refusal), 1)
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except click.Abort:
        sys.exit(130)


def _fail(message: str, status: int) -> None:
    click.echo(f"amiss: {printable(message)}", err=True)
    sys.exit(status)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="amiss")
def amiss() -> None:
    """Streaming anomaly scoring over HTTP."""


@amiss.command(short_help="Run the service.")
@_bind_option
@click.option("--workers", metavar="N", help="Serving processes. [AMISS_WORKERS, or one a core up to 4]")
def serve(bind: str | None, workers: str | None) -> None:
    """Run the service, with a private Redis unless REDIS_URL names one."""
    from amiss.server import gunicorn_app

    settings = read_settings(_environment(AMISS_BIND=bind, AMISS_WORKERS=workers))
    gunicorn_app.serve(settings, lambda: click.echo(_greeting(settings)))


@amiss.command(short_help="Run the service on made-up, throw-away data.")
@_bind_option
def demo(bind: str | None) -> None:
    """Run the service on throw-away data, and feed it made-up telemetry."""
    from amiss.cli.demonstration import run

    run(_environment(AMISS_BIND=bind))


for each in (command.backtest, configuration.apply, configuration.export, configuration.schema):
    amiss.add_command(each)


@amiss.command("compile", short_help="Compile the detector ahead of the first start.")
def compile_ahead() -> None:
    """Compile the detector now, as for an image, so that the first start need not."""
    from amiss.server.compiling import compile_detector

    compile_detector()


@amiss.command()
def openapi() -> None:
    """Print the OpenAPI specification."""
    from amiss.web.app import create_app
    from amiss.web.openapi import specification

    click.echo(specification(create_app(Settings())), nl=False)


def _environment(**flags: str | None) -> dict[str, str]:
    """A flag that was given takes the place of its variable."""
    return os.environ | {name: value for name, value in flags.items() if value}


def _greeting(settings: Settings) -> str:
    kept = settings.data_dir or "the Redis that REDIS_URL names"
    key = ' -H "Authorization: Bearer $KEY"' if settings.keyed else ""
    return (
        f"Amiss is serving at {settings.url} (the console; the API is at /docs). Its data is in {kept}.\n"
        f"Train a first model:\n"
        f"  curl {settings.url}/v1/models/first/train{key} -H 'Content-Type: application/json' "
        f"""-d '{{"records": [77, 58, 53, 68, 59, 76, 69, 71, 65, 70]}}'"""
    )
