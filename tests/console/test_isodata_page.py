"""The console's ISODATA page in Chromium, against the real service."""

import csv
import io
import json

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.datasets import make_circles

from tests.support.browsing import fits_a_phone
from tests.support.pictures import as_csv, downloaded, drop, expect_plain_error


def blobs(centres, spread, size=90):
    """The groups take turns."""
    return np.random.default_rng(0).normal(np.resize(centres, (size, len(centres[0]))), spread).round(6)


def column_of(card, position):
    return card.locator(f"tbody td:nth-child({position})").all_inner_texts()


@pytest.fixture
def cluster(page, card, api):
    def submit(file, contents, **controls):
        page.goto(f"{api.url}/#/isodata")
        drop(page, file, contents)
        for label, value in controls.items():
            page.get_by_label(label, exact=True).fill(str(value))
            page.keyboard.press("Enter")

    return submit


def test_isodata_draws_the_spiral_and_a_csv(page, card, painted, api):
    page.goto(f"{api.url}/#/isodata")
    painted(card("of 1,000 points"), "group-5")
    page.get_by_label("Sample size").fill("300")
    page.get_by_label("Threshold").fill("5")
    page.keyboard.press("Enter")
    painted(card("1 cluster of 300 points"), "ink")

    drop(page, "pairs.csv", "a;b\n" + "0;0\n1;0,5\n50;70\n51;70,5\n" * 5)
    expect(card("of 20 points")).to_be_visible()
    page.get_by_label("Threshold").fill("5")
    page.keyboard.press("Enter")
    expect(card("2 clusters of 20 points")).to_be_visible()
    expect(card("Centres")).to_contain_text("50.5")
    assert fits_a_phone(page)


def test_near_centres_are_told_apart_and_saved_with_their_labels(page, card, cluster):
    points = blobs([[51.5, -122.41], [51.52, -122.39], [51.54, -122.44]], 0.001)
    cluster("geo.csv", as_csv("lat,=lon", points), Clusters=3)
    expect(card("3 clusters of 90 points")).to_be_visible()
    assert sorted(map(float, column_of(card("Centres"), 4))) == pytest.approx([51.5, 51.52, 51.54], abs=1e-3)
    header, *rows = csv.reader(downloaded(page, "Download labels").splitlines())
    labelled = np.array(rows, float)
    assert header == ["lat", "'=lon", "cluster"]
    assert labelled[:, :2].tolist() == points.tolist()
    centres = np.loadtxt(downloaded(page, "Download centres").splitlines(), delimiter=",", skiprows=1)
    assert centres[:, 0].tolist() == [1, 2, 3]
    for label, size, _, *centre in centres:
        members = points[labelled[:, 2] == label]
        assert [size, *centre] == pytest.approx([len(members), *members.mean(axis=0)], abs=1e-9)
    page.get_by_label("Threshold").fill("1")
    expect(page.get_by_label("Clusters")).to_be_empty()


@pytest.mark.parametrize(
    ("scaling", "units", "length"), [("standard", "standard deviations", np.std), ("minmax", "shares of each", np.ptp)]
)
def test_radii_are_in_the_thresholds_units(page, card, cluster, scaling, units, length):
    points = blobs([[0, 0], [1, 50_000]], [0.02, 700])
    cluster("wide.csv", as_csv("share,bytes", points))
    page.get_by_label("Scaling").select_option(scaling)
    expect(card("Points")).to_contain_text(f"threshold in {units}")
    page.get_by_label("Threshold").fill("0.5")
    page.keyboard.press("Enter")
    expect(card("Centres")).to_contain_text(f"Radii are in {units}")
    scaled = points / length(points, axis=0)
    radii = [np.linalg.norm(group - group.mean(axis=0), axis=1).max() for group in (scaled[::2], scaled[1::2])]
    assert sorted(map(float, column_of(card("Centres"), 3))) == pytest.approx(sorted(radii), rel=0.01)


def test_columns_of_arrays_are_chosen_and_an_error_replaces_the_result(page, card, cluster):
    points = blobs([[0, 0, 0], [9, 9, 9]], 0.5).tolist()
    cluster("bare.json", json.dumps(points))
    expect(card("of 90 points")).to_be_visible()
    page.get_by_role("checkbox", name="column 1").uncheck()
    page.get_by_label("Decimal mark").select_option("point")
    expect(card("Centres").get_by_role("columnheader")).to_have_text(
        ["Cluster", "Points", "Radius", "column 2", "column 3"]
    )
    page.get_by_label("Clusters").fill("20000")
    page.keyboard.press("Enter")
    expect_plain_error(page, "limit of 10,000")
    expect(card("Centres")).to_be_hidden()
    points[4][1] = "none at all"
    drop(page, "gap.json", json.dumps(points))
    expect_plain_error(page, "Row 5, field 'column 2'")


