import numpy as np
import pyarrow as pa
import pytest
import torch
from igmc_pipeline.experiments import gcmc, lab
from igmc_pipeline.experiments.datasets import Dataset

from igmc.ratings.generate import World, generate_ratings
from igmc.ratings.scale import Scale
from igmc.ratings.split import TEST, TRAIN, SplitSettings, split_ratings
from igmc.reading.read import read_ratings


@pytest.mark.parametrize("recipe", gcmc.RECIPES)
def test_logits_and_gradients_match_a_loop_over_the_edges(recipe):
    ratings, parts = split_ratings(generate_ratings(World(20, 15, 150)), SplitSettings(), None)
    scale, users = Scale.of(ratings.values), len(ratings.user_ids)
    graph = gcmc.WholeGraph.of(ratings, parts, scale, "ids", None)
    torch.manual_seed(0)
    model = gcmc.GraphAutoEncoder(graph, recipe).eval()

    train, test = ratings.take(parts == TRAIN), ratings.take(parts == TEST)
    degrees = np.bincount([*train.users, *(train.items + users)])
    weights = model.weights.view(len(model.weights), len(scale.levels), -1)
    sums = torch.zeros_like(weights)
    for *ends, level in zip(
        train.users, train.items + users, scale.relations(train.values).tolist(), strict=True
    ):
        for to, sender in (ends, ends[::-1]):
            norm = np.sqrt(degrees[to] * degrees[sender]) if recipe.sender_power else degrees[to]
            sums[to, level] += weights[sender, level * recipe.plain : level + 1].sum(dim=0) / norm
    hidden = sums.flatten(1).relu()
    decoders = torch.einsum("rb,bij->rij", model.mix, torch.stack([*model.bases]))
    expected = torch.stack(
        [
            hidden[user] @ model.dense[0] @ decoders @ (hidden[users + item] @ model.dense[1])
            for user, item in sorted(zip(test.users, test.items, strict=True))
        ],
        dim=1,
    )
    found = model(graph, TEST)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(logits.sum(), model.weights) for logits in (found, expected))
    )


@pytest.mark.parametrize("inputs", ["ids", "content"])
def test_content_predicts_items_that_nobody_rated(inputs, tmp_path):
    random = np.random.default_rng(0)
    users, items = random.integers(20, size=400), np.arange(400)
    kinds = random.choice(["good", "bad"], 400)
    table = pa.table({"user": users, "item": items, "rating": np.where(kinds == "good", 5, 1)})
    dataset = Dataset("made", tmp_path, read_ratings(table[:300]), read_ratings(table[300:]))
    content = {
        "user_features": pa.table({"id": range(20), "age": random.random(20)}),
        "item_features": pa.table({"id": items, "kind": kinds}),
    }
    score = gcmc.train_rival(
        dataset, inputs, content, (), gcmc.RECIPES[0], minutes=1, steps=30, threads=None
    )
    assert score["made"] < 0.5  # the mean would miss by 2


def test_validation_chooses_the_recipe_whatever_the_test_says(tmp_path, monkeypatch):
    scores = iter([(2, 1), (1, 4), (3, 2), (4, 3), (5, 5)])
    monkeypatch.setattr(
        lab, "train_rival", lambda *_: dict(zip(("valid", "made"), next(scores), strict=True))
    )
    ratings = generate_ratings(World(20, 15, 150))
    bench = lab.Lab(tmp_path, tmp_path, (), (), seeds=None, epochs=None, minutes=1)
    assert bench.rival(Dataset("made", tmp_path, ratings, ratings), "ids")["made"] == 4
