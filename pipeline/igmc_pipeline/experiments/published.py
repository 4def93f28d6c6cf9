"""Figures and settings from the literature, for comparison. None of these is our measurement."""

from typing import Any

DATASETS = "flixster", "douban", "yahoo-music", "ml-100k", "ml-1m"
SMALL = DATASETS[:3]

TEST_RMSE: dict[str, dict[str, float | None]] = {
    name: dict(zip(DATASETS, row, strict=True))
    for name, row in {
        "IGMC": (0.872, 0.721, 19.1, 0.905, 0.857),
        "GC-MC": (0.917, 0.734, 20.5, 0.905, 0.832),
        "F-EAE": (0.908, 0.738, 20.0, 0.920, 0.860),
        "IMC-GAE": (0.884, 0.721, 18.7, 0.897, 0.829),
        "GLocal-K": (None, 0.721, None, 0.889, 0.823),
    }.items()
}

# Where the authors' runs differ from the paper preset's defaults.
PAPER_OPTIONS: dict[str, dict[str, Any]] = {
    **{name: {"max_nodes_per_hop": None} for name in SMALL},
    "ml-100k": {"epochs": 80},
    "ml-1m": {
        "max_nodes_per_hop": 100,
        "draws": 8,  # the authors draw afresh for each epoch, and for each snapshot that they score
        "edge_dropout": 0,
        "lr_step": 20,
        "snapshot_every": 5,
    },
}

# Further sets for comparing lists, which `download` does not fetch.
LIST_FILES = {
    "ml-latest-small": "ratings.csv",
    "steam": "purchases.parquet",
    "amazon-music": "ratings.parquet",
}