def test_rings_are_counted_and_not_called_unfinished(card, cluster):
    cluster("rings.csv", as_csv("a,b", make_circles(600, noise=0.03, factor=0.4, random_state=0)[0]))
    expect(card("2 clusters of 600 points")).to_contain_text("nearer to another cluster's centre")


def test_a_coordinate_in_even_steps_is_ticked(page, card, cluster):
    cluster("even.csv", as_csv("id,x,y", [[at, at, at % 7 + at // 20 * 100] for at in range(60)]))
    expect(card("3 clusters of 60 points")).to_be_visible()
    expect(page.get_by_role("checkbox", name="x", exact=True)).to_be_checked()
    expect(page.get_by_role("checkbox", name="id")).not_to_be_checked()


def test_clusters_that_take_turns_in_a_long_file_all_have_dots(card, painted, cluster):
    cluster("turns.csv", as_csv("a,b", blobs([[0, 0], [20, 0], [0, 20]], 1, 30_000)), Clusters=3)
    for colour in ("group-0", "group-1", "group-2"):
        painted(card("3 clusters of 30,000 points"), colour)


def test_a_clustering_goes_on_while_another_page_is_shown(page, card, painted, cluster):
    page.route("**/v1/jobs/*", lambda route: route.fulfill(status=503))
    cluster("pair.csv", as_csv("a,b", blobs([[0, 0], [9, 9]], 0.5)), Clusters=2)
    page.get_by_role("link", name="Models").click()
    page.unroute("**/v1/jobs/*")
    page.get_by_role("link", name="ISODATA").click()
    painted(card("2 clusters of 90 points"), "group-1")


def test_labels_are_saved_beside_the_files_own_cells(page, card, cluster):
    header = ["id", "name", "Cluster", "age", "income"]
    people = blobs([[30, 50_000], [62, 50_000], [45, 110_000]], [3, 5000], 300)
    rows = [
        [f"{at:04}", f'Ng, "{at}"', "old", f"{age:.2f}", f"{-income:.0f}"] for at, (age, income) in enumerate(people)
    ]
    rows[4][3], rows[5][1] = "", "=1+1"
    csv.writer(file := io.StringIO()).writerows([header, *rows])
    cluster("people.csv", file.getvalue())
    expect(card("3 clusters of 299 points")).to_contain_text("1 point was left out of the clusters: row 5, field 'age'")
    names, *saved = csv.reader(downloaded(page, "Download labels").splitlines())
    rows[5][1] = "'=1+1"
    assert (names, [row[:-1] for row in saved]) == ([*header, "cluster 2"], rows)
    labels = [row[-1] for row in saved]
    assert (labels[4], labels[6:], sorted(labels[:3])) == ("", labels[:3] * 98, ["1", "2", "3"])
    page.get_by_label("Scaling").select_option("standard")
    page.get_by_role("button", name="Cluster", exact=True).click()
    expect(card("Centres")).to_contain_text("Radii are in standard deviations")
    assert max(map(float, column_of(card("Centres"), 3))) < 1


def test_a_csv_with_no_header_has_numbered_columns(page, card, cluster):
    cluster("bare.csv", as_csv("0.1,0.2", blobs([[0, 0], [9, 9]], 0.5)))
    expect(card("2 clusters of 91 points")).to_be_visible()
    expect(page.get_by_text("It has no header")).to_be_visible()
    assert downloaded(page, "Download labels").startswith("column 1,column 2,cluster\n0.1,0.2,")


@pytest.mark.parametrize("width", [360, 1280])
def test_the_last_label_of_a_log_axis_is_whole(page, api, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{api.url}/#/isodata")
    cut = page.evaluate("""async () => {
        const { scatter } = await import("./console/charts/points.js");
        const drawn = [];
        const { fillText } = CanvasRenderingContext2D.prototype;
        CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
            const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
            if (/^[\\d,]+$/.test(text)) drawn.push([text, x - left >= 0 && x + right <= this.canvas.width]);
            fillText.call(this, text, x, y);
        };
        for (const high of [1e6, 1.001e6, 1.3e6, 1e9, 1.0001e14]) {
            const area = Object.assign(document.createElement("div"), { className: "tall" });
            document.querySelector("main").append(area);
            const ruler = { name: "bytes", range: [high / 1e5, high], log: true };
            scatter(area, { rulers: [ruler, ruler], points: [[], []], signal: new AbortController().signal });
        }
        await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
        return [drawn.some(([text]) => text === "1,000,000"), drawn.filter(([, whole]) => !whole)];
    }""")
    assert cut == [True, []]
