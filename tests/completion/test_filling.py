"""The numbers that go into the holes."""

import logging

import numpy as np
import pytest
from matrices import error, holed, low_rank

import igmc
from igmc import bars
from igmc.completion import filler, learning
from igmc.completion.gaussian import Gaussian
from igmc.completion.known import Known, places
from igmc.ratings.generate import World, generate_ratings

TRUTH = low_rank()
GIVEN = holed(TRUTH)


def test_one_scale_and_several_units_are_both_found():
    shared = igmc.complete(GIVEN, report=True)
    assert shared.report["units"] == "shared" and error(shared.filled, TRUTH, GIVEN) < 0.25
    stretch, shift = 10.0 ** np.arange(-12, 20, 4), np.array([0, -5, 0, 1e6, 0, 2000, 0, 0])
    several = igmc.complete(GIVEN * stretch + shift, report=True)
    assert several.report["units"] == "by column"
    assert error((several.filled - shift) / stretch, TRUTH, GIVEN) < 0.25
    assert igmc.complete(GIVEN, units="columns", report=True).report["units"] == "by column"


def test_rows_may_have_the_units():
    given = GIVEN * 10.0 ** np.arange(8)
    turned = igmc.complete(given.T, layout="items-by-users", interval=0.8)
    for one, other in zip(turned[:3], igmc.complete(given, interval=0.8), strict=False):
        assert np.array_equal(one.T, other)


def test_sparse_ratings_are_left_to_the_network():
    ratings = generate_ratings(World(80, 260, 2000, user_bias=1, noise=0.3))
    truth = np.full((80, 260), np.nan)
    truth[ratings.users, ratings.items] = ratings.values
    given = holed(truth)
    filled, *_, report = igmc.complete(given, report=True)
    assert report["units"] == "shared" and report["shares"]["network"] > 0.7
    hidden = np.isnan(given) & ~np.isnan(truth)
    assert np.std((filled - truth)[hidden]) < 0.8 * np.nanstd(truth)
    assert np.nanmin(truth) <= filled.min() and filled.max() <= np.nanmax(truth)


def test_zeros_are_values_and_counts_are_logged():
    floored = (TRUTH - 3).clip(0)
    filled = igmc.complete(given := holed(floored))
    assert filled.min() == 0 and filled[np.isnan(given) & (floored == 0)].mean() < 0.15
    counts = np.exp(1.5 * TRUTH).round()
    filled, *_, report = igmc.complete(given := holed(counts), report=True)
    assert report["units"] == "counts" and error(np.log1p(filled), np.log1p(counts), given) < 0.3


@pytest.mark.parametrize("stretch", [1, 10.0 ** np.arange(8)])
def test_empty_rows_and_columns(stretch, caplog):
    given = GIVEN * stretch
    given[[0, -1]] = given[:, [2, -1]] = np.nan
    filled = igmc.complete(given)
    assert np.isfinite(filled).all()
    assert np.abs((filled / stretch)[[0, -1]][:, [0, 1, 3]] - 3).max() < 0.6
    assert ("Empty columns: 2" in caplog.text) == (np.ndim(stretch) == 1)
    assert np.corrcoef(filled[1:-1, 2], TRUTH[1:-1, 2])[0, 1] > 0.7


@pytest.mark.parametrize(
    "given",
    [
        [[1, np.nan]],
        [[1], [np.nan]],
        [[7, 7], [7, np.nan]],
        [[1, 200], [2, np.nan], [np.nan, 600]],
        [[0.1, 500, 1], [0.1, 600, 2], [0.1, 700, 3], [np.nan, 800, np.nan]],
    ],
)
def test_tiny_matrices_stay_within_their_columns(given):
    given = np.array(given)
    filled, low, high, _ = igmc.complete(given, interval=0.9)
    assert np.array_equal(filled[~np.isnan(given)], given[~np.isnan(given)])
    assert (low <= filled).all() and (filled <= high).all()
    for column, values in zip(given.T, filled.T, strict=True):
        known = column[~np.isnan(column)] if not np.isnan(column).all() else [1]
        assert min(known) <= values.min() and values.max() <= max(known)


