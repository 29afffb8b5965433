import numpy as np
import pytest

from urnest import DataError
from urnest.tables.rounding import find_resolution, interval_bounds

UNITS = [1, 1 / 7, 86400, np.pi * 1e-6]


def samples(n, count=20, mean=200):
    return np.random.default_rng(n).exponential(mean, (count, n))


@pytest.mark.parametrize("n", [12, 50, 2000])
def test_whole_numbers_are_a_grid_in_any_unit(n):
    for values in np.ceil(samples(n)):
        for unit in UNITS:
            assert find_resolution(values * unit) == pytest.approx(unit, rel=1e-9)


@pytest.mark.parametrize("n", [2, 3, 5, 20, 200, 5000])
def test_continuous_values_are_exact_even_when_saved_to_six_digits(n):
    for values in samples(n):
        saved = np.array([float(f"{value:.6g}") for value in values])
        assert find_resolution(values) == find_resolution(saved) == find_resolution(saved / 7) == 0
        assert find_resolution(np.repeat(values, 3)) == 0


@pytest.mark.parametrize(
    ("days", "decimals"), [(7, 2), (7, 4), (30.4375, 2), (365.25, 3), (365.25, 4), (365.25, 6)]
)
def test_a_grid_survives_being_saved_to_a_few_decimals(days, decimals):
    for values in np.ceil(samples(300)):
        for unit in UNITS:
            assert find_resolution(np.round(values / days, decimals) * unit) == pytest.approx(
                unit / days, rel=1e-3
            )


def test_magnitudes_and_grids_that_miss_zero():
    tenths = np.ceil(samples(500, 1, 5)[0])
    assert find_resolution(4 + tenths / 10) == 0.1
    assert find_resolution(np.float32(4 + tenths / 10)) == pytest.approx(0.1, rel=1e-5)
    assert find_resolution(tenths / 10 - 1.05) == 0.1
    assert find_resolution(1e7 + tenths) == 1
    assert find_resolution(np.array([1, 3, 7])) == 1
    assert find_resolution(np.array([6, 10, 15])) == 1


@pytest.mark.parametrize("strays", [[0.5], [0.5, 0.5, 2.25], [0.123456789, 3.14159265, 7.7182818]])
def test_strays_do_not_hide_heavy_ties(strays):
    for values in np.ceil(samples(200, mean=6)):
        assert find_resolution(np.append(values, strays)) == 1


def test_heaping_and_a_common_end_are_not_a_grid():
    values = samples(1000, 1)[0]
    heaped = np.append(np.ceil(values), np.repeat([30, 60, 90, 180], 60))
    assert find_resolution(heaped) == 1
    assert find_resolution(np.minimum(values, 20)) == 0


def test_frequencies_equal_repeats():
    values, counts = np.array([0.37, 1, 2, 3, 4, 4.5]), np.array([1, 30, 20, 9, 4, 0])
    assert find_resolution(values, counts) == find_resolution(values.repeat(counts)) == 1


def test_bounds():
    bounds = {
        way: np.ravel(interval_bounds(np.array([4.0]), 2, way)).tolist() for way in ("up", "nearest", "down")
    }
    assert bounds == {"up": [2, 4], "nearest": [3, 5], "down": [4, 6]}
    for resolution, rounding in (1, "Up!"), (-1, "up"), (np.nan, "up"):
        with pytest.raises(DataError):
            interval_bounds(np.ones(1), resolution, rounding)
