import pickle

import numpy as np
import pandas as pd
import pytest
from matrices import error, holed, low_rank
from sklearn.datasets import load_breast_cancer
from sklearn.impute import IterativeImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import igmc
from igmc.sklearn import IGMCImputer

TRUTH = low_rank(90, 8, noise=0.3) * 10.0 ** np.arange(8)
GIVEN = holed(TRUTH)
GIVEN[[0, 70]] = np.nan
OLD, NEW = GIVEN[:60], GIVEN[60:]


@parametrize_with_checks([IGMCImputer(threads=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def imputer():
    fitted = IGMCImputer().fit(OLD)
    assert fitted.report_["shares"]["network"] and fitted.report_["shares"]["linear"]
    return fitted


def test_rows_that_it_saw_are_filled_as_complete_fills_them(imputer):
    assert np.array_equal(imputer.transform(OLD), igmc.complete(OLD))


def test_new_rows_are_filled_well_and_each_alone(imputer):
    before = pickle.dumps(imputer)
    filled = imputer.transform(NEW)
    assert error(filled, TRUTH[60:], NEW) < 0.6
    assert np.array_equal(filled[~np.isnan(NEW)], NEW[~np.isnan(NEW)])
    assert np.array_equal(filled, np.vstack([imputer.transform(row[None]) for row in NEW]))
    order = np.random.default_rng(0).integers(90, size=120)
    expected = np.vstack([imputer.transform(OLD), filled])[order]
    assert np.array_equal(pickle.loads(before).transform(GIVEN[order]), expected)


@pytest.mark.filterwarnings("ignore:.*Early stopping")
def test_it_keeps_up_with_regression_on_a_dense_table():
    truth = load_breast_cancer().data
    given, spreads = holed(truth), truth.std(axis=0)
    theirs = IterativeImputer(max_iter=5).fit_transform(given / spreads) * spreads
    ours = IGMCImputer(epochs=0).fit_transform(given)
    assert error(ours, truth, given) < error(theirs, truth, given)


def test_frames_masks_and_empty_columns():
    frame = pd.DataFrame(OLD, range(60, 0, -1), [*"abcdefgh"]).assign(c=np.nan)
    filled = IGMCImputer().set_output(transform="pandas").fit_transform(frame)
    pd.testing.assert_frame_equal(filled, igmc.complete(frame))
    masked = np.ma.masked_array(frame.fillna(7), frame.isna())
    assert np.array_equal(IGMCImputer().fit_transform(masked), filled)


def test_in_a_pipeline_and_a_parallel_search():
    X, y = GIVEN[:, 1:], TRUTH[:, 0]
    pipeline = make_pipeline(IGMCImputer(threads=1), Ridge())
    scores = cross_val_score(pipeline, X, y, cv=2)
    grid = {"igmcimputer__units": ["shared", "columns"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {"igmcimputer__units": "columns"}
    assert search.best_score_ == pytest.approx(scores.mean()) and scores.min() > 0.5
