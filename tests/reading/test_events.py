"""Clicks, plays and purchases, and how they are told from ratings."""

import logging
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from igmc.errors import IgmcError
from igmc.ratings.stored import encode_ratings
from igmc.ratings.tails import has_heavy_tail
from igmc.reading.history import history_of
from igmc.reading.read import describe, read_ratings
from igmc.reading.settings import ReadSettings

EVENTS = ReadSettings(feedback="events")
T = 1_600_000_000


@pytest.fixture
def read(saved):
    def read(content, partial=False, **options):
        return read_ratings(saved(content), ReadSettings(**options), partial=partial)

    return read


def totals(ratings):
    rows = (list(row.values()) for row in ratings.to_arrow().to_pylist())
    return {(user, item): count for user, item, count, *_ in rows}


@pytest.mark.parametrize(
    ("header", "row", "timed"),
    [
        ("", "{},{}", False),
        ("", "{} {} {}", True),
        ("", "{},{},1", False),
        ("user,item\n", "{},{}", False),
        ("user,item,when\n", "{},{},{}", True),
        ("user,item,date,rating\n", "{},{},{},5", True),
        ("visitorid,itemid,timestamp,event\n", "{},{},{},view", True),
        ("customer_id,product_id,date,unit_price\n", "{},{},{},4.5", True),
    ],
)
def test_auto_takes_events_and_says_so(read, caplog, header, row, timed):
    caplog.set_level(logging.INFO, "igmc")
    rows = [("a", "x", T + 9), ("b", "x", T), ("a", "x", T + 1)]
    events = read(header + "".join(row.format(*cells) + "\n" for cells in rows))
    assert events.feedback == describe(events)["feedback"] == "events"
    assert totals(events) == {("a", "x"): 2, ("b", "x"): 1}
    assert sorted(events.times) == [T, T + 9] if timed else events.times is None
    assert "read as events" in caplog.text


@pytest.mark.parametrize(
    ("columns", "counted", "timed"),
    [("b,a", 0, 0), ("b,a,d", 1, 0), ("b,a,c", 0, 1), ("2,1,3", 0, 1), ("2,1,4,3", 1, 1)],
)
def test_repeats_add_up_and_keep_the_latest_time(read, columns, counted, timed):
    rows = np.random.default_rng(0).integers([0, 0, T, 1], [6, 6, T + 99, 9], (200, 4)).tolist()
    sums, latest = Counter(), {}
    for item, user, time, count in rows:
        pair = str(user), str(item)
        sums[pair] += count if counted else 1
        latest[pair] = max(latest.get(pair, 0), time)
    events = read(pd.DataFrame(rows, columns=list("abcd")), columns=columns, feedback="events")
    assert totals(events) == sums
    if timed:
        assert dict(zip(totals(events), events.times, strict=True)) == latest
    else:
        assert events.times is None


def test_zero_empty_and_negative_counts(read):
    content = "user,item,plays\na,x,3\na,y,0\nb,x,\n"
    events = read(content, feedback="events")
    assert totals(events) == {("a", "x"): 3, ("b", "x"): 1}
    assert (events.reading["zero_counts"], len(events.item_ids)) == (1, 1)
    with pytest.raises(IgmcError, match="line 5: the count '-2' is negative"):
        read(content + "b,y,-2\n", feedback="events")


@pytest.mark.parametrize(
    "content",
    [
        "play-counts.dat",
        "user,item,quantity\na,x,1\na,y,2\n",
        "user,item,Hours played\na,x,1.5\na,y,2\n",
        "".join(f"{n},x,{3000 // n}\n" for n in range(1, 200)),
    ],
    ids=["weight", "quantity", "hours", "no header"],
)
def test_counts_need_the_flag(read, content):
    with pytest.raises(IgmcError, match=r"--feedback events.*--feedback ratings"):
        read(content)
    events, ratings = read(content, feedback="events"), read(content, feedback="ratings")
    assert (events.feedback, ratings.feedback) == ("events", "ratings")
    assert totals(events) == totals(ratings) and ratings.values.max() > 1


@pytest.mark.parametrize("feedback", ["auto", "events"])
def test_a_price_is_neither_rating_nor_count(read, feedback):
    events = read("price-as-rating.csv", feedback=feedback)
    assert events.values.tolist() == [1] * 120
    assert events.reading["other_columns"] == ["price"]


@pytest.mark.parametrize("values", [("18.5", "22.2"), ("good", "bad"), ("55", "80")])
def test_an_unknown_column_is_asked_about(read, values):
    with pytest.raises(IgmcError, match=r"'Wert'.*--columns.*--feedback events"):
        read("user,item,Wert\na,x,{}\na,y,{}\n".format(*values))


