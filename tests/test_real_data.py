"""Accuracy on the smallest public sets. `igmc reproduce` covers the rest."""

import pytest
from real_data import real_file

import igmc


def split(name):
    return real_file(f"{name}/train.csv"), real_file(f"{name}/test.csv")


def test_the_paper_preset_reaches_the_papers_error():
    train, test = split("yahoo-music")
    model = igmc.fit(train, test=test, preset="paper", max_nodes_per_hop=None)
    assert model.report["test"]["rmse"] <= 19.4


@pytest.mark.parametrize(
    ("name", "trained", "untrained"), [("flixster", 0.868, 0.89), ("yahoo-music", 18.9, 19.2)]
)
def test_the_default_and_the_pretrained_model(name, trained, untrained):
    train, test = split(name)
    model = igmc.fit(train, test=test)
    assert model.report["test"]["rmse"] <= trained
    found = model.evaluate(test)["distribution"]
    assert found["coverage"] >= 0.78 and found["log_loss"] < 0.95 * found["normal"]["log_loss"]
    assert igmc.pretrained(train).evaluate(test)["rmse"] <= untrained
