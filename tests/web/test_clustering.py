import pytest

from tests.support.processes import ROOT

PATH = "/v1/cluster/isodata"
SPIRAL = (ROOT / "service/amiss/web/console/spiral.png").read_bytes()


def test_points_come_back_in_clusters(api):
    reply = api.post(PATH, {"points": [[0, 0], [1, 0], [9, 9]], "threshold": 2})
    assert (reply["algorithm"], reply["fields"], reply["labels"]) == ("threshold", ["x0", "x1"], [0, 0, 1])
    assert reply["clusters"][0] == {"center": [0.5, 0], "size": 2, "min": [0, 0], "max": [1, 0], "radius": 0.5}


def test_incomplete_points_are_left_out_only_on_request(api):
    request = {"points": [[0, 0], [1, None], [1, 0], [9, 9]], "threshold": 2}
    assert "skip_incomplete" in api.refusal(422, "POST", PATH, request)
    reply = api.post(PATH, request, skip_incomplete=True)
    assert reply["labels"] == [0, None, 0, 1]
    assert reply["warnings"] == ["1 point was left out of the clusters: record 1, field 'x1': the value is missing"]
    for hopeless in ([[1, None], [None, 1]], [[0, 0], [1, 1], [1, "far"]]):
        assert "skip_incomplete" not in api.refusal(422, "POST", PATH, hopeless, skip_incomplete=True)


def test_a_csv_is_clustered_on_its_numeric_fields(api, davis_csv):
    reply = api.post(PATH, data=davis_csv, type="text/csv", exclude="repwt,repht", clusters=3, normalize="standard")
    assert (reply["algorithm"], reply["fields"], len(reply["labels"])) == ("split-merge", ["weight", "height"], 200)


def test_a_coordinate_in_even_steps_is_kept_and_a_row_number_is_not(api):
    rows = [[at, at * 0.5, at % 7] for at in range(60)]
    assert api.post(PATH, {"fields": ["id", "x", "y"], "points": rows})["fields"] == ["x", "y"]
    assert api.post(PATH, rows)["fields"] == ["x0", "x1", "x2"]


def test_a_picture_is_sampled_the_same_way_each_time(api):
    first, again = (api.post(PATH, data=SPIRAL, type="image/png", threshold=0.06, sample=500) for _ in range(2))
    assert first == again
    assert len(first["points"]) == len(first["labels"]) == 500
    assert first["converged"]
    assert max(cluster["radius"] for cluster in first["clusters"]) <= 0.06


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"json": [[1, 2], [3, None]]}, 422, "record 1, field 'x1'"),
        ({"json": [[1, 2], ["x", 4]]}, 422, "record 1, field 'x0'"),
        ({"json": [[1, 2]], "threshold": 1, "clusters": 1}, 422, "contradicts"),
        ({"json": [[1, 2]], "sample": 5}, 422, "sample"),
        ({"json": list(range(10_001)), "threshold": 0.1}, 422, "10,000"),
        ({"data": b"no picture", "type": "image/png"}, 400, "not a BMP or PNG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(api, request_, status, cause):
    assert cause in api.refusal(status, "POST", PATH, **request_)
