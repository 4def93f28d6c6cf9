"""What is stored stays, once, and what is deleted goes: across restarts, replicas and refits."""

import random
import re
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import sqlalchemy as sa
from igmc_pipeline.server import database, lanes
from igmc_pipeline.server.live import Batch, Live
from running import contents, run

import igmc
from igmc.errors import IgmcError
from igmc.ratings.generate import World, generate_ratings


def held(model):
    rows = model.evidence.ratings().to_arrow().to_pylist()
    return {(row["user"], row["item"]): row.get("rating") or row["count"] for row in rows}


def answers(model, compared=lambda row: row):
    users = ["user0", "user1", "user2", "new0", "new1"]
    lists = [row for user in users for row in model.recommend(user, 60).to_pylist()]
    ratings, newcomers = model.evidence.contents()
    ids = ratings.user_ids, ratings.item_ids
    new = [sorted(ids[side].take(newcomers[side]).to_pylist()) for side in (0, 1)]
    return [*map(compared, lists)], new


def assert_alike(model, other):
    """A graph that is built anew adds its edges up in another order."""
    assert answers(model) == answers(other, partial(pytest.approx, abs=1e-5))


def soon(condition, seconds=5):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("kind", ["rated", "clicked"])
def test_every_replica_and_export_agrees_with_a_dictionary(request, kind, store, tmp_path):
    """Replicas read at different times, so some never see the rows that a deletion removes."""
    model, chance = request.getfixturevalue(kind), random.Random(0)
    users, items = ["user0", "user1", "user2", "new0", "new1"], ["item0", "item1", "item49", "x"]
    replicas, expected = [Live(model, store) for _ in range(3)], held(model)
    for step in range(120):
        live, user, item = chance.choice(replicas[:2]), chance.choice(users), chance.choice(items)
        if (draw := chance.random()) < 0.12:
            live.delete_user(user)
            expected = {pair: value for pair, value in expected.items() if pair[0] != user}
        elif draw < 0.15:
            live.delete_item(item)
            expected = {pair: value for pair, value in expected.items() if pair[1] != item}
        else:
            times = None, chance.random() * 2e9
            rows = [(user, chance.choice(items), chance.randint(1, 5), t) for t in times]
            live.rate(Batch(rows[:1]), Batch(rows[1:]))
            for _, item, value, _ in rows:
                expected[user, item] = value + (kind == "clicked") * expected.get((user, item), 0)
        assert held(live.model) == expected
        if step % 40 == 20:
            live.model.save(tmp_path / str(step))
            replicas.insert(0, Live(igmc.load(tmp_path / str(step)), store))
    replicas.append(Live(model, store))
    for live in replicas:
        live.catch_up()
        live.store.close()
        assert held(live.model) == expected
        assert_alike(live.model, replicas[0].model)


def test_an_item_that_loses_its_first_raters_is_the_same_after_a_restart(rated, sqlite):
    live = Live(rated, sqlite)
    live.rate(Batch([("new0", "item49", 5, None)]))
    for user, item in held(rated):
        if item == "item49":
            live.delete_user(user)
    assert answers(live.model) == answers(Live(rated, sqlite).model)


@pytest.mark.parametrize("kind", ["rated", "clicked"])
def test_retraining_neither_loses_nor_doubles(request, kind, start, sqlite, tmp_path):
    request.getfixturevalue(kind).save(first := tmp_path / "first")
    before, client = contents(first), start(igmc.load(first), sqlite)
    own = next(item for user, item in held(client.live.model) if user == "user2")
    client.rate(("ann", "item1", 2), ("user2", own, 3), ("user1", "item1", 4))
    client.ask("/items", items=[{"item": "x", "title": "X"}])
    client.delete("/users/user0"), client.delete("/users/user1")
    client.rate(("user1", "item2", 5))
    run("export", first, "--store", sqlite, "--out", second := tmp_path / "second")
    exported = igmc.load(second)
    assert_alike(exported, client.live.model)
    assert exported.titles.get("x") == "X"
    assert [pair for pair in held(exported) if pair[0] in ("user0", "user1")] == [
        ("user1", "item2")
    ]

    quickly = {} if kind == "clicked" else {"list_examples": 0}
    refitted = igmc.fit(second / "ratings.parquet", epochs=1, **quickly)
    assert held(refitted) == held(exported)
    assert bool(refitted.evidence.scale.time_spread) == (kind == "rated")
    client.rate(("ann", "item1", 3)), client.delete("/users/user3")  # while it trained
    assert held(client.live.model)["ann", "item1"] == (5 if kind == "clicked" else 3)
    for model in (exported, refitted):
        restarted = start(model, sqlite).live.model
        assert held(restarted) == held(client.live.model) and restarted.titles.get("x") == "X"
    assert contents(first) == before


