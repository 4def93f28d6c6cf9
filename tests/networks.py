"""Small networks, each with a few subgraphs, that between them take every path of the back ends."""

import numpy as np
import pytest
import torch
from graphs import extractor_for, random_matrix

from igmc.model.architecture import Architecture
from igmc.model.heads import MEAN, MeanHead
from igmc.nn.network import Network
from igmc.ratings.scale import Scale
from igmc.subgraphs.inputs import input_count
from igmc.subgraphs.packed import EdgeDropout

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
HEADS = {MEAN: MeanHead(0, 1)}
CASES = {
    "paper": {},
    "edge dropout": {"dropout": 0.3},
    "one layer": {"layers": 1},
    "three hops": {"hops": 3, "density": 0.04},
    "71 levels": {"relations": 71, "layers": 2},
    "nodes that hear most of 12 levels": {"relations": 12, "density": 0.6, "dropout": 0.1},
    "12 levels, heard by few or many": {"relations": 12, "density": 0.16, "pairs": 20},
    "wide indices": {"items": 700, "density": 0.5, "pairs": 2},
    "many twin leaves": {"density": 0.04, "items": 500, "relations": 2, "dropout": 0.3},
    "lone nodes": {"density": 0.005},
    "guided": {"preset": "guided", "layers": 3, "dropout": 0.2},
    "guided, one layer": {"preset": "guided", "layers": 1},
    "guided, 20 levels": {"preset": "guided", "layers": 3, "relations": 20, "hops": 2},
    "guided, two hops": {"preset": "guided", "layers": 2, "hops": 2, "density": 0.08},
}


def make_case(
    layers=4, hops=1, relations=5, items=60, density=0.3, pairs=7, dropout=0.0, preset="paper"
):
    random = np.random.default_rng(0)
    matrix = random_matrix(1, 70, items, density).astype(bool)
    matrix = matrix * random.integers(1, relations + 1, matrix.shape)
    scale = Scale.of(np.arange(1.0, relations + 1))
    extractor = extractor_for(matrix, scale, hops=hops, preset=preset)
    users, items = random.integers(60, size=(2, pairs), dtype=np.int32)
    shape = extractor.settings.labels, relations, input_count(extractor.settings.recipe.inputs)
    network = Network(Architecture(*shape, layers, normalise=preset == "guided"), HEADS)
    network.randomise(3, as_published=True)
    seeds = np.arange(pairs, dtype=np.uint64)
    return network, extractor.extract(users, items).subgraphs, EdgeDropout(dropout, seeds)
