"""`igmc.cross_validate`: fits and tests a model on each of several folds."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from igmc.arguments import Source, public
from igmc.errors import IgmcError
from igmc.evaluation.evaluate import Asked, evaluate
from igmc.evaluation.fold_summary import summarise_folds
from igmc.evaluation.folds import FoldSettings, make_folds
from igmc.evaluation.metrics import log_note
from igmc.extraction import EngineSettings
from igmc.fitting import fit
from igmc.loading import load
from igmc.model.stored import PRETRAINED
from igmc.ratings.scale import Scale
from igmc.reading.read import read_ratings
from igmc.reading.settings import TABLE_FLAGS, ReadSettings
from igmc.runtime import DeviceSettings, log
from igmc.serving.listing import list_length
from igmc.settings import BY_PRESET, ByPreset, flag
from igmc.shards.plan import PairSettings
from igmc.subgraphs.settings import SubgraphSettings
from igmc.training.settings import TrainSettings

RECIPE_GROUPS = SubgraphSettings, PairSettings, EngineSettings, TrainSettings
CROSS_GROUPS = FoldSettings, ReadSettings, *RECIPE_GROUPS, DeviceSettings


@public(*CROSS_GROUPS)
def cross_validate(
    ratings: Source,
    *,
    folds: int = FoldSettings.folds,
    split: str = FoldSettings.split,
    given: int = FoldSettings.given,
    replay: bool = FoldSettings.replay,
    pretrained: bool = FoldSettings.pretrained,
    ranking: bool = False,
    n: int = 10,
    user_features: Source | None = None,
    item_features: Source | None = None,
    columns: str | Sequence[str | int] | None = ReadSettings.columns,
    layout: str | None = ReadSettings.layout,
    no_labels: bool = ReadSettings.no_labels,
    skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
    feedback: str = ReadSettings.feedback,
    unrated: float | str | None = ReadSettings.unrated,
    duplicates: str = ReadSettings.duplicates,
    skip_bad_rows: bool = ReadSettings.skip_bad_rows,
    encoding: str | None = ReadSettings.encoding,
    separator: str | None = ReadSettings.separator,
    decimal: str | None = ReadSettings.decimal,
    preset: str = SubgraphSettings.preset,
    hops: int = SubgraphSettings.hops,
    max_nodes_per_hop: int | ByPreset | None = BY_PRESET,
    sample_ratio: float = SubgraphSettings.sample_ratio,
    max_edges: int | None = SubgraphSettings.max_edges,
    draws: int = SubgraphSettings.draws,
    max_train_pairs: int | ByPreset | None = BY_PRESET,
    list_examples: int = PairSettings.list_examples,
    engine: str = EngineSettings.engine,
    epochs: int | ByPreset = BY_PRESET,
    batch_size: int | ByPreset = BY_PRESET,
    lr: float | ByPreset = BY_PRESET,
    lr_step: int | ByPreset | None = BY_PRESET,
    edge_dropout: float | ByPreset = BY_PRESET,
    dropout: float | ByPreset = BY_PRESET,
    arr: float = TrainSettings.arr,
    snapshot_every: int | ByPreset | None = BY_PRESET,
    layers: int | ByPreset = BY_PRESET,
    pooling: str = TrainSettings.pooling,
    start: str | ByPreset = BY_PRESET,
    seed: int = TrainSettings.seed,
    threads: int | None = DeviceSettings.threads,
    device: str = DeviceSettings.device,
) -> dict[str, Any]:
    """Each fold's scores beside the baselines', as `Model.evaluate` gives them, and their mean.

    Args:
        ratings: A path or URI, a pandas, Polars or Arrow table, or a sparse matrix.
        ranking: Also measure the recommended lists. For events, that is all there is.
        n: Items in a list.
        user_features: A table of facts about each user, ids first.
        item_features: The same for items.
    """
    arguments = dict(locals())
    how, n, recipe = FoldSettings.pick(arguments), list_length(n), _recipe(arguments)
    subgraphs = SubgraphSettings.by_preset(arguments)
    data = read_ratings(ratings, ReadSettings.pick(arguments))
    # One unit for all folds, although each model chooses its own scale.
    unit = Scale.suiting(data, standard_levels=subgraphs.recipe.standard_levels)
    asked = Asked(n=n, ranking=ranking, replay=replay, unit=unit)
    if not (ranking or data.feedback == "events"):
        recipe["list_examples"] = 0
    names = "user_features", "item_features", *TABLE_FLAGS, "threads", "device"
    shared = {name: arguments[name] for name in names}

    scores = []
    for number, fold in enumerate(make_folds(data, how, subgraphs.seed), 1):
        train, known, test = (data.take(rows).without_unused_ids() for rows in fold)
        log.info(f"Fold {number} of {folds}: {len(train):,} to learn from, {len(test):,} to test.")
        if pretrained:
            model = load(PRETRAINED, train, **shared)
        else:
            model = fit(train, test_fraction=0, **recipe, **shared)
        evidence = model.evidence.with_ratings(known) if len(known) else model.evidence
        found = evaluate(model.scorer, model.ranker, evidence, test, asked).summary
        scores.append({"train": len(train), "given": len(known)} | found)
        del model, evidence
    facts = {"split": how.split} | (log_note(unit) if "rmse" in scores[0] else {})
    return facts | {"folds": scores} | summarise_folds(scores)


def _recipe(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that say how to fit."""
    recipe = {name: arguments[name] for group in RECIPE_GROUPS for name in vars(group())}
    if arguments["pretrained"]:
        for name, default in inspect.unwrap(cross_validate).__kwdefaults__.items():
            if name != "seed" and recipe.get(name, default) != default:
                raise IgmcError(f"--pretrained trains nothing, so leave out {flag(name)}")
    return recipe
