"""Estimators for scikit-learn, which the `sklearn` extra installs."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import igmc
from igmc.arguments import Source
from igmc.completion.filler import blocks
from igmc.completion.known import Known
from igmc.completion.learning import FillSettings, learn
from igmc.errors import IgmcError, missing_extra
from igmc.folders.files import checksum
from igmc.model.heads import Numbers
from igmc.reading.ids import as_ids
from igmc.reading.names import ITEM, RATING, TIME, USER, role_of
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.reading.times import as_times
from igmc.subgraphs.settings import SubgraphSettings

with missing_extra("sklearn"):
    from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
    from sklearn.utils import Tags, assert_all_finite, check_array, check_random_state, column_or_1d
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

type RandomState = int | np.random.RandomState | None
_BY_PRESET = (
    "epochs",
    "batch_size",
    "lr",
    "dropout",
    "layers",
    "max_nodes_per_hop",
    "max_train_pairs",
)
_AS_GIVEN = ReadSettings(feedback="ratings", unrated="none", duplicates="mean")


class IGMCRegressor(RegressorMixin, BaseEstimator):
    """Predicts ratings. X has the columns user, item and perhaps time, and y the ratings.

    Columns with such names may come in any order. Users and items may be new at `predict`. A pair
    that is given twice counts with its mean. `model_` is the `igmc.Model`.

    The parameters are those of `igmc.fit`, with None for the preset's choice. With `epochs=0` the
    pretrained model serves, and `random_state` is the seed.
    """

    def __init__(
        self,
        *,
        preset: str = SubgraphSettings.preset,
        epochs: int | None = None,
        batch_size: int | None = None,
        lr: float | None = None,
        dropout: float | None = None,
        layers: int | None = None,
        max_nodes_per_hop: int | None = None,
        max_train_pairs: int | None = None,
        user_features: Source | None = None,
        item_features: Source | None = None,
        random_state: RandomState = 0,
        threads: int | None = None,
    ) -> None:
        self.preset = preset
        self.epochs = epochs
        self.batch_size = batch_size
        self.lr = lr
        self.dropout = dropout
        self.layers = layers
        self.max_nodes_per_hop = max_nodes_per_hop
        self.max_train_pairs = max_train_pairs
        self.user_features = user_features
        self.item_features = item_features
        self.random_state = random_state
        self.threads = threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def fit(self, X: Any, y: Any) -> Self:
        columns = self._columns(X, y, reset=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y")
        check_consistent_length(columns[USER], y)
        if TIME in columns:
            columns[TIME] = as_times(columns[TIME], len(y))
        ratings = read_ratings(columns | {RATING: y}, _AS_GIVEN, partial=True)
        shared = {name: getattr(self, name) for name in ("user_features", "item_features")}
        if self.epochs == 0 and self.preset == SubgraphSettings.preset:
            self.model_ = igmc.pretrained(ratings, threads=self.threads, **shared)
            return self
        chosen = {name: value for name in _BY_PRESET if (value := getattr(self, name)) is not None}
        self.model_ = igmc.fit(
            ratings,
            preset=self.preset,
            test_fraction=0,
            list_examples=0,
            seed=_seed(self.random_state),
            threads=self.threads,
            **shared,
            **chosen,
        )
        return self

    def predict(self, X: Any) -> Numbers:
        check_is_fitted(self)
        columns = self._columns(X, reset=False)
        return self.model_.predict(columns[USER], columns[ITEM], columns.get(TIME))

    def _columns(self, X: Any, y: Any = "no_validation", *, reset: bool) -> dict[str, Any]:
        """Each keeps its own type: in one array, times would turn large ids into floats."""
        if hasattr(X, "iloc") and X.ndim == 2:
            columns = [column for _, column in X.items()]
        elif hasattr(X, "get_columns"):  # Polars
            columns = X.get_columns()
        elif hasattr(X, "column_names"):  # Arrow
            columns = X.columns
        else:
            kind = object if isinstance(X, list | tuple) else None
            X = check_array(X, dtype=kind, ensure_all_finite=False, estimator=self, input_name="X")
            columns = list(X.T)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        found = {role: columns[at] for role, at in self._positions().items()}
        for role in USER, ITEM:
            if isinstance(ids := found[role], np.ndarray) and ids.dtype.kind == "f":
                assert_all_finite(ids, input_name="X")
            found[role] = as_ids(ids)
        return found

    def _positions(self) -> dict[str, int]:
        count, roles = self.n_features_in_, [USER, ITEM, TIME][: self.n_features_in_]
        if count not in (2, 3):
            raise IgmcError(
                f"X has {count} feature(s), and needs the columns user, item and perhaps time. "
                "Give other facts as user_features or item_features"
            )
        names = getattr(self, "feature_names_in_", [""] * count)
        found = [role_of(name) for name in names]
        named = {role: found.index(role) for role in roles if found.count(role) == 1}
        others = [at for at in range(count) if at not in named.values()]
        if RATING in found:
            raise IgmcError(f"X has the column {names[found.index(RATING)]!r}: give it as y")
        return named | dict(zip((r for r in roles if r not in named), others, strict=True))


class IGMCImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills NaN as `igmc.complete` does, with the same parameters. `random_state` is the seed.

    `transform` fills new rows without refitting, and no row's result depends on the others that
    come with it. Empty columns are kept. `report_` has the error on hidden known cells.
    """

    def __init__(
        self,
        *,
        units: str = FillSettings.units,
        epochs: int | None = FillSettings.epochs,
        random_state: RandomState = 0,
        threads: int | None = None,
    ) -> None:
        self.units = units
        self.epochs = epochs
        self.random_state = random_state
        self.threads = threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "report_")

    def fit(self, X: Any, y: Any = None) -> Self:
        settings = FillSettings.pick(self.get_params() | {"seed": _seed(self.random_state)})
        matrix = self._numbers(X, reset=True).astype(np.float64)
        self.filler_, self.report_ = learn(Known.of(matrix), settings)
        self._places = {_key(matrix[at]): at for at in np.flatnonzero(np.isnan(matrix).any(axis=1))}
        return self

    def transform(self, X: Any) -> NDArray[np.floating]:
        check_is_fitted(self)
        filled = self._numbers(X, reset=False)
        with_holes = np.flatnonzero(np.isnan(filled).any(axis=1))
        for block in blocks(len(with_holes), filled.shape[1]):
            filled[with_holes[block]] = self._fill(filled[with_holes[block]].astype(np.float64))
        return filled

    def _fill(self, rows: Numbers) -> Numbers:
        """A row that `fit` saw is in the graph already, and must not be its own neighbour."""
        places = np.array([self._places.get(_key(row), -1) for row in rows], np.int32)
        if (is_seen := places >= 0).any():
            distinct, at = np.unique(places[is_seen], return_inverse=True)
            rows[is_seen] = np.fmax(rows[is_seen], self.filler_.fills(distinct)[0][at])
        if not is_seen.all():
            rows[~is_seen] = self.filler_.fill_new(rows[~is_seen])
        return rows

    def _numbers(self, X: Any, reset: bool) -> NDArray[np.floating]:
        if np.ma.isMaskedArray(X):
            X = X.astype(np.result_type(X, np.float32)).filled(np.nan)
        kinds = [np.float64, np.float32]
        return validate_data(
            self, X, reset=reset, dtype=kinds, ensure_all_finite="allow-nan", copy=True
        )


def _seed(state: RandomState) -> int:
    if isinstance(state, int | np.integer):
        return int(state)
    return int(check_random_state(state).randint(2**31))


def _key(row: Numbers) -> str:
    return checksum(np.nan_to_num(row, nan=np.inf) + 0.0)
