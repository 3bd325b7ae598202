"""The converters, on small files laid out as their publishers' are."""

import io
import json
import pickle
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.data import manifest
from benchmarks.data.__main__ import main
from benchmarks.data.converters import CONVERTERS
from benchmarks.detection import suites

DAY = 86_400


@pytest.fixture
def converted(tmp_path):
    def convert(suite, original, files):
        (tmp_path / suite).mkdir()
        (tmp_path / suite / "one").write_bytes(CONVERTERS[suite](lambda path: io.BytesIO(files[path]), original))
        (series,) = suites.load(tmp_path, suite)
        times = None if series.times is None else series.times.tolist()
        return series.values.tolist(), series.history, np.flatnonzero(series.labels).tolist(), times

    return convert


def saved(numbers):
    np.save(file := io.BytesIO(), np.array(numbers, float))
    return file.getvalue()


def test_a_kpi_is_cut_after_its_first_week_wherever_its_publisher_cut_it(converted):
    times = [0, 6 * DAY, 7 * DAY, 8 * DAY, 9 * DAY]
    parts = {"train": [1, 2, 3], "train_label": [1, 0, 1], "train_timestamp": times[:3]}
    parts |= {"test": [4, 5], "test_label": [0, 1], "test_timestamp": times[3:]}
    files = {f"k/{part}.npy": saved(numbers) for part, numbers in parts.items()}
    assert converted("kpi", "k/*.npy", files) == ([[1], [2], [3], [4], [5]], 2, [2, 3, 4], times)


def test_a_web_service_loses_its_rows_with_no_value(converted):
    text = f"timestamp,value,label\n0,1.5,0\n60,,0\n{7 * DAY},9,1\n"
    assert converted("wsd", "w", {"w": text.encode()}) == ([[1.5], [9]], 1, [1], [0, 7 * DAY])


@pytest.mark.parametrize("stamp", ["1970-01-01 0{}:00:00", '"1970-01-01T0{}:00:00Z"'])
def test_cloud_telemetry_keeps_its_repeated_times(converted, stamp):
    hours = [0, 1, 1, 2, 3, 4, 5]
    text = "\n".join(["TimeStamp,Value,Label", *(f"{stamp.format(hour)},{hour},{int(hour == 4)}" for hour in hours)])
    expected = [[hour] for hour in hours], 1, [5], [3600 * hour for hour in hours]
    assert converted("cloud", "c", {"c": text.encode()}) == expected


def test_a_window_of_nab_includes_both_of_its_ends(converted):
    text = "timestamp,value\n" + "".join(f"1970-01-0{day} 00:00:00,{day}\n" for day in range(1, 5))
    windows = {"real/a.csv": [["1970-01-02 00:00:00.000000", "1970-01-03 00:00:00.000000"]]}
    files = {"data/real/a.csv": text.encode(), "labels/combined_windows.json": json.dumps(windows).encode()}
    assert converted("nab", "data/real/a.csv", files) == ([[1], [2], [3], [4]], 0, [1, 2], [0, DAY, 2 * DAY, 3 * DAY])


def test_a_pump_keeps_only_its_sensors(converted):
    rows = (f"2020-03-09 11:34:36;{row};7;{float(row == 401)};1.0\r\n" for row in range(402))
    text = "datetime;Current;Pressure;anomaly;changepoint\r\n" + "".join(rows)
    assert converted("skab", "s", {"s": text.encode()}) == ([[row, 7] for row in range(402)], 400, [401], None)


def test_a_service_is_rounded_and_given_times(converted):
    files = {"train/s": b"0.2066,1\r\n", "test/s": b"3,4\r\n5,6\r\n", "test_label/s": b"0\r\n1\r\n"}
    values, history, labelled, times = converted("services", "*/s", files)
    assert (values, history, labelled) == ([[6770 / 2**15, 1], [3, 4], [5, 6]], 1, [2])
    assert np.diff(times).tolist() == [300, 300]


def test_a_server_is_read_from_arrays(converted):
    parts = {"train": [[1, 2]], "test": [[3, 4], [5, 6]], "test_label": [0, 1]}
    files = {part: pickle.dumps(np.array(numbers, float), 3) for part, numbers in parts.items()}
    assert converted("smd", "*", files) == ([[1, 2], [3, 4], [5, 6]], 1, [2], None)


def test_a_pickle_that_holds_more_than_an_array_is_refused(converted):
    with pytest.raises(pickle.UnpicklingError, match=r"builtins\.print"):
        converted("smd", "*", {"train": pickle.dumps(print)})


def test_the_manifest_covers_every_suite_of_the_fit():
    assert {entry.suite for entry in manifest.entries()} == {*suites.SUITES, suites.SERVICES, "causes"} == {*CONVERTERS}


def test_the_named_commit_is_converted_and_a_folder_that_differs_is_reported(tmp_path, monkeypatch):
    (clone := tmp_path / "clones/owner/name").mkdir(parents=True)

    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=clone, check=True, capture_output=True, text=True).stdout.strip()

    def convert(commit, checksum):
        rows = [manifest.Entry._fields, ("wsd/0.npz", "owner/name", commit, "0.csv", checksum)]
        manifest.FILE.write_text("\n".join(map(",".join, rows)))
        return CliRunner().invoke(main, ["convert", str(tmp_path / "clones"), str(data)])

    data = tmp_path / "data"
    monkeypatch.setattr(manifest, "FILE", tmp_path / "manifest.csv")
    git("init")
    for value in (1, 2):
        (clone / "0.csv").write_text(f"timestamp,value,label\n0,{value},0\n")
        git("add", ".")
        git("commit", "--no-gpg-sign", "-m", "Publish")
    assert "wsd/0.npz differs" in convert("HEAD~", "unknown").output
    checksum = manifest.checksums(data, "wsd")["wsd/0.npz"]
    assert [convert(commit, checksum).exit_code for commit in ("HEAD", "HEAD~")] == [1, 0]
    (data / "wsd/0.npz").rename(data / "wsd/1.npz")
    reported = CliRunner().invoke(main, ["check", str(data)]).output.splitlines()[1:]
    assert reported == ["wsd/0.npz is missing", "wsd/1.npz is not in the manifest"]
