"""Each route answers as the Python call does."""

import json

import pytest

NEW = {"user": ["ann", "ann", "user3"], "item": ["item1", "fresh", "item49"], "rating": [5, 1, 2]}


def test_a_rating_counts_at_once(start, rated, store):
    client = start(rated, store)
    before = client.list("ann")
    assert before == rated.recommend("ann").to_pylist() != []
    assert client.rate(*zip(*NEW.values(), strict=True)) == {"stored": 3, "duplicate": False}
    offline = rated.with_ratings(NEW)
    assert before != client.list("ann") == offline.recommend("ann").to_pylist()
    controls = {"candidates": ["item7", "fresh", "item9", "odd"], "exclude": ["item9"]}
    controls |= {"n": 2, "novelty": 0.5, "reasons": True, "ignore_times": True}
    assert client.list("user5", **controls) == offline.recommend("user5", **controls).to_pylist()
    assert client.ask("/similar", item="fresh", n=3) == {
        "items": offline.similar("fresh", 3).to_pylist()
    }
    pairs = [{"user": "ann", "item": "item2", "time": "2020-01-02"}, {"user": 7, "item": "fresh"}]
    expected = offline.predict_table(
        ["ann", 7], ["item2", "fresh"], ["2020-01-02", None], interval=0.8
    )
    assert client.ask("/predict", pairs=pairs, interval=0.8)["predictions"] == expected.to_pylist()


def test_a_history_has_several_forms_and_is_not_stored(client, start, rated, clicked, tmp_path):
    expected = rated.recommend(history={"item1": 5, "item2": 1}).to_pylist()
    rows = [{"item": "item1", "rating": 5}, {"item": "item2", "rating": 1}]
    for history in ({"item1": 5, "item2": 1}, rows):
        assert client.ask("/recommend", history=history)["items"] == expected
    assert client.ask("/recommend", history=[])["items"] == client.list("nobody")
    assert client.get("/model").json()["position"] == 0
    found = start(clicked, str(tmp_path / "events.db")).ask(
        "/recommend", history=["item1", "item1"]
    )
    assert found["items"] == clicked.recommend(history={"item1": 2}).to_pylist()


def test_an_explanation_shows_nobody_else(client, rated):
    told, whole = (
        client.ask("/explain", user="user1", item="item0", time=1.6e9),
        rated.explain("user1", "item0", 1.6e9),
    )
    assert len(whole.raters) and told["ratings"] == whole.ratings.to_pylist() != []
    assert told.keys() == {"user", "item", "title", "prediction", "basis", "ratings"}
    assert json.dumps(told).count('"user') == 2  # the key, and the one who asked


def test_ids_are_spelled_as_in_files(client):
    client.rate((7, " item1 ", 5), ("7.0", "item2", 4), ("a/b é", "item2", 4))
    assert {"item1", "item2"}.isdisjoint(row["item"] for row in client.list("7", n=100))
    users = client.get("/model").json()["users"]
    for user in ("7.0", "a%2Fb%20%C3%A9"):
        assert client.delete(f"/users/{user}").json() == {"deleted": True}
    assert client.get("/model").json()["users"] == users - 2


def test_new_items_get_titles_and_features(start, rated, store):
    client = start(rated, store)
    features = {"item": ["b", "a"], "genre": ["007|comedy", "horror"], "length": [3, None]}
    client.ask(
        "/items", items=[{"item": "b", "features": {"genre": ["007", "comedy"], "length": 3}}]
    )
    client.ask("/items", items=[{"item": "a", "title": "Amélie", "features": {"genre": "horror"}}])
    offline = rated.with_features(features).with_titles({"a": "Amélie"})
    expected = offline.recommend("user1", 60).to_pylist()
    assert "Amélie" in [row["title"] for row in expected]
    assert client.list("user1", n=60) == start(rated, store).list("user1", n=60) == expected
    found = client.get("/items", params={"q": "AMELIE"}).json()
    assert found == {"items": [{"item": "a", "support": 0, "title": "Amélie"}]}


