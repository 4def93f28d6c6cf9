"""What the experiments share: data, resumable runs, and the written report."""

import json
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import igmc
from igmc.folders.files import write_file
from igmc.folders.reader import digest, encode_json
from igmc.ratings.fingerprint import fingerprint
from igmc.runtime import log
from igmc.serving.plot import new_figure, save_figure
from igmc_pipeline.experiments.datasets import Dataset, load_dataset
from igmc_pipeline.experiments.gcmc import RECIPES, RivalScore, train_rival
from igmc_pipeline.experiments.published import PAPER_OPTIONS

Cell = float | list[float] | None  # a list holds one RMSE for each seed
Table = dict[str, dict[str, Cell]]  # by row, then by column


@dataclass
class Lab:
    data: Path
    out: Path
    chosen: Sequence[str]  # data sets; empty for each experiment's own
    models: Sequence[str]  # of guided, paper and rivals
    seeds: int | None
    epochs: int | None
    minutes: float
    threads: int | None = None
    overwrite: bool = False
    _loaded: dict[str, Dataset] = field(default_factory=dict)

    @property
    def presets(self) -> list[str]:
        return [name for name in ("guided", "paper") if name in self.models]

    def dataset(self, name: str, *, with_times: bool = False) -> Dataset:
        """Only figures from ratings alone compare with the paper's."""
        if name not in self._loaded:
            self._loaded[name] = load_dataset(name, self.data)
        loaded = self._loaded[name]
        if with_times:
            return loaded
        train, test = (replace(part, times=None) for part in (loaded.train, loaded.test))
        return loaded._replace(train=train, test=test)

    def datasets(self, names: Sequence[str], *, with_times: bool = False) -> list[Dataset]:
        chosen = (name for name in names if name in self.chosen or not self.chosen)
        return [self.dataset(name, with_times=with_times) for name in chosen]

    def fit(
        self, dataset: Dataset, preset: str, seed: int = 0, label: str = "", **options: Any
    ) -> igmc.Model:
        """Trains, resumes, or loads what an earlier experiment trained."""
        options = (PAPER_OPTIONS[dataset.name] if preset == "paper" else {}) | options
        options = {"test": dataset.test} | options
        options |= {"epochs": self.epochs} if self.epochs else {}
        cut = f"cut{self.epochs}" if self.epochs else ""  # a trial must not block the full run
        name = "-".join(filter(None, (dataset.name, preset, label, cut, f"seed{seed}")))
        log.info(f"== {name}")
        return igmc.fit(
            dataset.train,
            self.out / "models" / name,
            preset=preset,
            seed=seed,
            threads=self.threads,
            overwrite=self.overwrite,
            **options,
        )

    def runs(
        self, dataset: Dataset, preset: str, seeds: int, label: str = "", **options: Any
    ) -> Iterator[igmc.Model]:
        for seed in range(self.seeds or seeds):
            yield self.fit(dataset, preset, seed, label, **options)

    def rmses(
        self, dataset: Dataset, preset: str, seeds: int, label: str = "", **options: Any
    ) -> list[float]:
        """The paper's tables do not clip predictions, so its preset's figures do not either."""
        key = "rmse_unclipped" if preset == "paper" else "rmse"
        models = self.runs(dataset, preset, seeds, label, **options)
        return [model.report["test"][key] for model in models]

    def rival(
        self,
        dataset: Dataset,
        inputs: str,
        content: Callable[[], Any] = dict,
        others: Sequence[Dataset] = (),
    ) -> RivalScore:
        """The run that is best on validation data. Each is stored as it ends."""
        facts = [self.minutes, self.epochs, *map(_identity, (dataset, *others))]
        scores, content = [], cache(content)
        for recipe in RECIPES:
            path = self.out / "rivals" / f"{dataset.name}-{inputs}-{digest([recipe, *facts])}.json"
            if not path.exists():
                log.info(f"== {dataset.name}, a rival on {inputs}, {recipe}")
                limits = self.minutes, self.epochs, self.threads
                score = train_rival(dataset, inputs, content(), others, recipe, *limits)
                write_file(path, encode_json(score))
            scores.append(json.loads(path.read_text()))
        return min(scores, key=lambda score: score["valid"])

    def report(self, experiment: str, table: Table, note: str) -> str:
        """Writes the table as JSON and as Markdown, and returns the Markdown."""
        if self.epochs:
            note += f" Every run was cut to {self.epochs} epochs."
        names = list(dict.fromkeys(name for row in table.values() for name in row))
        lines = [["", *names], ["---"] * (len(names) + 1)]
        lines += [
            [label, *(_text(row.get(name), "published" in label) for name in names)]
            for label, row in table.items()
        ]
        markdown = "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{note}\n"
        write_file(self.out / f"{experiment}.json", encode_json({"table": table, "note": note}))
        write_file(self.out / f"{experiment}.md", markdown.encode())
        return markdown

    def plot_columns(self, experiment: str, table: Table) -> None:
        """A panel for each column, since the data sets' scales differ."""
        names = list(dict.fromkeys(name for row in table.values() for name in row))
        figure = new_figure(2.5 + 1.9 * len(names), 1 + 0.3 * len(table))
        for axes, name in zip(
            figure.subplots(1, len(names), sharey=True, squeeze=False)[0], names, strict=True
        ):
            for height, (label, row) in enumerate(table.items()):
                colour = "0.6" if "published" in label else "C0"
                axes.plot([mean_of(row.get(name))], [-height], "o", color=colour)
            axes.set_yticks(range(0, -len(table), -1), list(table))
            axes.set(title=name, xlabel="test RMSE")
            axes.locator_params("x", nbins=3)
            axes.grid(axis="y", color="0.92")
        save_figure(figure, self.out / f"{experiment}.png")


def mean_of(cell: Cell) -> float:
    return statistics.fmean(cell) if isinstance(cell, list) else math.nan if cell is None else cell


def _text(cell: Cell, is_quoted: bool) -> str:
    if cell is None:
        return "–"
    mean = mean_of(cell)
    form = f".{(4 if mean < 10 else 2) - is_quoted}f"
    if not isinstance(cell, list):
        return format(mean, form)
    spread = f" ± {statistics.stdev(cell):{form}}" if len(cell) > 1 else ""
    return f"{mean:{form}}{spread} ({len(cell)})"


def _identity(dataset: Dataset) -> list[str | None]:
    return [fingerprint(dataset.train), fingerprint(dataset.test)]