def test_features_that_a_refitted_model_cannot_use_are_passed_over(client, table, sqlite, caplog):
    cells = {"a": {"genre": "drama", "size": "big"}, "b": {"genre": "drama", "size": 3}}
    client.ask("/items", items=[{"item": item, "features": f} for item, f in cells.items()])
    sizes = {"item": [f"item{n}" for n in range(50)], "size": range(50)}
    features = Live(igmc.pretrained(table, item_features=sizes), sqlite).model.scorer.features[1]
    assert features.ids.to_pylist()[50:] == ["b"] and "holds text" in caplog.text
    assert Live(igmc.pretrained(table), sqlite).model.scorer.features[1] is None


def test_a_batch_with_an_id_counts_once(start, clicked, store):
    one, other = start(clicked, store), start(clicked, store)
    assert one.rate(("ann", "item1"), ("ann", "item1"), id="a") == {"stored": 2, "duplicate": False}
    assert other.rate(("ann", "item1"), ("ann", "item1"), id="a") == {
        "stored": 0,
        "duplicate": True,
    }
    assert held(other.live.model)["ann", "item1"] == 2
    other.rate(("ann", "item2"), id="a", status=409)
    other.delete("/users/ann")
    assert one.rate(("ann", "item1"), ("ann", "item1"), id="a")["duplicate"]
    assert held(one.live.model) == held(clicked)


@pytest.mark.parametrize("fails", [False, True])
def test_batches_that_wait_together_each_get_their_own_answer(start, clicked, sqlite, fails):
    client, may_go = start(clicked, sqlite), threading.Event()
    batches = [("a", "item1"), ("a", "item1"), ("a", "item2"), (None, "item1"), ("b", "item1")]
    client.service.writer.workers.submit(may_go.wait, 9)
    with ThreadPoolExecutor(5) as pool:
        sent = []
        for name, item in batches:
            body = {"id": name, "ratings": [{"user": "ann", "item": item}]}
            sent.append(pool.submit(client.post, "/ratings", json=body))
            soon(lambda: len(client.service._unwritten) == len(sent))
        if fails:
            Path(sqlite).unlink()
        may_go.set()
    statuses = [one.result().status_code for one in sent]
    assert statuses == ([503] * 5 if fails else [200, 200, 409, 200, 200])
    assert held(client.live.model) == held(clicked) | ({} if fails else {("ann", "item1"): 3})
    assert fails or sent[1].result().json()["duplicate"]


def test_replicas_that_write_at_once_skip_nothing(start, clicked, store):
    with ThreadPoolExecutor(3) as pool:
        clients = [*pool.map(lambda _: start(clicked, store), range(3))]
        rows = [[("ann", "item1"), (f"new{n}", "item2")] for n in range(90)]
        [*pool.map(lambda n: clients[n % 3].rate(*rows[n]), range(90))]
    expected = held(clicked) | {("ann", "item1"): 90} | {row[1]: 1 for row in rows}
    soon(lambda: all(held(client.live.model) == expected for client in clients))


def test_deleted_users_leave_the_file(rated, sqlite, tmp_path):
    live, chance = Live(rated, sqlite), random.Random(0)
    for _ in range(40):
        pairs = ((chance.randrange(60), chance.randrange(300)) for _ in range(200))
        live.rate(Batch([(f"person-{user}-", str(item), 3, None) for user, item in pairs]))
    for user in range(30):
        live.delete_user(f"person-{user}-")
    text = b"".join(file.read_bytes() for file in tmp_path.glob("live.db*"))
    assert {int(user) for user in re.findall(rb"person-(\d+)-", text)} == set(range(30, 60))
    assert Path(sqlite).stat().st_mode & 0o077 == 0


def test_a_deleted_users_features_go_too(client, start, rated, sqlite):
    client.delete("/users/user4")
    for live in (client.live, start(rated, sqlite).live):
        assert (
            len(ids := live.model.scorer.features[0].ids) == 59 and "user4" not in ids.to_pylist()
        )


def test_a_model_may_lose_every_rating(start, sqlite, tmp_path):
    model = igmc.pretrained({"user": [*"aab"], "item": [*"xyx"], "rating": [1, 5, 3]})
    client = start(model, f"sqlite:///{sqlite}")
    client.delete("/users/a"), client.delete("/users/b")
    client.live.model.save(tmp_path / "model")
    for one in (client, start(model, sqlite), start(igmc.load(tmp_path / "model"), sqlite)):
        assert one.list("a") == one.ask("/similar", item="x")["items"] == []
        assert one.get("/items").json() == {"items": []}
    one.rate(("a", "z", 5))
    assert [row["item"] for row in one.list("b")] == ["z"]


def test_another_models_store_is_refused(start, rated, clicked, store):
    other = igmc.pretrained(generate_ratings(World(60, 50, 900), seed=1).to_arrow())
    first = start(clicked, store)
    start(rated, store).rate(("ann", "item1", 5))  # an empty store goes to whoever came last
    assert "restart" in first.rate(("ann", "item1"), status=503)["detail"]
    with pytest.raises(IgmcError, match="holds ratings, and this model events"):
        start(clicked, store, adopt=True)
    with pytest.raises(IgmcError, match="--adopt"):
        start(other, store)
    start(other, store, adopt=True)
    assert held(start(other, store).live.model) == held(other) | {("ann", "item1"): 5}


