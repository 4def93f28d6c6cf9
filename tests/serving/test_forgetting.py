import pandas as pd
import pytest
from running import contents

import igmc

USERS, ITEMS = ([f"{side}{n}" for n in range(40)] for side in ("user", "item"))


def test_a_model_without_ids_is_one_that_holds_the_rest(model, ratings_file, tmp_path):
    ratings = pd.read_csv(ratings_file)
    pairs = ratings[:50]
    fewer = model.without(users=["user17", "nobody"], items="item23", pairs=pairs)
    rest = ratings[50:].query("user != 'user17' and item != 'item23'")
    fewer.save(tmp_path)
    stored = pd.read_parquet(tmp_path / "ratings.parquet")
    assert sorted(map(tuple, stored.values)) == sorted(map(tuple, rest.values))
    predictions = fewer.predict(USERS, ITEMS)
    assert predictions == pytest.approx(igmc.load(tmp_path).predict(USERS, ITEMS), abs=1e-6)
    assert predictions != pytest.approx(model.predict(USERS, ITEMS), abs=1e-3)
    assert fewer.predict_table("user17", "item23")["basis"].to_pylist() == ["new-both"]


def test_the_saved_folder_keeps_no_trace(ratings_file, tmp_path):
    features = {
        f"{side}_features": {side: ids, "size": range(40)}
        for side, ids in (("user", USERS), ("item", ITEMS))
    }
    model = igmc.fit(ratings_file, epochs=1, items=dict.fromkeys(ITEMS, "A title"), **features)
    for name, saved in {"all": model, "rest": model.without(["user17"], ["item23"])}.items():
        saved.save(tmp_path / name)
        texts = [
            pd.read_parquet(tmp_path / name / file).to_csv()
            if file.endswith(".parquet")
            else content.decode("latin-1")
            for file, content in contents(tmp_path / name).items()
        ]
        traces = [text for text in texts if "user17" in text or "item23" in text]
        assert len(traces) == (4 if name == "all" else 0)
