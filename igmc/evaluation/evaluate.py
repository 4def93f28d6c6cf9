"""Measures a model on held-out ratings, beside the baselines."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from igmc.evaluation.errors import ErrorLog, Errors
from igmc.evaluation.ranking import ListLog, Lists
from igmc.evaluation.running_bias import RunningBias
from igmc.evaluation.timeline import Timeline
from igmc.evidence.evidence import Evidence
from igmc.model.ranker import Ranker
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.runtime import progress
from igmc.serving.scoring import Scorer
from igmc.subgraphs.graph import USER


@dataclass(frozen=True, kw_only=True)
class Asked:
    n: int  # items in a list
    share: float = 0.8  # that intervals are to hold
    ranking: bool = False  # it is always done for events
    replay: bool = False
    for_page: bool = False  # which shows lists if it can, whether or not the summary has them
    unit: Scale | None = None  # whose logarithm, if any, errors are taken in; else the model's


class Findings(NamedTuple):
    summary: dict[str, Any]
    errors: Errors | None
    lists: Lists | None
    evidence: Evidence  # at the last moment
    test: Ratings  # with its dense ids


def evaluate(
    scorer: Scorer, ranker: Ranker, seen: Evidence, test: Ratings, asked: Asked
) -> Findings:
    timeline, taken_out = _timeline(seen, test, asked.replay)
    scale, test, unit = seen.scale, timeline.test, asked.unit or seen.scale
    error_log = ErrorLog(scorer, timeline, unit) if scorer.ensemble.snapshots else None
    reports_lists = asked.ranking or not error_log
    list_log = None
    if reports_lists or (asked.for_page and (test.values >= scale.liked_from).any()):
        list_log = ListLog(ranker, timeline.start, test, asked.n, scorer.threads, asked.replay)
    bias = RunningBias(timeline.ratings, unit)
    with progress("Replaying", len(test), "ratings") as bar:
        for moment in timeline.moments():
            if error_log:
                bias.catch_up(moment)
                error_log.note(moment, bias)
            if list_log:
                list_log.note(moment.evidence, moment.rows, bias.model if error_log else None)
            if asked.replay:
                bar.update(moment.rows.stop - moment.rows.start)

    errors = error_log.errors() if error_log else None
    lists = list_log.lists() if list_log else None
    summary: dict[str, Any] = errors.summary(asked.share) if errors else {"pairs": len(test)}
    summary["taken_out"] = taken_out
    if timeline.facts:
        summary["replay"] = timeline.facts
    if lists and reports_lists:
        summary["ranking"] = lists.summary()
    return Findings(summary, errors, lists, moment.evidence, test)


def _timeline(seen: Evidence, test: Ratings, replay: bool) -> tuple[Timeline, int]:
    """Also how many test pairs were among the model's ratings."""
    seen, users, items = seen.locate_ratings(test)
    evidence = seen.without(users, items)
    held = evidence.ratings()
    ids = held.user_ids, held.item_ids
    test = Ratings(*ids, users, items, test.values, test.times, test.reading)
    timeline = (Timeline.replayed if replay else Timeline.still)(evidence, held, test)
    return timeline, int(seen.degrees(USER).sum()) - len(held)
