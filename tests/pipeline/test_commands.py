import io
import subprocess
import sys

import pandas as pd
import pytest
from igmc_pipeline.printing import columns
from running import run, run_json, start


def test_both_stages_through_the_installed_commands(ratings_file, tmp_path):
    stages = [
        ("igmc-extract", ratings_file, "--out", tmp_path / "shards", "--max-edges", 40),
        ("igmc-train", tmp_path / "shards", "--out", tmp_path / "model", "--epochs", 1),
    ]
    printed = [start(*stage).communicate() for stage in stages]
    assert "4,000 ratings" in printed[0][1] and "3,600" in printed[0][0]
    assert "bias baseline" in printed[1][0]
    assert run_json("inspect", tmp_path / "shards")["splits"]["train"]["max_edges"] == 40
    assert run_json("inspect", tmp_path / "model")["metrics"]["test"]["pairs"] == 400


def test_light_commands_import_nothing_heavy(ratings_file, tmp_path):
    script = f"""if True:
        import sys
        from igmc_pipeline.commands.group import igmc
        for line in ["extract {ratings_file} --out {tmp_path}", "inspect {tmp_path}",
                     "inspect {ratings_file}", "fit --help", "bench train --help"]:
            igmc(line.split(), standalone_mode=False)
        assert not {{"torch", "ray", "pandas", "matplotlib", "scipy"}} & sys.modules.keys()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_inspect_ratings(ratings_file):
    facts, table = run_json("inspect", ratings_file), pd.read_csv(ratings_file)
    assert (facts["ratings"], facts["users"], facts["duplicates"]) == (
        4000,
        table["user"].nunique(),
        0,
    )
    assert facts["mean"] == pytest.approx(table["rating"].mean())


def test_predict_keeps_order_and_text(model, model_folder, tmp_path):
    pairs = pd.DataFrame(
        {"user": ["user9", "007", "user2", "user9"], "item": ["item4", "item1", "=1+1", "item4"]}
    )
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    printed = pd.read_csv(
        io.StringIO(run("predict", model_folder, tmp_path / "pairs.csv").stdout),
        dtype={"user": str},
    )
    assert list(printed.columns[:4]) == ["user", "item", "prediction", "basis"]
    assert printed["user"].tolist() == pairs["user"].tolist()
    assert printed["item"][2] == "'=1+1" and printed["title"][0].startswith("'=")
    assert printed["prediction"].tolist() == pytest.approx(
        model.predict(pairs["user"], pairs["item"])
    )
    run("predict", model_folder, tmp_path / "pairs.csv", "--out", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["item"].tolist() == pairs["item"].tolist()


def test_recommend_explain_evaluate_and_export(model, model_folder, ratings_file, tmp_path):
    history, more = tmp_path / "history.csv", tmp_path / "more.csv"
    history.write_text("item,rating\nitem1,5\nitem2,1\n")
    more.write_text("user,item,rating\nann,item1,5\nann,item2,1\n")
    listed = run_json("recommend", model_folder, "--history", history, "-n", 4)["recommendations"]
    assert listed == model.recommend(history=history, n=4).to_pylist()
    run(
        "recommend",
        model_folder,
        "--all-users",
        "--add",
        more,
        "-n",
        2,
        "--out",
        tmp_path / "all.csv",
    )
    assert (pd.read_csv(tmp_path / "all.csv")["user"] == "ann").sum() == 2

    run("export", model_folder, "--add", more, "--out", tmp_path / "grown")
    flags = "--user", "ann", "--item", "item5", "--plot", tmp_path / "why.png"
    assert {row["item"] for row in run_json("explain", tmp_path / "grown", *flags)["ratings"]} == {
        "item1",
        "item2",
    }
    assert "other raters" in run("explain", tmp_path / "grown", *flags).stdout
    assert (tmp_path / "why.png").read_bytes().startswith(b"\x89PNG")

    pd.read_csv(ratings_file)[:200].to_csv(tmp_path / "test.csv", index=False)
    flags = "pretrained", tmp_path / "test.csv", "--ratings", ratings_file, "--ranking"
    assert run_json("evaluate", *flags)["pairs"] == 200
    assert "NDCG@10" in run("evaluate", *flags).stdout


def test_export_without_users_and_items(model_folder, tmp_path):
    (tmp_path / "users.csv").write_text("user\nuser1\nuser2\n")
    (tmp_path / "items.csv").write_text("item\nitem3\n")
    flags = "--without-users", tmp_path / "users.csv", "--without-items", tmp_path / "items.csv"
    run("export", model_folder, *flags, "--out", tmp_path / "fewer")
    before, after = (
        pd.read_parquet(folder / "ratings.parquet", columns=["user", "item", "rating"])
        for folder in (model_folder, tmp_path / "fewer")
    )
    kept = before.query("user not in ('user1', 'user2') and item != 'item3'")
    assert len(kept) < len(before) and sorted(after.values.tolist()) == sorted(kept.values.tolist())


def test_features_for_a_weights_only_model(ratings_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    years = pd.DataFrame({"item": [f"item{n}" for n in range(100)], "year": range(100)})
    years.to_csv("years.csv", index=False)
    pd.DataFrame({"user": ["user1"], "item": ["item1"]}).to_csv("pairs.csv", index=False)
    features = "--item-features", "years.csv"
    run("fit", ratings_file, "--out", "whole", "--epochs", 1, *features)
    run("export", "whole", "--out", "weights", "--weights-only")
    ratings = "--ratings", ratings_file
    assert "--item-features" in run("predict", "weights", "pairs.csv", *ratings, fails=True).stderr
    years.assign(year=37 * years["year"] % 100).to_csv("other.csv", index=False)
    whole, weights, other = (
        run("predict", model, "pairs.csv", *ratings, "--item-features", table).stdout
        for model, table in [
            ("whole", "years.csv"),
            ("weights", "years.csv"),
            ("whole", "other.csv"),
        ]
    )
    assert whole == weights != other
    informed, plain = (
        run("predict", "pretrained", "pairs.csv", *ratings, *flags).stdout
        for flags in (features, ())
    )
    assert informed != plain


def test_tables_align_wide_text_and_cannot_steer_a_terminal():
    table = columns(["item", "n"], [["千と千尋", 1000], ["007", 0.5], ["\x1b[2J\n", None]])
    assert table.splitlines() == [
        "item            n",
        "千と千尋    1,000",
        "007        0.5000",
        r"\x1b[2J\n    none",
    ]


def test_evaluate_says_when_the_model_loses(ratings_file, tmp_path):
    run("fit", ratings_file, "--out", tmp_path, "--preset", "paper", "--epochs", 1, "--lr", 0)
    pd.read_csv(ratings_file)[:500].to_csv(tmp_path / "test.csv", index=False)
    assert "loses to the bias baseline" in run("evaluate", tmp_path, tmp_path / "test.csv").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("extract nowhere.csv --out OUT", "nowhere.csv"),
        ("extract RATINGS --out OUT --hops 0", "--hops must be from 1 to 8"),
        ("extract RATINGS --out OUT --max-nodes-per-hop many", "not a valid integer"),
        ("extract RATINGS --out RATINGS", "is a file"),
        ("extract RATINGS --out OUT --test RATINGS", "share 4,000"),
        ("fit RATINGS --out OUT --edge-dropout 2", "--edge-dropout must be"),
        ("train RATINGS --out OUT", "no shard or model folder"),
        ("train MODEL --out OUT", "not a shards folder"),
        ("predict pretrained RATINGS", "--ratings"),
        ("predict MODEL RATINGS --out result.docx", "which format"),
        ("recommend MODEL", "exactly one of"),
        ("explain MODEL --user 1 --item 2 --plot picture.xyz", "which format"),
        ("evaluate MODEL RATINGS", "leaves no ratings"),
    ],
)
def test_a_mistake_gets_one_clear_message(ratings_file, model_folder, tmp_path, line, message):
    places = {"RATINGS": ratings_file, "MODEL": model_folder, "OUT": tmp_path / "out"}
    result = run(*(places.get(word, word) for word in line.split()), fails=True)
    assert message in result.stderr and not result.stdout
    assert not (tmp_path / "out").exists()


def test_demo():
    assert "For a new user" in run("demo").stdout


def test_pretraining_makes_a_model_without_ratings(ratings_file, tmp_path):
    run("pretrain", "--out", tmp_path, "--worlds", 1)
    assert "ratings.parquet" not in run_json("inspect", tmp_path)["files"]
    assert (
        len(
            run_json("recommend", tmp_path, "--ratings", ratings_file, "--user", "user1")[
                "recommendations"
            ]
        )
        == 10
    )
