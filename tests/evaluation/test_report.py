"""The page, as a parser sees it."""

import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from running import run

import igmc

FOLDERS = Path(__file__).parents[1] / "folders"
MARKUP = '</bdi><script>alert("{{ 7 * 7 }}")</script><img src=x onerror=a()> &amp; 東京 '


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def page_of(model, test, folder, **options):
    found = model.evaluate(test, report=folder / "page.html", **options)
    return found, Page(folder / "page.html")


@pytest.mark.parametrize("titled", [True, False])
def test_names_stay_text_and_users_stay_unnamed(timed, tmp_path, monkeypatch, titled):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    table = timed.assign(user="secret" + timed["user"])
    titles = {item: MARKUP + item for item in table["item"]}
    table = table if titled else table.replace({"item": titles})
    model = igmc.pretrained(table[:700], items=titles if titled else None)
    _, page = page_of(model, table[700:], tmp_path)
    assert sum(text.startswith(MARKUP + "item") for text in page.texts) > 15
    assert not page.tags & {"script", "img", "link", "iframe", "a"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert not re.search(f"secret|url\\(|@import|://|{tmp_path.name}", page.source)


def test_the_figures_are_those_of_plain_computations(timed, tmp_path):
    held, test = timed[:700], timed[700:]
    model = igmc.pretrained(held)
    found, page = page_of(model, test, tmp_path)
    assert found == model.evaluate(test)
    ranking = model.evaluate(test, ranking=True)["ranking"]
    assert f"igmc {found['rmse']:.3f} {found['mae']:.3f}" in page.text
    assert f"{ranking['ndcg']:.3f} {ranking['recall']:.1%} {ranking['coverage']:.1%}" in page.text
    squares = np.square(model.predict(test["user"], test["item"], test["time"]) - test["rating"])
    for side in "user", "item":
        rows = test[side].map(held[side].value_counts()).between(3, 9)
        assert f"3–9 {rows.sum()} {squares[rows].mean() ** 0.5:.3f}" in page.text
    liked = test[test["rating"] >= 4]
    lists = {user: model.recommend(user)["item"].to_pylist() for user in {*liked["user"]}}
    rows = liked[liked["item"].map(held["item"].value_counts()).between(10, 29)]
    share = np.mean([item in lists[user] for user, item in rows[["user", "item"]].values])
    assert f"10–29 {len(rows)} {share:.1%}" in page.text
    assert f"to {np.datetime64(int(test['time'].max()), 's').astype('M8[D]')}" in page.text
    assert "because of" in page.text and "Share that came true" in page.text


@pytest.mark.parametrize("name", ["fixtures/v1-guided", "fixtures/v1-paper", "events-v2"])
def test_every_kind_of_model_has_a_page(name, tmp_path):
    model = igmc.load(FOLDERS / name / "model")
    found, page = page_of(model, model.evidence.ratings().to_arrow()[:60], tmp_path)
    assert ("predicts only a mean" in page.text) == ("RMSE" in page.text) == ("rmse" in found)
    assert all(part in page.text for part in ("Coverage", "Example lists", "figures flatter it"))


def test_a_replay_one_dislike_and_patchy_times_have_pages(timed, tmp_path):
    model = igmc.pretrained(timed[:860])
    found, page = page_of(model, timed[860:], tmp_path, replay=True)
    assert "This is a replay" in page.text and f"igmc {found['rmse']:.3f}" in page.text
    _, page = page_of(model, {"user": ["new"], "item": ["new"], "rating": [1]}, tmp_path)
    assert "nothing to measure lists by" in page.text and "too few users" in page.text
    assert not re.search(r"\b(nan|inf|None)\b", page.source)
    _, page = page_of(model, timed[860:].assign(time=[None, *range(39)]), tmp_path)
    assert "0 to 5 6" in page.text and "unknown 1" in page.text


def test_a_page_replaces_no_input(timed, tmp_path):
    timed[800:].to_csv(test := tmp_path / "test.html", index=False)
    timed[:800].to_csv(held := tmp_path / "held.csv", index=False)
    before, model = test.read_bytes(), igmc.pretrained(held)
    for path, message in (test, "replace the input"), (held, "end it in"):
        with pytest.raises(igmc.IgmcError, match=message):
            model.evaluate(test, report=path)
    command = "evaluate", "pretrained", test, "--ratings", held, "--report"
    assert "replace the input" in run(*command, test, fails=True).stderr
    assert "RMSE" in run(*command, tmp_path / "page.html").stdout
    assert test.read_bytes() == before and "Calibration" in Page(tmp_path / "page.html").text