def test_other_files_are_left_alone(folder, tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\n" * 99)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.execute("CREATE TABLE orders (id)")
    before = contents(tmp_path)
    for name, words in [("ratings.csv", "not a database"), ("shop.db", "another program")]:
        with pytest.raises(IgmcError, match=words):
            Live(igmc.load(folder), str(tmp_path / name))
    export = "export", folder, "--out", tmp_path / "out", "--store", tmp_path / "typo.db"
    assert "no store at" in run(*export, fails=True).output
    assert "inside the model" in run("serve", folder, "--store", folder / "a.db", fails=True).output
    assert contents(tmp_path) == before


def test_reads_go_on_while_the_store_is_full(client, rated):
    engine, rows = client.live.store.database.engine, [(f"u{n}", "item1", 3) for n in range(500)]
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
    assert "full" in client.rate(*rows, status=503)["detail"]
    assert client.get("/health").json() == {"status": "ok", "store": "failing"}
    assert client.list("u1") == rated.recommend("u1").to_pylist()
    engine.dispose()
    assert client.rate(*rows)["stored"] == 500 and client.get("/health").json()["store"] == "ok"


def test_reads_go_on_while_postgres_is_down(start, rated, postgres, admin, caplog):
    client, url = start(rated, postgres), sa.make_url(postgres)
    admin.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
    own = f"pg_stat_activity WHERE datname = '{url.database}'"
    admin.exec_driver_sql(f"SELECT pg_terminate_backend(pid, 999) FROM {own}")
    told = client.rate(("ann", "item1", 5), status=503)["detail"]
    assert client.list("ann") == rated.recommend("ann").to_pylist()
    soon(lambda: "igmc_store_up 0" in client.get("/metrics").text)
    assert url.database in told and url.password not in told + caplog.text
    admin.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
    soon(lambda: client.get("/health").json()["store"] == "ok")
    client.rate(("ann", "item1", 5))


def test_a_write_gives_up_on_a_store_that_hangs(start, rated, store, monkeypatch):
    client = start(rated, store)
    monkeypatch.setattr(lanes, "MAX_SECONDS", 0.5)
    with Live(rated, store).store.writing(0, 0):
        assert "send it again" in client.rate(("ann", "item1", 5), id=1, status=503)["detail"]
    monkeypatch.undo()
    client.rate(("ann", "item1", 5), id=1)


def test_a_deletion_says_when_traces_are_left(start, rated, sqlite, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.05)
    (client := start(rated, sqlite)).rate(("ann", "item1", 5))
    with closing(sqlite3.connect(sqlite, autocommit=False)) as backup:
        backup.execute("SELECT * FROM igmc_log").fetchall()
        response = client.delete("/users/ann")
    assert response.status_code == 503 and "traces" in response.text
    assert held(client.live.model) == held(rated) and client.delete("/users/ann").is_success


def test_a_store_that_is_gone_or_restored_takes_no_writes(start, rated, tmp_path):
    gone, restored = (start(rated, str(tmp_path / name)) for name in ("gone", "restored"))
    (tmp_path / "gone").unlink()
    assert "removed" in gone.rate(("ann", "item1", 5), status=503)["detail"]
    with closing(sqlite3.connect(tmp_path / "restored")) as file:
        file.backup(backup := sqlite3.connect(":memory:"))
        restored.rate(("ann", "item1", 5))
        backup.backup(file), backup.close()
    assert "restored from" in restored.rate(("ann", "item2", 5), status=503)["detail"]


STORES = Path(__file__).parent / "stores"
FIRST_MODEL = Path(__file__).parents[1] / "folders" / "fixtures" / "v2-guided" / "model"


def test_version_1_opens_and_a_later_one_is_refused(start, store):
    if "://" in store:
        with database.open_database(store, False).connection() as connection:
            connection.exec_driver_sql((STORES / "v1.sql").read_text())
    else:
        shutil.copy(STORES / "v1.db", store)
    client = start(first := igmc.load(FIRST_MODEL), store)
    kept = {pair: v for pair, v in held(first).items() if pair[0] != "user1" and pair[1] != "item3"}
    model = client.live.model
    assert held(model) == kept | {("ann", "item1"): 5, ("ann", "new"): 2, ("user1", "item2"): 1}
    assert model.titles.get("new") == "Né" and model.scorer.features[1].ids[-1].as_py() == "new"
    assert client.rate(("ann", "item1", 5, 1.7e9), ("ann", "new", 2), id="first")["duplicate"]
    client.rate(("ann", "item2", 4))
    with client.live.store.database.connection() as connection:
        connection.exec_driver_sql("UPDATE igmc_head SET version = 99")
    with pytest.raises(IgmcError, match=r"version 99.*upgrade igmc"):
        Live(first, store)
