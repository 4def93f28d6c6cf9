"""Small dense matrices of ratings and times, and the candidates that they give."""

from dataclasses import replace

import numpy as np
from graphs import STARS, as_ratings

from igmc.evidence.evidence import Evidence
from igmc.lists.candidates import INPUTS, Finder, Histories

SCALE = replace(STARS, time_spread=1000.0)


def random_times(matrix, seed=0):
    """All distinct."""
    return np.random.default_rng(seed).permutation(matrix.size).reshape(matrix.shape) * 1.0


def evidence_of(matrix, times=None, kept_items=4096):
    ratings = as_ratings(matrix)
    if times is not None:
        ratings = replace(ratings, times=times[ratings.users, ratings.items])
    evidence = Evidence.build(ratings, SCALE)
    return replace(evidence, finder=Finder(evidence.graph, SCALE, kept_items))


def history(owner, row, times=None):
    items = np.flatnonzero(row).astype(np.int32)
    known = None if times is None else times[items]
    return Histories.of(np.int32([owner]), np.array([len(items)]), items, row[items] * 1.0, known)


def find(evidence, histories, *arguments, **options):
    return evidence.finder.find(evidence.graph, histories, *arguments, **options)


def column(found, name):
    return found.inputs[:, INPUTS.index(name)]


def assert_same(first, second):
    for ours, theirs in zip(first, second, strict=True):
        np.testing.assert_array_equal(ours, theirs)
