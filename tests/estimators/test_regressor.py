import pickle
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import igmc
from igmc.sklearn import IGMCRegressor

FOLDS = KFold(2, shuffle=True, random_state=0)


class OnAnyColumns(IGMCRegressor):
    """The checks pass 1 to 10 columns, of which this takes the first and the last for ids."""

    def _positions(self):
        return {"user": 0, "item": self.n_features_in_ - 1}


def excused(_):
    return {"check_regressors_train": "its y depends on a column that is no id"}


@parametrize_with_checks([OnAnyColumns(epochs=0, threads=1)], expected_failed_checks=excused)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def data(ratings_file):
    ratings = pd.read_csv(ratings_file).sample(1500, random_state=0)
    return ratings[["user", "item"]], ratings["rating"]


def test_it_is_the_model_that_fit_trains(data):
    X, y = data
    regressor = IGMCRegressor(epochs=1, lr=0.002, random_state=3).fit(X, y)
    options = {"epochs": 1, "lr": 0.002, "seed": 3, "test_fraction": 0, "list_examples": 0}
    model, asked = igmc.fit(X.assign(rating=y), **options), X[:50].assign(user="new")
    for each in regressor, pickle.loads(pickle.dumps(regressor)):
        for pairs in X, asked:
            assert np.array_equal(each.predict(pairs), model.predict(pairs["user"], pairs["item"]))


def test_in_a_pipeline_and_a_parallel_search(data):
    X, y = data
    pipeline = make_pipeline(FunctionTransformer(pd.DataFrame.to_numpy), IGMCRegressor(epochs=0))
    scores = cross_val_score(pipeline, X, y, cv=FOLDS)
    assert scores.min() > 0.05
    grid = {"igmcregressor__epochs": [0, 1], "igmcregressor__threads": [1]}
    search = GridSearchCV(pipeline, grid, cv=FOLDS, n_jobs=2, error_score="raise").fit(X, y)
    untrained, trained = search.cv_results_["mean_test_score"]
    assert untrained == pytest.approx(scores.mean()) and untrained != trained > 0.05


def test_every_form_of_x_means_the_same(data):
    X, y = data
    users, items = (2**60 + pd.factorize(X[side])[0] for side in X)
    days = [datetime(2020, 1, 1) + timedelta(day % 90) for day in range(len(y))]
    seconds = np.array(days, "datetime64[s]").astype(float)
    forms = [
        pd.DataFrame({"date": days, "movieId": items, "userId": users}),
        pd.DataFrame({"b": users, "a": items, "c": seconds}),
        pl.DataFrame({"item": items.astype(str), "who": users, "time": days}),
        pa.table({"user": users, "item": items, "time": seconds}),
        [*zip(users.tolist(), items.tolist(), seconds.tolist(), strict=True)],
    ]
    model = igmc.pretrained({"user": users, "item": items, "rating": y, "time": seconds})
    expected = model.predict(users, items, seconds)
    assert not np.allclose(expected, model.predict(users, items))
    for form in forms:
        assert np.array_equal(IGMCRegressor(epochs=0).fit(form, y).predict(form), expected)


def test_zeros_are_ratings_and_repeats_are_averaged():
    X = [["a", "x"], ["a", "x"], ["a", "y"], ["b", "x"]]
    model = IGMCRegressor(epochs=0).fit(X, [0, 3, 0, 99]).model_
    assert sorted(model.evidence.ratings().values) == [0, 1.5, 99]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((3, 4)), "needs the columns user, item"),
        (np.ones((3, 1)), "needs the columns user, item"),
        (pd.DataFrame({"user": [1] * 3, "item": [1, 2, 3], "rating": [1, 2, 3]}), "give it as y"),
        ([["a", "x"], [None, "y"], ["b", "x"]], "id at position 1 is empty"),
    ],
)
def test_refusals(X, message):
    with pytest.raises(igmc.IgmcError, match=message):
        IGMCRegressor(epochs=0).fit(X, [1, 2, 3])
