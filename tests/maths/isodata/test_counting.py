"""With no options, groups are counted as the eye counts them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from amiss.maths.isodata import ClusterOptions, cluster
from benchmarks.cluster_quality import grid_centers
from benchmarks.cluster_shapes import BLOBS, BLOBS_WITH_ARMS, CURVES, apart, in_other_units


def run(points, **options):
    return cluster(np.array(points, float), ClusterOptions(**options), max_clusters=10_000)


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", BLOBS)
@pytest.mark.parametrize(("count", "size", "dimensions"), [(1, 200, 2), (1, 1000, 5), (3, 1000, 2), (7, 700, 3)])
def test_each_blob_is_one_cluster_whatever_its_shape(shape, count, size, dimensions):
    points, truth = apart(BLOBS[shape], count, size, dimensions, rng())
    found = run(points)
    assert (len(found.sizes), found.converged) == (count, True)
    assert adjusted_rand_score(truth, found.labels) > 0.97
    assert np.array_equal(cdist(points, found.centers).argmin(axis=1), found.labels)


@pytest.mark.parametrize("size", [60, 600, 30_000])
def test_more_points_do_not_mean_more_clusters(size):
    assert len(run(apart(BLOBS["box"], 3, size, 2, rng())[0]).sizes) == 3


@pytest.mark.parametrize("shape", BLOBS_WITH_ARMS)
@pytest.mark.parametrize("dimensions", [2, 5])
def test_many_points_do_not_part_a_blobs_arms(shape, dimensions):
    assert len(run(BLOBS_WITH_ARMS[shape](rng(), 3000, dimensions)).sizes) == 1


def test_copies_of_the_points_do_not_mean_more_clusters():
    assert len(run(np.tile(apart(BLOBS["box"], 2, 150, 2, rng())[0], (10, 1))).sizes) == 2


def test_a_few_places_with_many_points_at_each_are_clusters():
    assert sorted(run(np.repeat([[0, 0], [1, 0], [0, 1], [5, 7]], [10, 20, 30, 40], axis=0)).sizes) == [10, 20, 30, 40]


@pytest.mark.parametrize(("spacing", "count"), [(1, 1), (1.15, 2)])
def test_a_narrow_gap_divides_two_squares(spacing, count):
    assert len(run(rng().random((1000, 2)) + np.repeat([[0, 0], [spacing, 0]], 500, axis=0)).sizes) == count


def test_a_neck_divides_squares_that_touch_at_a_corner():
    assert len(run(rng().random((800, 2)) + np.repeat([[0, 0], [1, 1]], 400, axis=0)).sizes) == 2


@pytest.mark.parametrize(("spacing", "count"), [(2, 1), (3.5, 4)])
def test_round_groups_that_overlap_are_told_apart_if_the_density_dips(spacing, count):
    centers = np.repeat(grid_centers(4, 2, spacing, rng()), 300, axis=0)
    assert len(run(centers + rng().normal(size=centers.shape)).sizes) == count


def test_sparse_groups_are_not_swallowed_by_a_dense_one():
    parts = [([0, 0], [1, 2.5], 500), ([-8, 7], [2, 0.5], 60), ([-11, -5], [3, 0.6], 60)]
    points = np.vstack([rng().normal(center, width, (size, 2)) for center, width, size in parts])
    assert adjusted_rand_score(np.repeat([0, 1, 2], [500, 60, 60]), run(points).labels) > 0.97


def test_discs_that_touch_are_told_apart_by_their_necks():
    centers = np.repeat([[0, 0], [3, 0], [4.5, 2.6], [7.5, 2.6]], 200, axis=0)
    assert len(run(centers + BLOBS["ball"](rng(), 800, 2)).sizes) == 4


def test_many_small_groups_are_found_though_the_first_pieces_hold_several_each():
    centers = np.repeat(grid_centers(144, 2, 12, rng()), 12, axis=0)
    assert len(run(centers + rng().normal(size=centers.shape)).sizes) == 144


@pytest.mark.parametrize(
    ("points", "truth"),
    [
        make_circles(1000, noise=0.04, factor=0.4, random_state=0),
        make_moons(400, noise=0.05, random_state=0),
        make_circles(1500, noise=0.05, factor=0.5, random_state=0),
        make_moons(1000, noise=0.05, random_state=0),
        (np.vstack([4 * rng().random((1500, 2)), rng().random((300, 2)) + np.array([4.6, 0])]), [0] * 1500 + [1] * 300),
    ],
    ids=["rings", "moons", "rings of many pieces", "moons of many pieces", "a small square beside a large one"],
)
def test_groups_that_no_centres_can_tell_apart_stay_whole_and_are_not_called_converged(points, truth):
    found = run(points)
    assert (adjusted_rand_score(truth, found.labels), found.converged) == (1, False)
    limited = run(points, min_size=2)
    assert limited.converged
    assert np.array_equal(cdist(points, limited.centers).argmin(axis=1), limited.labels)


@pytest.mark.parametrize("shape", CURVES)
@pytest.mark.parametrize("size", [300, 2000])
def test_a_curve_is_kept_whole_in_any_units(shape, size):
    points, truth = CURVES[shape](rng(), size)
    assert adjusted_rand_score(truth, run(in_other_units(points, rng())).labels) > 0.98


def test_a_circle_of_round_groups_that_overlap_is_no_ring():
    angles = np.repeat(np.arange(16) * np.pi / 8, 120)
    centers = 9.2 * np.column_stack([np.cos(angles), np.sin(angles)])  # 3.6 deviations apart
    assert len(run(centers + rng().normal(size=centers.shape)).sizes) == 16


def test_a_fields_units_hide_no_group_unless_the_caller_keeps_them():
    truth = np.repeat([0, 1, 2], 200)
    people = rng().normal(np.array([[30, 50_000], [62, 50_000], [45, 110_000]])[truth], [4, 7000])
    for dollar in (1, 1e-3, 1e-9, 1e30):
        assert adjusted_rand_score(truth, run(people * [1, dollar]).labels) > 0.99
    assert len(run(people, normalize="none").sizes) == 2


def test_small_fields_of_noise_are_not_magnified_until_they_hide_the_groups():
    centers = np.repeat(grid_centers(25, 2, 8, rng()), 60, axis=0)
    noise = rng().normal(size=(len(centers), 10)) * ([1, 1] + [1e-4] * 8)
    assert len(run(np.pad(centers, [(0, 0), (0, 8)]) + noise).sizes) == 25