def test_a_tag_that_looks_like_a_number_is_the_same_alone_as_among_others(client, rated):
    client.ask("/items", items=[{"item": "a", "features": {"genre": "007"}}])
    among = rated.with_features(
        {"item": [*"abc"], "genre": ["007", "7", "x"], "length": [None] * 3}
    )
    tagged, untagged, _ = among.scorer.features[1].directions[-3:].tolist()
    assert client.live.model.scorer.features[1].directions[-1].tolist() == tagged != untagged


def test_a_search_gives_the_best_known_first(client, table):
    counts = {row["values"]: row["counts"] for row in table["item"].value_counts().to_pylist()}
    expected = sorted((item for item in counts if "4" in item), key=lambda i: (-counts[i], i))
    found = client.get("/items", params={"q": "4 film", "n": 5}).json()["items"]
    assert [(row["item"], row["support"]) for row in found] == [
        (i, counts[i]) for i in expected[:5]
    ]


GOOD = {"user": "ann", "item": "item1", "rating": 5}


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/ratings", {"ratings": [GOOD, GOOD | {"item": "x", "rating": 50}]}, "scale, 1 to 5"),
        ("/ratings", {"ratings": [GOOD | {"rating": 50}, GOOD]}, "scale, 1 to 5"),
        ("/ratings", {"ratings": [GOOD, GOOD | {"item": "x", "rating": 0}]}, "not rated"),
        ("/ratings", {"ratings": [GOOD, {"user": "ann", "item": "x"}]}, "each item needs one"),
        ("/ratings", {"ratings": [GOOD, GOOD | {"user": " "}]}, "empty"),
        ("/ratings", {"ratings": [GOOD | {"user": "a\nb"}]}, "user"),
        ("/ratings", {"ratings": [GOOD | {"user": "\ud800"}]}, "user"),
        ("/ratings", {"ratings": [GOOD | {"rating": float("nan")}]}, "finite"),
        ("/ratings", {"ratings": [GOOD | {"rating": True}]}, "rating"),
        ("/ratings", {"ratings": [GOOD | {"time": "2024-13-45"}]}, "month"),
        ("/ratings", {"ratings": [GOOD | {"\ud800": 1}]}, "ratings"),
        ("/ratings", {"ratings": [GOOD] * 10_001}, "at most 10000"),
        ("/recommend", {"user": "ann", "n": 1001}, "1000"),
        ("/recommend", {"user": "ann", "exclud": ["x"]}, "exclud"),
        ("/recommend", {"user": "ann", "history": {}}, "either"),
        ("/recommend", {"history": ["item1"]}, "each item needs one"),
        ("/items", {"items": [{"item": "a", "title": "A"}, {"item": "b"}]}, "title or features"),
        ("/items", {"items": [{"item": "a", "title": "A", "features": {"g": 1}}]}, "genre, length"),
        ("/items", {"items": [{"item": "a", "features": {"length": "long"}}]}, "holds text"),
        ("/items", {"items": [{"item": "a", "features": {"length": [1.5, 2]}}]}, "trained with"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(client, rated, path, body, words):
    response = client.post(
        path, content=json.dumps(body), headers={"Content-Type": "application/json"}
    )
    assert response.status_code == 422 and words in response.json()["detail"]
    assert "--" not in response.text and len(response.text) < 600
    assert client.live.model is rated and not client.live.store.news(0).changes


def test_events_have_no_ratings(start, clicked, sqlite):
    client = start(clicked, sqlite)
    assert "above 0" in client.rate(("ann", "item1", -1), status=422)["detail"]
    assert "events" in client.ask("/explain", 422, user="user1", item="item1")["detail"]
    featured = [{"item": "a", "features": {"genre": "drama"}}]
    assert "without item features" in client.ask("/items", 422, items=featured)["detail"]
