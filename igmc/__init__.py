"""Rating prediction for users and items that the model never trained on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from igmc.errors import IgmcError

if TYPE_CHECKING:
    from igmc.completion.complete import complete
    from igmc.cross_validation import cross_validate
    from igmc.extraction import extract
    from igmc.fitting import fit, train
    from igmc.loading import load, pretrained
    from igmc.serving.model import Model
    from igmc.shards.dataset import ShardDataset

__all__ = [
    "IgmcError",
    "Model",
    "ShardDataset",
    "complete",
    "cross_validate",
    "extract",
    "fit",
    "load",
    "pretrained",
    "train",
]

# Importing torch takes seconds, so each name is fetched when it is first used.
_HOMES = {
    "extract": "extraction",
    "fit": "fitting",
    "train": "fitting",
    "load": "loading",
    "pretrained": "loading",
    "complete": "completion.complete",
    "cross_validate": "cross_validation",
    "Model": "serving.model",
    "ShardDataset": "shards.dataset",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'igmc' has no attribute {name!r}")
    return getattr(import_module(f"igmc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
