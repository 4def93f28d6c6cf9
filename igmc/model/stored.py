"""config.json and weights.safetensors."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import safetensors.numpy

from igmc.errors import IgmcError
from igmc.folders.reader import FolderReader, encode_json
from igmc.lists.candidates import INPUTS
from igmc.model.architecture import Architecture
from igmc.model.distribution import Distribution
from igmc.model.ensemble import Ensemble, Snapshot, head_prefix
from igmc.model.head_weights import HeadWeights
from igmc.model.heads import HEADS, MEAN
from igmc.model.ranker import Ranker
from igmc.model.traits import encodings_from_json
from igmc.ratings.scale import Scale
from igmc.subgraphs.inputs import first_unknown, version_1_inputs
from igmc.subgraphs.settings import SubgraphSettings

PRETRAINED = Path(__file__).parents[1] / "pretrained_model"
CONFIG_FILE, WEIGHTS_FILE, METRICS_FILE = "config.json", "weights.safetensors", "metrics.json"
RANKER_PREFIX = "ranker."


def encode_ensemble(ensemble: Ensemble) -> dict[str, bytes]:
    config = {
        "architecture": asdict(ensemble.architecture),
        "snapshots": len(ensemble.snapshots),
        "heads": {name: asdict(head) for name, head in ensemble.heads.items()},
        "inputs": ensemble.inputs,
        "subgraphs": asdict(ensemble.subgraphs),
        "scale": asdict(ensemble.scale),
        "training": ensemble.training,
        "features": [asdict(side) for side in ensemble.encodings],
        "ranker": ensemble.ranker and {"inputs": ensemble.ranker.inputs},
        "distribution": ensemble.distribution and ensemble.distribution.config(),
    }
    weights = {
        f"{number}.{name}": array
        for number, snapshot in enumerate(ensemble.snapshots)
        for name, array in snapshot.items()
    }
    weights |= ensemble.ranker.weights.named(RANKER_PREFIX) if ensemble.ranker else {}
    weights |= ensemble.distribution.arrays() if ensemble.distribution else {}
    return {CONFIG_FILE: encode_json(config), WEIGHTS_FILE: safetensors.numpy.save(weights)}


def read_ensemble(folder: FolderReader) -> Ensemble:
    """Ready for the subgraphs that this version's extractor makes."""
    config = folder.read_json(CONFIG_FILE)
    weights = safetensors.numpy.load(folder.read(WEIGHTS_FILE).to_pybytes())
    snapshots = [
        {name.removeprefix(prefix): a for name, a in weights.items() if name.startswith(prefix)}
        for prefix in (f"{number}." for number in range(config["snapshots"]))
    ]
    if folder.manifest["format_version"] == 1:
        config, snapshots = _config_of_version_1(config), [*map(_weights_of_version_1, snapshots)]
    subgraphs = SubgraphSettings(**config["subgraphs"])
    unknown = first_unknown(config["inputs"], subgraphs.recipe.inputs)
    ranker = config["ranker"] and Ranker(
        tuple(config["ranker"]["inputs"]), HeadWeights.among(weights, RANKER_PREFIX)
    )
    lacking = (config["heads"].keys() - HEADS.keys()) | {*(ranker.inputs if ranker else ())} - {
        *INPUTS
    }
    if unknown := unknown or min(lacking, default=None):
        raise IgmcError(
            f"{folder.files.show('')} needs {unknown!r}, which this igmc lacks: upgrade igmc"
        )
    return Ensemble(
        Architecture(**config["architecture"]),
        snapshots,
        {name: HEADS[name](**fields) for name, fields in config["heads"].items()},
        config["inputs"],
        subgraphs,
        Scale.from_json(config["scale"]),
        config["training"],
        encodings_from_json(config["features"]),
        ranker and ranker.with_inputs(INPUTS),
        Distribution.stored(config.get("distribution"), weights),
    ).with_inputs(subgraphs.recipe.inputs)


@cache
def pretrained_ranker() -> Ranker:
    ranker = read_ensemble(FolderReader(PRETRAINED, "model")).ranker
    assert ranker is not None
    return ranker


def _config_of_version_1(config: dict[str, Any]) -> dict[str, Any]:
    architecture, (shift, stretch) = dict(config["architecture"]), config["output"]
    architecture["features"] = architecture.pop("content")
    return config | {
        "architecture": architecture,
        "heads": {MEAN: {"shift": shift, "stretch": stretch}},
        "inputs": version_1_inputs(config["subgraphs"]["preset"]),
        "features": [{"width": width} for width in config["content"]],
        "ranker": None,
    }


def _weights_of_version_1(snapshot: Snapshot) -> Snapshot:
    """Its one head lay among the layers, with a vector for each matrix of one row."""
    layers = dict(snapshot)
    hidden_weight = layers.pop("hidden_weight").T.copy()
    shortcut = layers.pop("shortcut", hidden_weight[:0]).reshape(-1, len(hidden_weight))
    head = HeadWeights(
        hidden_weight,
        layers.pop("hidden_bias"),
        layers.pop("output_weight")[None],
        layers.pop("output_bias"),
        shortcut,
    )
    return layers | head.named(head_prefix(MEAN))
