import json
import os
import sys

import pytest

from amiss import cli
from amiss.records import text
from amiss.usecases.backtest import traces


@pytest.fixture
def amiss(monkeypatch, capsys):
    """The command in this process, reading in small pieces. Gives its status, output and error output."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(traces, "_BYTES_AT_A_TIME", 100_000)
    monkeypatch.setattr(os, "environ", dict(os.environ))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["amiss", *map(str, arguments)])
        status = 0
        try:
            cli.main()
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def backtest(amiss):
    return lambda *arguments: amiss("backtest", *arguments)


@pytest.fixture
def outcome(backtest):
    def run(*arguments):
        status, output, errors = backtest(*arguments, "--json")
        assert status == 0, errors
        return json.loads(output)

    return run