@pytest.mark.parametrize(
    "content", ["titles-spaces.csv", "a,4\nb,4\n", f"a,4,{T}\nb,4,{T}\na,4,{T}\n"]
)
def test_other_tables_are_not_taken_for_events(read, content):
    with pytest.raises(IgmcError, match="--feedback events"):
        read(content)
    assert read(content, feedback="events").feedback == "events"


def test_stars_under_an_unknown_name_are_ratings(read):
    assert read("user,item,Bewertung\na,x,4.5\na,y,2\n").values.tolist() == [4.5, 2]


@pytest.mark.parametrize("content", ["a,x\n", f"a,x,{T}\n", "user,item,price\na,x,3\n"])
def test_a_model_of_ratings_takes_no_events(read, content):
    for feedback in ("auto", "ratings"):
        with pytest.raises(IgmcError, match="--columns"):
            read(content, partial=True, feedback=feedback)
    assert totals(read(content, partial=True, feedback="events")) == {("a", "x"): 1}


@pytest.mark.parametrize("seed", range(10))
def test_heavy_tails(seed):
    random = np.random.default_rng(seed)
    stars = random.integers(1, 6, 2000)
    for counts in (random.zipf(2, 2000), random.lognormal(2, 1.5, 500), random.zipf(1.5, 300)):
        assert has_heavy_tail(counts)
    for scale in (
        stars,
        np.append(stars, [4000, 5000]),
        np.append(stars, [99] * 100),
        np.append(stars % 2, [40, 55]),
        np.round(100 * random.beta(0.3, 1, 2000)),
        random.uniform(-10, 10, 2000),
        random.beta(0.2, 5, 2000),
        stars[:1],
    ):
        assert not has_heavy_tail(scale)


@pytest.mark.parametrize(
    "source",
    [
        [7, 8, 7],
        np.array([7, 8, 7]),
        pd.Series([7, 8, 7]),
        pd.Series([7, 8, 7], index=[5, 9, 40], name="item"),
        pd.Series([7, 8, 7]).value_counts(),
        {7: 2, 8: 1, 9: 0},
        pd.DataFrame({"seen": [7, 8, 7]}),
        "7\n8\n7\n",
        "item\n7\n8\n7\n",
        "7,2\n8,1\n",
        "7 2\n8 1\n",
        "3,7\n3,8\n3,7\n",
        "plays,track_id\n2,7\n1,8\n",
    ],
)
def test_a_history_of_events(saved, source):
    items, counts, times = history_of(saved(source), EVENTS)
    assert dict(zip(items.to_pylist(), counts, strict=True)) == {"7": 2, "8": 1}
    assert times is None


def test_a_history_of_titles(saved):
    for source in ({"Up", "Rocky 2"}, "Rocky 2\nUp\n"):
        assert history_of(saved(source), EVENTS).items.to_pylist() == ["Rocky 2", "Up"]


@pytest.mark.parametrize(
    ("content", "feedback", "value"),
    [
        (f"7,{T}\n", "events", 1),
        (f"me,7,3,{T}\n", "events", 3),
        (f"7,4,{T}\n", "ratings", 4),
        ("date,item,rating\n2020-09-13 12:26:40,7,4\n", "auto", 4),
    ],
)
def test_a_history_with_times(saved, content, feedback, value):
    items, values, times = history_of(saved(content), ReadSettings(feedback=feedback))
    assert (items.to_pylist(), values.tolist(), times.tolist()) == (["7"], [value], [T])


def test_histories_that_are_unclear():
    with pytest.raises(IgmcError, match="needs a rating for each item"):
        history_of([7, 8])
    with pytest.raises(IgmcError, match="to_dict"):
        history_of(pd.Series({7: 2, 8: 1}), EVENTS)


@pytest.mark.parametrize(
    ("values", "flags"),
    [([1, 2, 7], {"feedback": "events"}), ([0] * 9 + [7, 8, 9, 10], {"unrated": "none"})],
)
def test_a_models_own_ratings_are_read_again_without_their_flags(values, flags, tmp_path):
    rows = [(f"u{at // 9}", f"i{at % 9}", values[at % len(values)]) for at in range(390)]
    table = pa.table(dict(zip(("user", "item", "rating"), zip(*rows, strict=True), strict=True)))
    first = read_ratings(table, ReadSettings(**flags))
    (tmp_path / "ratings.parquet").write_bytes(encode_ratings(first))
    again = read_ratings(tmp_path / "ratings.parquet")
    assert again.feedback == first.feedback and again.to_arrow().equals(first.to_arrow())
