"""What a user can ask of a model's lists."""

import io

import numpy as np
import pandas as pd
import pytest
from running import run, run_json

import igmc

GENRES, PER_GENRE = 6, 60


@pytest.fixture(scope="module")
def ratings():
    """Everyone has a favourite genre, and strays from it now and then."""
    random = np.random.default_rng(0)
    fame = np.tile(1 / np.arange(2, PER_GENRE + 2), GENRES)
    genres, rows = np.arange(GENRES).repeat(PER_GENRE), []
    for user in range(400):
        odds = fame * np.where(genres == user % GENRES, 15, 1)
        for item in random.choice(len(odds), 20, replace=False, p=odds / odds.sum()):
            stars = (
                random.integers(4, 6) if genres[item] == user % GENRES else random.integers(1, 4)
            )
            rows.append((f"fan{user % GENRES}-{user}", f"{genres[item]}-{item % PER_GENRE}", stars))
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


@pytest.fixture(scope="module")
def folder(ratings, tmp_path_factory):
    out = tmp_path_factory.mktemp("genres")
    igmc.fit(ratings, out, epochs=1, items={"0-1": "=Up | down"})
    return out


@pytest.fixture(scope="module", params=["trained", "pretrained"])
def model(request, folder, ratings):
    return igmc.load(folder) if request.param == "trained" else igmc.pretrained(ratings)


def items_of(table):
    return table["item"].to_pylist()


@pytest.mark.parametrize("options", [{}, {"novelty": 0.7}, {"exclude": ["0-1", "0-2"]}])
def test_a_list_is_the_start_of_any_longer_one(model, options):
    longest = model.recommend("fan0-0", 10**12, **options)
    assert (
        np.all(np.diff(longest["score"]) <= 0) and len(set(items_of(longest))) == len(longest) > 300
    )
    for n in (1, 10, 100, 129, 300):
        assert model.recommend("fan0-0", n, **options).select([0, 1]) == longest[:n].select([0, 1])


def test_lovers_and_haters_get_other_lists(model):
    shared = []
    for genre in range(GENRES):
        hits = [f"{genre}-{n}" for n in range(5)]
        lover, hater = (items_of(model.recommend(history=dict.fromkeys(hits, s))) for s in (5, 1))
        assert all(item[0] == str(genre) for item in lover)
        shared.append(len({*lover} & {*hater}))
    assert np.mean(shared) <= 3


def test_candidates_keep_their_scores_and_may_be_new(model, ratings):
    usual = model.recommend("fan0-0", 100).to_pandas().set_index("item")["score"]
    own = ratings["item"][0]
    offered = [*usual.index[[70, 3, 20]], "never seen", own, usual.index[3]]
    found = model.recommend("fan0-0", candidates=offered).to_pandas().set_index("item")
    assert found["score"].drop("never seen").to_dict() == usual.iloc[[3, 20, 70]].to_dict()
    assert found["support"]["never seen"] == 0 and found.index[0] == usual.index[3]
    assert len(model.recommend("fan0-0", candidates=[])) == 0
    assert (
        items_of(model.recommend("fan0-0", candidates=offered[:2], exclude=offered[1:]))
        == offered[:1]
    )


def test_excluded_items_give_way_to_the_next(model):
    usual = items_of(model.recommend("fan1-1", 15))
    assert items_of(model.recommend("fan1-1", exclude=[*usual[:5], "unknown"])) == usual[5:]


def test_novelty_trades_popularity_for_coverage(model):
    lists = [
        pd.concat(t.to_pandas() for t in model.recommend_all(3, novelty=x)) for x in (0, 0.2, 0.4)
    ]
    assert np.all(np.diff([found["item"].nunique() for found in lists]) > 0)
    assert np.all(np.diff([found["support"].mean() for found in lists]) < 0)
    for bad in (-1, float("nan"), "much"):
        with pytest.raises(igmc.IgmcError, match="novelty"):
            model.recommend("fan0-0", novelty=bad)


def test_reasons_are_liked_items_of_the_same_taste(model):
    history = {"0-0": 5, "0-3": 5, "1-0": 5, "1-2": 5, "2-0": 1}
    for row in model.recommend(history=history, reasons=True).to_pylist():
        assert row["because"][0][0] == row["item"][0]
        assert len(row["because"]) <= 3 and {*row["because"]} <= history.keys() - {"2-0"}
    assert model.recommend("nobody", 2, reasons=True)["because"].to_pylist() == [[], []]


def test_a_new_item_is_listed_once_people_take_to_it(model):
    fans = [f"fan3-{user}" for user in range(9, 400, GENRES)][:50]
    grown = model.with_ratings({"user": fans, "item": ["debut"] * 50, "rating": [5] * 50})
    assert "debut" in items_of(grown.recommend("fan3-3"))
    assert "debut" not in items_of(grown.recommend("fan4-4"))
    assert "debut" not in items_of(grown.without(items="debut").recommend("fan3-3", 999))


def test_similar_items_and_an_audience_share_the_genre(model, ratings):
    alike = model.similar("2-1", 8)
    assert all(item[0] == "2" and item != "2-1" for item in items_of(alike))
    assert model.similar("2-1", 200)[:8] == alike
    users = model.audience("2-5", 300)
    assert all(user.startswith("fan2") for user in users["user"][:10].to_pylist())
    assert not {*users["user"].to_pylist()} & {*ratings.query("item == '2-5'")["user"]}
    assert model.audience("2-5") == users[:10] and np.all(np.diff(users["score"]) <= 0)
    assert len(model.similar("never seen")) == 0


def test_forgetting_and_saving_give_the_lists_of_the_remaining_ratings(model, tmp_path):
    fewer = model.without(users=["fan0-6", "fan0-12"], items="0-0")
    assert fewer.recommend("fan0-0") != model.recommend("fan0-0")
    fewer.save(tmp_path)
    assert igmc.load(tmp_path).recommend("fan0-0", 200).select([0, 1]) == fewer.recommend(
        "fan0-0", 200
    ).select([0, 1])


def test_a_zero_below_the_scale_is_not_taken_for_a_rating(model):
    with pytest.raises(igmc.IgmcError, match="--unrated 0"):
        model.recommend(history={"0-0": 5, "1-0": 0})
    assert model.recommend(history={"0-0": 5, "1-0": 0}, unrated=0) == model.recommend(
        history={"0-0": 5}
    )


def test_the_commands(folder, tmp_path):
    model, offered, barred = igmc.load(folder), tmp_path / "offered.txt", tmp_path / "barred.csv"
    offered.write_text("0-40\n0-41\n0-42\n5-1\n")
    barred.write_text("title,item\nSomething,0-41\n")
    flags = "--candidates", offered, "--exclude", barred, "--novelty", 0.2, "--reasons"
    options = {"candidates": offered, "exclude": ["0-41"], "novelty": 0.2, "reasons": True}
    expected = model.recommend("fan1-1", **options).to_pylist()
    assert run_json("recommend", folder, "--user", "fan1-1", *flags)["recommendations"] == expected
    printed = pd.read_csv(
        io.StringIO(run("recommend", folder, "--all-users", *flags).stdout), keep_default_na=False
    )
    assert printed.query("user == 'fan1-1'")["because"].tolist() == [
        " | ".join(row["because"]) for row in expected
    ]
    assert printed["because_titles"].str.startswith("'=Up").any()
    for name in ("similar", "audience"):
        assert (
            run_json(name, folder, "--item", "0-1")[name] == getattr(model, name)("0-1").to_pylist()
        )
    run("recommend", folder, "--all-users", "--exclude", barred, "--out", barred, fails=True)