def test_the_report_and_the_intervals_foretell_the_holes():
    truth = low_rank(400, 12, noise=0.3)
    holes = np.isnan(given := holed(truth))
    filled, low, high, report = igmc.complete(given, interval=0.8)
    hidden, means = report["hidden"], np.nanmean(given, axis=0)
    assert hidden["rmse"] == pytest.approx(np.std((filled - truth)[holes]), rel=0.15)
    assert hidden["column_means"]["rmse"] == pytest.approx(np.std((means - truth)[holes]), rel=0.15)
    for coverage in hidden["coverage"], ((low <= truth) & (truth <= high))[holes].mean():
        assert coverage == pytest.approx(0.8, abs=0.06)
    assert np.array_equal(low[~holes], truth[~holes]) and np.array_equal(low[~holes], high[~holes])
    assert np.array_equal(filled, igmc.complete(given))
    assert (report["known"], report["filled"]) == ((~holes).sum(), holes.sum())


def test_judged_cells_enter_no_choice():
    given = holed(low_rank(200, 8))
    [(_, judged)] = learning._folds(Known.of(given), np.random.default_rng(0), 1, 1)
    spoiled = given.copy()
    spoiled[judged.rows, judged.columns] += 5
    one, other = (learning.learn(Known.of(x), learning.FillSettings()) for x in (given, spoiled))
    assert np.array_equal(one[0].blend.misses, other[0].blend.misses)
    assert other[1]["hidden"]["rmse"] == pytest.approx(5, abs=0.1)


def test_it_says_so_when_it_loses(caplog):
    verdicts = []
    for seed in range(6):
        noise = holed(np.random.default_rng(seed).normal(size=(20, 4)))
        hidden = igmc.complete(noise, report=True).report["hidden"]
        caplog.clear()
        with caplog.at_level(logging.WARNING):
            igmc.complete(noise)
        verdicts.append("loses to column means" in caplog.text)
        assert verdicts[-1] == (hidden["rmse"] > hidden["column_means"]["rmse"])
    assert any(verdicts)


def test_blocks_and_threads_change_nothing(monkeypatch):
    whole = igmc.complete(GIVEN, threads=1)
    monkeypatch.setattr(filler, "BLOCK_CELLS", 20)
    assert np.array_equal(igmc.complete(GIVEN, threads=2), whole)


def test_blocks_show_no_bars_of_their_own(monkeypatch, caplog, capsys):
    found, _ = learning.learn(Known.of(holed(low_rank(12, 5, noise=1))), learning.FillSettings())
    assert found.blend.shares[filler.NETWORK]
    monkeypatch.setattr(bars, "DELAY", 0)
    with caplog.at_level(logging.INFO, "igmc"):
        found.fills(np.arange(9, dtype=np.int32))
        assert "Predicting" in capsys.readouterr().err
        with bars.Bar("Filling", 1, "rows", 0, always=True):
            found.fills(np.arange(9, dtype=np.int32))
    assert not capsys.readouterr().err


def test_training_learns_no_leak_from_standardised_columns():
    truth = low_rank(10, 150, noise=0.5) * 10.0 ** (np.arange(150) % 5)
    given = holed(truth)

    def networks_error(epochs):
        found, report = learning.learn(Known.of(given), learning.FillSettings(epochs=epochs))
        assert report["trained"] == bool(epochs)
        rows, columns = places(np.isnan(given))
        filled, scores = given.copy(), found.members.network.guess(rows, columns).means
        filled[rows, columns] = found.units.values(scores, columns)
        return error(filled, truth, given)

    assert networks_error(5) < 1.05 * networks_error(0)


def test_the_linear_model_against_the_textbook():
    random = np.random.default_rng(0)
    root, mean = random.normal(size=(6, 6)), random.normal(size=6)
    covariance, rows = root @ root.T + np.eye(6), holed(random.normal(size=(30, 6)), 0.5)
    at, columns = places(np.isnan(rows))
    guess = Gaussian(mean, covariance, 1).guess(rows, at, columns)
    for row, column, found, spread in zip(rows[at], columns, *guess, strict=True):
        seen = ~np.isnan(row)
        slopes = np.linalg.solve(covariance[seen][:, seen], covariance[seen, column])
        assert found == pytest.approx(mean[column] + slopes @ (row - mean)[seen])
        variance = covariance[column, column] - slopes @ covariance[seen, column]
        assert spread**2 == pytest.approx(variance)
