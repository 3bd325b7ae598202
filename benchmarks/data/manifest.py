"""The public files that the classifier is fitted to: where each comes from, and what it must hold."""

import csv
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.detection import suites

FILE = Path(__file__).with_name("manifest.csv")
CAUSES = "causes"


class Entry(NamedTuple):
    file: str  # In the folder of data.
    repository: str  # On GitHub.
    commit: str
    original: str  # In the repository. A `*` stands for the parts of a series that has several files.
    checksum: str

    @property
    def suite(self) -> str:
        return Path(self.file).parent.name


def entries() -> list[Entry]:
    with FILE.open() as file:
        return [Entry(**row) for row in csv.DictReader(file)]


def checksums(data: Path, suite: str) -> dict[str, str]:
    """By file. A series' checksum is of what the fit reads, since two compressors write different bytes."""
    if not (data / suite).is_dir():
        return {}
    paths = sorted((data / suite).iterdir())
    contents = map(Path.read_bytes, paths) if suite == CAUSES else map(_contents, suites.load(data, suite))
    return {
        f"{suite}/{path.name}": hashlib.sha256(content).hexdigest()
        for path, content in zip(paths, contents, strict=True)
    }


def _contents(series: suites.Series) -> bytes:
    # Single precision, because parsers of decimals disagree in the last bit of a double.
    times = [] if series.times is None else series.times
    arrays = np.array([*series.values.shape, series.history, *times], "<i8"), series.values.astype("<f4"), series.labels
    return b"".join(array.tobytes() for array in arrays)


def differences(data: Path, wanted: list[Entry]) -> list[str]:
    """A line for each file that is missing, changed or not listed. The fit reads every file in a suite's folder."""
    listed = {entry.file: entry.checksum for entry in wanted}
    found = dict(pair for suite in {entry.suite for entry in wanted} for pair in checksums(data, suite).items())
    return [
        f"{file} {'is missing' if file not in found else 'differs' if file in listed else 'is not in the manifest'}"
        for file in sorted(listed | found)
        if listed.get(file) != found.get(file)
    ]
