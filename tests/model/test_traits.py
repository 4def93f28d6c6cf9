"""Tables of features as people save them, and the likeness that comes of each."""

import datetime

import numpy as np
import pandas as pd
import pytest

from igmc.errors import IgmcError
from igmc.model.traits import MAX_WIDTH, TraitEncoding
from igmc.reading.companions import read_features

KINDS = np.arange(60) % 3
RANDOM = np.random.default_rng(0)
VECTORS = RANDOM.normal(size=(3, 400))[KINDS] + RANDOM.normal(0, 0.3, (60, 400))
YEARS = (1950 + 30 * KINDS).tolist()
TAGS = [[f"kind {kind}", f"also {kind}", "xy"[n % 2]] for n, kind in enumerate(KINDS)]


def encoded(source, means=KINDS):
    table = read_features(source)
    encoding = TraitEncoding.fit(table, np.full(len(table), 20.0), 1.0 * means)
    return encoding, encoding.apply(table)


FORMS = {
    "category": ("tags", np.array(["a", "b", "c"])[KINDS]),
    "tags with bars": ("tags", ["|".join(tags) for tags in TAGS]),
    "tags with commas": ("tags", [", ".join(tags) for tags in TAGS]),
    "lists of tags": ("tags", TAGS),
    "number": ("number", 10.0 ** (3 * KINDS)),
    "title": ("year", [f"{2001 + n}: A Film, The ({year})" for n, year in enumerate(YEARS)]),
    "date": ("year", [datetime.date(year, 1, 1 + n % 28) for n, year in enumerate(YEARS)]),
    "spelled date": ("year", [f"01-Jan-{year}" for year in YEARS]),
    "local date": ("year", [f"31/12/{year}" for year in YEARS]),
    "lists of numbers": ("vector", VECTORS.tolist()),
    "arrays": ("vector", [*VECTORS[:, :20].astype(np.float32)]),
}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("form", FORMS)
def test_rows_of_one_kind_are_alike(form, suffix, tmp_path):
    kind, cells = FORMS[form]
    table = pd.DataFrame({"id": range(60), "x": cells, "link": [f"page/{n}" for n in range(60)]})
    table.loc[59, "x"] = None
    getattr(table, f"to_{suffix}")(tmp_path / f"items.{suffix}", index=False)
    encoding, rows = encoded(tmp_path / f"items.{suffix}")
    assert [block["kind"] for block in encoding.blocks] == [kind]
    assert encoding.width <= MAX_WIDTH + 1
    likeness, is_same = rows[:59, 1:] @ rows[:59, 1:].T, KINDS[:59, None] == KINDS[:59]
    assert likeness[is_same].min() > likeness[~is_same].max()
    assert np.corrcoef(rows[:59, 0], KINDS[:59])[0, 1] > 0.9


def test_a_year_counts_once_but_another_date_counts_too():
    table = {"id": range(60), "title": FORMS["title"][1], "released": FORMS["spelled date"][1]}
    table["seen"] = [f"{2000 + n % 20}-01-01" for n in range(60)]
    assert encoded(pd.DataFrame(table))[0].columns == ["title", "seen"]


def test_an_ids_own_ratings_do_not_enter_its_expected_offset():
    table, changed = pd.DataFrame({"id": range(60), "x": VECTORS.tolist()}), KINDS.copy()
    changed[7] = 2
    before, after = (encoded(table, means)[1][:, 0] for means in (KINDS, changed))
    assert before[7] == after[7] and np.abs(before - after).max() > 0.01


def test_noise_promises_nothing():
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(500, 30))).add_prefix("x").reset_index(names="id")
    found = [encoded(table, random.normal(size=500))[1][:, 0].any() for _ in range(20)]
    assert sum(found) <= 3


def test_later_rows_must_have_the_same_form():
    encoding, _ = encoded(pd.DataFrame({"id": range(60), "x": VECTORS.tolist(), "n": KINDS}))
    good = {"id": [1], "x": [[0.5] * 400], "n": [1]}
    for change, cause in [({"x": [[0.5]]}, "list of 400 numbers"), ({"n": ["a"]}, "holds text")]:
        with pytest.raises(IgmcError, match=cause):
            encoding.apply(read_features(good | change))
    whole = encoding.apply(read_features(good | {"x": [[1] * 400]}))
    assert np.array_equal(whole, encoding.apply(read_features(good | {"x": [[1.0] * 400]})))
