"""From each message to the call that answers it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from igmc.errors import IgmcError
from igmc.ratings.arrays import from_numpy, from_texts, to_numpy
from igmc.reading.ids import as_id, as_ids
from igmc.reading.settings import DEFAULTS
from igmc.serving.listing import HISTORY_USER
from igmc.serving.model import Model
from igmc.subgraphs.graph import ITEM, USER
from igmc_pipeline.server import messages
from igmc_pipeline.server.live import Batch, Live
from igmc_pipeline.server.state import feature_names
from igmc_pipeline.server.store import Outcome

type Answer = dict[str, Any]


class ConflictError(IgmcError):
    pass


def checked(model: Model, batch: messages.Ratings) -> Batch:
    rows, values = batch.ratings, _values(model, batch.ratings)
    model._check_scale(np.array(values), DEFAULTS)
    users, items = spelled(row.user for row in rows), spelled(row.item for row in rows)
    rated = zip(users, items, values, (row.time for row in rows), strict=True)
    return Batch(list[Any](rated), batch.receipt())


def describe(live: Live, batch: messages.Items) -> Outcome:
    if not all(row.title or row.features for row in batch.items):
        raise IgmcError("each item needs a title or features")
    items = zip(spelled(row.item for row in batch.items), batch.items, strict=True)
    rows: Any = [(item, row.title, row.features) for item, row in items]
    return live.describe(rows, batch.receipt())


def stored(count: int, outcome: Outcome) -> Answer:
    if outcome is Outcome.CONFLICT:
        raise ConflictError("another batch was stored under this id")
    is_new = outcome is Outcome.STORED
    return {"stored": count if is_new else 0, "duplicate": not is_new}


def about(live: Live) -> Answer:
    state = live.state
    evidence, scale = state.model.evidence, state.model.evidence.scale
    users, items = evidence.degrees(USER), evidence.degrees(ITEM)
    return {
        "feedback": scale.feedback,
        "low": scale.low,
        "high": scale.high,
        "users": int(np.count_nonzero(users)),
        "items": int(np.count_nonzero(items)),
        "ratings": int(items.sum()),
        "item_features": feature_names(state.model),
        "position": state.position,
    }


def recommend(model: Model, asked: messages.Recommend) -> Answer:
    if (asked.user is None) == (asked.history is None):
        raise IgmcError("give either a user or a history")
    who: Answer = {"user": asked.user or HISTORY_USER}  # an empty history is a stranger's
    if asked.history:
        who = {"history": _history(model, asked.history)}
    controls = {name: value for name, value in asked if name not in ("user", "history")}
    return {"items": model.recommend(**who, **controls).to_pylist()}


def predict(model: Model, asked: messages.Predict) -> Answer:
    users, items, times = zip(*((p.user, p.item, p.time) for p in asked.pairs), strict=True)
    when = None if set(times) == {None} else from_numpy(np.array(times, float))
    table = model.predict_table(
        users, items, when, interval=asked.interval, at_least=asked.at_least
    )
    return {"predictions": table.to_pylist()}


def similar(model: Model, asked: messages.Similar) -> Answer:
    return {"items": model.similar(asked.item, asked.n).to_pylist()}


def explain(model: Model, asked: messages.Pair) -> Answer:
    """Without the item's other raters."""
    when = None if asked.time is None else from_numpy(np.array([asked.time], float))
    facts = model.explain(asked.user, asked.item, when).to_dict()
    return {name: facts[name] for name in messages.Explanation.model_fields}


def search(model: Model, words: str, n: int) -> Answer:
    """The most rated of the items whose title, or else id, holds all the words."""
    evidence, titles = model.evidence, model.titles
    items = evidence.ids[ITEM].texts().filter(from_numpy(evidence.degrees(ITEM) > 0))
    if titles.table is not None:
        items = pa.concat_arrays([items, titles.table["item"].combine_chunks()]).unique()
    names = _plain(pc.coalesce(titles.of(items), items))
    for word in set(_plain(from_texts([words]))[0].as_py().split()):
        matches = pc.match_substring(names, word)
        items, names = items.filter(matches), names.filter(matches)
    nodes = evidence.ids[ITEM].find(items)
    support = np.where(nodes >= 0, evidence.degrees(ITEM, nodes.clip(min=0)), 0)
    by_id = to_numpy(pc.sort_indices(items))
    best = by_id[np.argsort(-support[by_id], stable=True)[:n]]
    table = pa.table([items, from_numpy(support)], ["item", "support"]).take(from_numpy(best))
    return {"items": titles.add_to(table).to_pylist()}


def spelled(ids: Iterable[Any]) -> list[str]:
    """As a file's would be read."""
    given = [*ids]
    found: list[str] = (as_id(given[0]) if len(given) == 1 else as_ids(given)).to_pylist()
    return found


def _plain(texts: pa.StringArray) -> pa.StringArray:
    """Without capitals or accents."""
    return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(texts, "NFKD")), r"\pM", "")


def _values(model: Model, rows: Iterable[messages.Entry]) -> list[float]:
    given = [row.rating for row in rows]
    values = [1.0 if value is None else value for value in given]
    if model.evidence.scale.feedback == "ratings":
        if None in given:
            raise IgmcError("this model holds ratings, so each item needs one")
    elif any(value <= 0 for value in values):
        raise IgmcError("this model holds events, so a rating is a count, which must be above 0")
    return values


def _history(model: Model, history: Any) -> Answer:
    entry = messages.Entry.model_construct
    if isinstance(history, dict):
        rows = [entry(item=item, rating=rating) for item, rating in history.items()]
    else:
        rows = [entry(item=row) if isinstance(row, str) else row for row in history]
    columns: Answer = {"item": [row.item for row in rows], "rating": _values(model, rows)}
    if any(row.time is not None for row in rows):
        columns["time"] = np.array([row.time for row in rows], float)
    return columns
