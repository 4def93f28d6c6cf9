"""The experiments of Zhang and Chen. Each returns its report as Markdown."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import igmc
from igmc.evaluation.metrics import error_sums, score_baselines, summarise
from igmc.ratings.split import TEST, SplitSettings, split_ratings
from igmc.ratings.table import Ratings
from igmc.serving.plot import new_figure, save_figure
from igmc_pipeline.experiments.datasets import Dataset, load_content
from igmc_pipeline.experiments.lab import Lab, Table, mean_of
from igmc_pipeline.experiments.published import DATASETS, PAPER_OPTIONS, SMALL, TEST_RMSE

SEEDS = {"flixster": 5, "douban": 3, "yahoo-music": 5, "ml-100k": 3, "ml-1m": 1}
SHARES = 1, 0.2, 0.1, 0.05, 0.01, 0.001
FEWER_DRAWS = {"4 draws, as in the paper": 4, "1 draw": 1}
LEGEND = "Test RMSE: mean ± standard deviation (seeds). Rows not marked published were measured."


def bias_rmse(dataset: Dataset) -> float:
    ratings, parts = split_ratings(dataset.train, SplitSettings(), dataset.test)
    return score_baselines(ratings.take(parts != TEST), ratings.take(parts == TEST))["bias"]["rmse"]


def rmse_with_draws(model: igmc.Model, test: Ratings, draws: int) -> float:
    ensemble = model.scorer.ensemble
    ensemble = replace(ensemble, subgraphs=replace(ensemble.subgraphs, draws=draws))
    raw = replace(model.scorer, ensemble=ensemble).unclipped(*model.evidence.locate_ratings(test))
    return summarise(error_sums(raw - test.values))["rmse"]


def accuracy(lab: Lab) -> str:
    table: Table = defaultdict(dict)
    datasets = lab.datasets(DATASETS)
    for dataset in datasets:
        name = dataset.name
        for preset in lab.presets:
            table[f"igmc, {preset}"][name] = lab.rmses(dataset, preset, SEEDS[name])
        if "paper" in lab.models and "draws" in PAPER_OPTIONS[name]:
            models = list(lab.runs(dataset, "paper", SEEDS[name]))
            for label, draws in FEWER_DRAWS.items():
                table[f"igmc, paper, scored on {label}"][name] = [
                    rmse_with_draws(model, dataset.test, draws) for model in models
                ]
        if "rivals" in lab.models and name == "ml-1m":  # published without content
            table["GC-MC, ours"][name] = lab.rival(dataset, "ids")[name]
        elif "rivals" in lab.models:
            content = partial(load_content, dataset)
            table["GC-MC, ours"][name] = lab.rival(dataset, "ids", content)[name]
            table["IGC-MC, ours"][name] = lab.rival(dataset, "content", content)[name]
        table["bias baseline"][name] = bias_rmse(dataset)
    for model, figures in TEST_RMSE.items():
        table[f"{model}, published"] = {dataset.name: figures[dataset.name] for dataset in datasets}
    lab.plot_columns("accuracy", table)
    return lab.report("accuracy", table, LEGEND)


def transfer(lab: Lab) -> str:
    source, targets = lab.dataset("ml-100k"), lab.datasets(SMALL)
    # The authors' transfer script averages epochs 10 to 40, not the last four snapshots of 80.
    options: dict[str, dict[str, Any]] = {
        "guided": {},
        "paper": {"label": "40-epochs", "epochs": 40},
    }
    models = {
        f"{name}, from ML-100K": lab.fit(source, name, **options[name]) for name in lab.presets
    }
    table: Table = {
        name: {
            each.name: model.transfer(each.train).evaluate(each.test)["rmse"] for each in targets
        }
        for name, model in models.items()
    }
    if "rivals" in lab.models:
        score = lab.rival(source, "degrees", others=targets)
        table["IGC-MC, ours, from ML-100K"] = {each.name: score[each.name] for each in targets}
    everything = lab.datasets(DATASETS)
    table["pretrained"] = {
        each.name: igmc.pretrained(each.train, threads=lab.threads).evaluate(each.test)["rmse"]
        for each in everything
    }
    table["bias baseline, fitted"] = {each.name: bias_rmse(each) for each in everything}
    lab.plot_columns("transfer", table)
    return lab.report(
        "transfer", table, "Test RMSE, with no training on the data set but the baseline's."
    )


def sparsity(lab: Lab) -> str:
    whole = lab.dataset("ml-1m")
    table: Table = defaultdict(dict)
    order = np.random.default_rng(0).permutation(len(whole.train))
    for share in SHARES:
        kept = whole.train.take(np.sort(order[: round(share * len(order))])).without_unused_ids()
        dataset, column = whole._replace(train=kept), f"{share:g}"
        for preset in lab.presets:
            label = "" if share == 1 else f"share{column}"
            table[f"igmc, {preset}"][column] = lab.rmses(dataset, preset, 1, label)
        if "rivals" in lab.models:
            table["GC-MC, ours"][column] = lab.rival(dataset, "ids")["ml-1m"]
        table["bias baseline"][column] = bias_rmse(dataset)
    figure = new_figure(6, 4)
    axes = figure.subplots()
    for label, row in table.items():
        axes.semilogx(SHARES, [mean_of(cell) for cell in row.values()], "o-", label=label)
    axes.set(
        xlabel="share of the training ratings kept", ylabel="test RMSE on ML-1M", xlim=(1.3, 7e-4)
    )
    axes.legend()
    save_figure(figure, lab.out / "sparsity.png")
    note = "ML-1M by the share of training ratings kept. The paper claims under 0.95 at 0.001, but "
    note += "its script adds the validation ratings back, so that about 5% remain."
    return lab.report("sparsity", table, f"{LEGEND} {note}")


def ablation(lab: Lab) -> str:
    table: Table = defaultdict(dict)
    for dataset in lab.datasets(DATASETS[:4]):
        score = partial(lab.rmses, dataset, "paper", 1)
        table["paper preset"][dataset.name] = score()
        if dataset.name in ("flixster", "yahoo-music"):  # it runs on PyG, which is slow on the rest
            table["sum pooling"][dataset.name] = score("sum", pooling="sum")
        table["no ARR"][dataset.name] = score("no-arr", arr=0)
        table["content"][dataset.name] = score("content", **load_content(dataset))
        table["IGMC, published"][dataset.name] = TEST_RMSE["IGMC"][dataset.name]
    lab.plot_columns("ablation", table)
    return lab.report("ablation", table, LEGEND)


def subgraphs(lab: Lab) -> str:
    table: Table = {}
    for dataset in lab.datasets(DATASETS[:4]):
        for preset in lab.presets:
            name = f"subgraphs-{dataset.name}-{preset}.png"
            drawn = lab.fit(dataset, preset).plot_extremes(dataset.test, lab.out / name)
            predictions, ratings = (
                np.array(drawn[key]).reshape(2, -1).mean(1) for key in ("prediction", "rating")
            )
            table[name] = {
                f"{end}, {kind}": float(means[row])
                for row, end in enumerate(("highest five", "lowest five"))
                for kind, means in (("predicted", predictions), ("true", ratings))
            }
    return lab.report("subgraphs", table, "Mean ratings of the test pairs in each picture.")
