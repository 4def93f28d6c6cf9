"""Explanations at a time, and their picture."""

import numpy as np
import pytest
from running import run_json

import igmc
from igmc.ratings.generate import World, generate_ratings
from igmc.serving import plot


@pytest.fixture(scope="module")
def table():
    made = generate_ratings(World(40, 300, 3000, mood=0.8)).to_arrow().to_pandas()
    return made.astype({"user": str, "item": str})


def test_an_explanation_at_a_time_is_of_the_prediction_at_that_time(table, tmp_path):
    own = table[table["user"] == table["user"].mode()[0]].sort_values("time")
    user, item, _, time = own.iloc[len(own) // 2]
    model = igmc.pretrained(table)
    found, [timed] = model.explain(user, item, time), model.predict(user, item, time)
    assert found.prediction == timed != model.explain(user, item).prediction
    effects = found.ratings.to_pandas().set_index("item")["effect"]
    nearest = own["item"][(own["time"] - time).abs().nsmallest(20).index]
    assert {*nearest} - {item} <= {*effects.index} and len(effects) < len(own) - 1
    for other, effect in effects[:3].items():
        fewer = model.without(pairs={"user": [user], "item": [other]})
        assert effect == pytest.approx(timed - fewer.predict(user, item, time)[0], abs=1e-5)
    table.to_csv(file := tmp_path / "ratings.csv", index=False)
    flags = "--ratings", file, "--user", user, "--item", item
    date = np.datetime64(int(time), "s")
    assert run_json("explain", "pretrained", *flags, "--time", date)["prediction"] == timed


def test_the_picture_has_a_bar_for_each_effect_and_names_no_user(table, monkeypatch):
    figures = []
    monkeypatch.setattr(plot, "save_figure", lambda figure, _: figures.append(figure))
    found = igmc.pretrained(table).explain(table["user"][0], table["item"].mode()[0])
    found.plot("why.png", n=4)
    for axes, rows in zip(figures[0].axes, (found.ratings[:4], found.raters[:4]), strict=True):
        assert [bar.get_width() for bar in axes.patches] == rows["effect"].to_pylist()
        names = [label.get_text() for label in axes.get_yticklabels()]
        assert [float(name.split()[-1]) for name in names] == rows["rating"].to_pylist()
    assert [name.split(" · ")[0] for name in names] == [f"Rater {n}" for n in (1, 2, 3, 4)]
