"""Results on standard output, for people or as JSON."""

import json
import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import getitem
from typing import Any

import click

from igmc.evaluation.cautions import cautions
from igmc_pipeline.options import is_leader

FEW_FOLDS = 5
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # in a title or an id, these would steer a terminal


def show(result: dict[str, Any], as_json: bool, render: Callable[[dict[str, Any]], str]) -> None:
    if is_leader():
        click.echo(json.dumps(result, indent=2) if as_json else render(result))


def cell(value: Any) -> str:
    match value:
        case None:
            return "none"
        case float() if abs(value) >= 1000:
            return f"{value:,.0f}"
        case float():
            return f"{value:.4g}" if 0 < abs(value) < 0.01 else f"{value:.4f}"
        case int() if not isinstance(value, bool):
            return f"{value:,}"
        case list() | tuple():
            return ", ".join(map(cell, value))
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))


def columns(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """The first column is text, and the others are set flush right."""
    from tabulate import tabulate

    lines = [[cell(value) for value in row] for row in (header, *rows)]
    return tabulate(
        lines, tablefmt="plain", disable_numparse=True, colglobalalign="right", colalign=["left"]
    )


def outline(facts: dict[str, Any], indent: str = "") -> str:
    return "\n".join(
        f"{indent}{name}:\n{outline(value, indent + '  ')}"
        if isinstance(value, dict)
        else f"{indent}{name}: {cell(value)}"
        for name, value in facts.items()
        if value != {}
    )


def shard_summary(folder: dict[str, Any]) -> str:
    rows = [
        [
            split,
            of["rows"],
            of["shards"],
            round(of["edges"] / of["rows"]),
            of["max_edges"],
            f"{of['bytes'] / 1e6:,.1f}",
        ]
        for split, of in folder["splits"].items()
    ]
    header = ["", "subgraphs", "shards", "mean edges", "max edges", "MB"]
    parts = [columns(header, rows)] if rows else []
    if (lists := folder["lists"])["rows"] or not rows:
        size = f"{lists['bytes'] / 1e6:,.1f} MB"
        parts.append(f"{lists['rows']:,} examples to learn lists from, in {size}.")
    return "\n".join(parts)


def metrics_summary(metrics: dict[str, Any]) -> str:
    scores = {f"igmc, {split}": metrics[split] for split in ("valid", "test") if split in metrics}
    if not scores:
        return "Trained. No ratings were held out, so there is no score."
    model = [*scores.values()][-1]
    if "ndcg" in model:
        return ranking_summary(model | {"baselines": metrics["baselines"]}, scores)
    scores |= {f"{name} baseline": score for name, score in metrics["baselines"].items()}
    rows = [[name, score["rmse"], score["mae"], score["pairs"]] for name, score in scores.items()]
    table = columns([_unit(metrics), "RMSE", "MAE", "pairs"], rows)
    if model["rmse"] > metrics["baselines"]["bias"]["rmse"]:
        return f"{table}\nOn these pairs the model loses to the bias baseline."
    return table


def errors_summary(report: dict[str, Any]) -> str:
    rows, notes = [], []
    for name, group in {"all": report, **report["groups"]}.items():
        versus, baselines = group["versus_bias"], group["baselines"]
        interval = "{:+.4f} to {:+.4f}".format(*versus["interval"]) if versus["interval"] else ""
        errors = group["rmse"], group["mae"], baselines["bias"]["rmse"], baselines["mean"]["rmse"]
        rows.append([name, group["pairs"], *errors, interval, versus["verdict"]])
        if versus["verdict"] == "loses":
            notes.append(f"On {name} pairs the model loses to the bias baseline.")
    header = ["pairs", "RMSE", "MAE", "bias RMSE", "mean RMSE", "less bias, 95%", "model"]
    return "\n".join([columns([_unit(report), *header], rows), *notes])


def _unit(report: dict[str, Any]) -> str:
    return "errors in ln(1 + count)" if report.get("logarithmic") else ""


def distribution_summary(report: dict[str, Any]) -> str:
    if not (whole := report["distribution"]):
        return "This model predicts only a mean, so it has no log loss and no intervals."
    groups = report["groups"] if len(report["groups"]) > 1 else {}
    scores = {"all": whole} | {name: group["distribution"] for name, group in groups.items()}
    scores["all, normal of fixed spread"] = whole["normal"]
    rows = [[name, of["log_loss"], of["coverage"], of["width"]] for name, of in scores.items()]
    header = ["", "log loss", f"coverage of {100 * whole['interval']:g}% intervals", "width"]
    return columns(header, rows)


def evaluation_summary(report: dict[str, Any]) -> str:
    parts = [errors_summary(report), distribution_summary(report)] if "rmse" in report else []
    if ranking := report.get("ranking"):
        parts.append(ranking_summary(ranking, {"igmc": ranking}))
    if replay := report.get("replay"):
        parts.append(f"Replayed in time order, over {replay['moments']:,} moments.")
    return "\n\n".join(parts + cautions(report))


def folds_summary(result: dict[str, Any]) -> str:
    parts, folds = [], result["folds"]
    if versus := result.get("versus_bias"):
        figures = {
            "RMSE": ["rmse"],
            "MAE": ["mae"],
            "bias RMSE": ["baselines", "bias", "rmse"],
            "mean RMSE": ["baselines", "mean", "rmse"],
        }
        table = _folds_table(result, _unit(result), figures)
        parts.append(f"{table}\n{_gap('RMSE less the bias baseline', versus)}")
    if versus := result.get("versus_popularity"):
        n = folds[0]["ranking"]["n"]
        figures = {
            f"NDCG@{n}": ["ranking", "ndcg"],
            f"recall@{n}": ["ranking", "recall"],
            "coverage": ["ranking", "coverage"],
            "popularity NDCG": ["ranking", "baselines", "popularity", "ndcg"],
        }
        parts.append(f"{_folds_table(result, '', figures)}\n{_gap('NDCG less popularity', versus)}")
    if len(folds) < FEW_FOLDS:
        parts.append(f"{len(folds)} folds say little about the spread, so the intervals are wide.")
    return "\n\n".join(parts)


def _folds_table(result: dict[str, Any], corner: str, figures: dict[str, list[str]]) -> str:
    """Each figure is given by its keys, from the outermost."""

    def of(scores: dict[str, Any]) -> list[Any]:
        return [reduce(getitem, keys, scores) for keys in figures.values()]

    rows = [
        [f"{result['split']} fold {number}", fold["train"], fold["pairs"], *of(fold)]
        for number, fold in enumerate(result["folds"], 1)
    ]
    lows, highs = zip(*of(result["interval"]), strict=True)
    ends = {"mean": of(result["mean"]), "95% from": lows, "95% to": highs}
    rows += [[name, "", "", *values] for name, values in ends.items()]
    return columns([corner, "train", "test", *figures], rows)


def _gap(of: str, versus: dict[str, Any]) -> str:
    ends = " (95%: {:+.4f} to {:+.4f})".format(*versus["interval"]) if versus["interval"] else ""
    return f"{of}'s: {versus['difference']:+.4f}{ends}, {versus['verdict']}."


def ranking_summary(ranking: dict[str, Any], ours: dict[str, Any]) -> str:
    lists, n, versus = ours | ranking["baselines"], ranking["n"], ranking["versus_popularity"]
    rows = [[name, of["ndcg"], of["recall"], of["coverage"]] for name, of in lists.items()]
    users = f"{ranking['users']:,}"
    users += f" of {ranking['of_users']:,}" if ranking.get("of_users", 0) > ranking["users"] else ""
    lines = [
        columns([f"{users} users", f"NDCG@{n}", f"recall@{n}", "coverage"], rows),
        _gap("NDCG less popularity", versus),
    ]
    if ranking["ignored_times"]:
        lines.append("The test rows lie within the users' past, so these lists ignore times.")
    return "\n".join(lines)


def explanation_summary(facts: dict[str, Any], most: int) -> str:
    title = f" ({cell(facts['title'])})" if facts["title"] else ""
    parts = [
        f"User {cell(facts['user'])}, item {cell(facts['item'])}{title}: "
        f"predicted {facts['prediction']:.2f}, basis {facts['basis']}"
    ]
    for key, side, heading in (
        ("ratings", "item", "the user's ratings"),
        ("raters", "user", "other raters"),
    ):
        rows = [
            [row.get("title") or row[side], f"{row['rating']:g}", f"{row['effect']:+.3f}"]
            for row in facts[key][:most]
        ]
        parts += [columns([heading, "rating", "effect"], rows)] if rows else []
    return "\n\n".join(parts)
