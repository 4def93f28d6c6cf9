"""From known cells to a filler. Some are hidden to make its choices, and others to judge it."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from igmc.completion.filler import LINEAR, MEMBERS, NETWORK, Blend, Filler, Members
from igmc.completion.gaussian import Gaussian
from igmc.completion.known import Fold, Known
from igmc.completion.network import Network, pretrained_weights, trained_weights
from igmc.completion.report import judge
from igmc.completion.units import BY_COLUMN, COUNTS, SHARED, Units
from igmc.errors import IgmcError
from igmc.model.ensemble import Ensemble
from igmc.model.heads import Numbers
from igmc.ratings.arrays import places_in_runs
from igmc.ratings.scale import damped
from igmc.ratings.tails import has_heavy_tail
from igmc.runtime import ThreadSettings, log
from igmc.settings import setting

TRAINED_FROM = 10_000  # known cells; with fewer, training gains about 1%, and takes seconds
HIDDEN_SHARE = 0.1
MOST_HIDDEN = 5_000
# A small matrix is folded several times, to hide enough cells.
ENOUGH_TO_CHOOSE, MOST_FOLDS = 1_000, 5
ENOUGH_TO_JUDGE, MOST_TRIALS = 100, 3
NEVER_HIDDEN = 2  # cells of each column, which show its unit
CLEAR_GAIN = 1.2  # at which columns get their own units
JITTER = 0.2
SHARE_STEPS = 20
PRIOR_CELLS = 5  # pull the shares toward equal ones


@dataclass(frozen=True)
class FillSettings(ThreadSettings):
    units: str = setting(
        "auto",
        "One scale for the whole matrix, or one for each column; auto tries both.",
        choices=("auto", "shared", "columns"),
    )
    epochs: int | None = setting(
        None,
        "Passes of training; with 0 the pretrained network serves. "
        f"[default: 5, or 0 under {TRAINED_FROM:,} known cells]",
        within=(0, math.inf),
    )
    seed: int = setting(0, "Seed of every random choice.", within=(0, 2**63 - 1))


@dataclass(frozen=True, eq=False)
class Choices:
    units: str
    weights: Ensemble
    gaussian: Gaussian | None
    blend: Blend

    def filler(self, known: Known, threads: int) -> Filler:
        """The network is inductive, so more cells need no more training."""
        numbers = known.take(np.isfinite(known.values))
        units = Units.of(numbers, self.units)
        scores = units.scored(numbers)
        gaussian = self.gaussian and self.gaussian.refitted(scores)
        return Filler(known, units, Members(scores, self.weights, gaussian, threads), self.blend)


def learn(
    known: Known, settings: FillSettings, interval: float | None = None
) -> tuple[Filler, dict[str, Any]]:
    """The filler, and a report of how it does on cells that had no part in any choice."""
    numbers = known.take(np.isfinite(known.values))
    if not len(numbers):
        raise IgmcError("the matrix has no known number, so there is nothing to fill it from")
    random, threads = np.random.default_rng(settings.seed), settings.thread_count
    trains = len(numbers) >= TRAINED_FROM if settings.epochs is None else settings.epochs > 0
    trials = _folds(numbers, random, ENOUGH_TO_JUDGE, 1 if trains else MOST_TRIALS)
    seen = [rest for rest, _ in trials] or [numbers]
    choices, *others = (_choose(cells, trains, settings, random) for cells in seen)
    filler = choices.filler(known, threads)
    report = {
        "known": len(numbers),
        "filled": known.holes,
        "units": choices.units,
        "trained": choices.weights is not pretrained_weights(),
        "shares": dict(zip(MEMBERS, choices.blend.shares.tolist(), strict=True)),
        "hidden": None,
    }
    if trials:
        fillers = (made.filler(seen[at], threads) for at, made in enumerate([choices, *others]))
        report["hidden"] = judge(fillers, [cells for _, cells in trials], filler.units, interval)
    if choices.units == BY_COLUMN and (empty := np.sum(numbers.column_counts() == 0)):
        log.warning(
            f"Empty columns: {empty:,}. The others differ in their units, so nothing tells what "
            "these should hold: they are filled in the unit of a middling column."
        )
    return filler, report


def _folds(known: Known, random: np.random.Generator, enough: int, most: int) -> list[Fold]:
    """Up to `most`, until they hide `enough` cells. None, if every column is nearly empty."""
    shuffled = random.permutation(len(known))
    by_column = shuffled[np.argsort(known.columns[shuffled], kind="stable")]
    spare = random.permutation(by_column[places_in_runs(known.columns[by_column]) >= NEVER_HIDDEN])
    size = min(math.ceil(HIDDEN_SHARE * len(known)), math.ceil(len(spare) / 3), MOST_HIDDEN)
    count = size and min(most, math.ceil(enough / size), len(spare) // size)
    return [known.hiding(spare[turn * size : (turn + 1) * size]) for turn in range(count)]


def _choose(
    known: Known, trains: bool, settings: FillSettings, random: np.random.Generator
) -> Choices:
    threads, weights = settings.thread_count, pretrained_weights()
    folds = _folds(known, random, ENOUGH_TO_CHOOSE, 1 if trains else MOST_FOLDS)
    kind = _choose_units(known, folds, settings)
    if not folds:
        return Choices(kind, weights, None, Blend(np.eye(len(MEMBERS))[NETWORK], np.empty(0)))
    units, own_units = Units.of(known, kind), [Units.of(rest, kind) for rest, _ in folds]
    scored = [Fold(*map(own.scored, fold)) for own, fold in zip(own_units, folds, strict=True)]
    if trains:
        examples = _jittered(scored[0].rest, random) if kind == BY_COLUMN else scored[0].rest
        weights = trained_weights(examples, settings.epochs, settings.seed, threads)
    gaussians = Gaussian.tuned(scored) if Gaussian.suits(known) else [None] * len(folds)
    usable = np.ones(len(MEMBERS))
    usable[LINEAR] = gaussians[0] is not None

    def guess(fold: Fold, own: Units, gaussian: Gaussian | None) -> Numbers:
        rows, columns = fold.hidden.rows, fold.hidden.columns
        found = Members(fold.rest, weights, gaussian, threads).guess(rows, columns, usable, True)
        found[0] = units.scores(own.values(found[0], columns[:, None]), columns[:, None])
        return found

    guesses = np.hstack([*map(guess, scored, own_units, gaussians, strict=True)])
    truths = np.concatenate([units.scored(hidden).values for _, hidden in folds])
    shares = _best_shares(guesses[0] - truths[:, None], usable)
    gaussian = gaussians[0] if shares[LINEAR] else None
    return Choices(kind, weights, gaussian, Blend.of(shares, guesses, truths))


def _jittered(scores: Known, random: np.random.Generator) -> Known:
    """In a column of exactly mean 0 and variance 1, the other cells give each one away."""
    shifts, stretches = random.normal(0, JITTER, (2, scores.shape[1]))[:, scores.columns]
    return replace(scores, values=scores.values * np.exp(stretches) + shifts)


def _choose_units(known: Known, folds: list[Fold], settings: FillSettings) -> str:
    """By the pretrained network's errors: as they are, and in each column's own spread.

    The first measure alone would overlook small columns, and the second nearly constant ones.
    """
    shared = COUNTS if has_heavy_tail(known.values) else SHARED
    if settings.units != "auto":
        return shared if settings.units == "shared" else BY_COLUMN
    if not folds:
        return BY_COLUMN  # which keeps each column within its own range
    measured: Any = damped if shared == COUNTS else np.asarray
    spreads = Units.of(replace(known, values=measured(known.values)), BY_COLUMN).spreads

    def error(kind: str) -> float:
        sums = np.zeros(known.shape[1])
        for rest, hidden in folds:
            units = Units.of(rest, kind)
            network = Network(units.scored(rest), pretrained_weights(), settings.thread_count)
            values = units.values(network.guess(hidden.rows, hidden.columns).means, hidden.columns)
            np.add.at(sums, hidden.columns, np.abs(measured(values) - measured(hidden.values)))
        return math.sqrt(sums.sum()) * math.sqrt((sums[spreads > 0] / spreads[spreads > 0]).sum())

    return BY_COLUMN if error(shared) > CLEAR_GAIN * error(BY_COLUMN) else shared


def _best_shares(misses: Numbers, usable: Numbers) -> Numbers:
    """They are coarse, so that a member which adds little gets none, and costs nothing."""
    steps = np.array([*product(range(SHARE_STEPS + 1), repeat=len(usable))])
    shares = steps[(steps.sum(axis=1) == SHARE_STEPS) & (steps @ usable == SHARE_STEPS)]
    shares = shares / SHARE_STEPS
    errors = np.vecdot(shares @ (misses.T @ misses), shares)
    pull = PRIOR_CELLS / len(misses) * np.square(shares - usable / usable.sum()).sum(axis=1)
    best: Numbers = shares[np.argmin(errors * (1 + pull))]
    return best
