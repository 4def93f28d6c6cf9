"""Rating prediction for users and items that the model never trained on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from igmc.errors import IgmcError

if TYPE_CHECKING:
    from igmc.api import fit, load, pretrained, train
    from igmc.extraction import extract
    from igmc.serving.model import Model
    from igmc.shards.dataset import ShardDataset

__all__ = ["IgmcError", "Model", "ShardDataset", "extract", "fit", "load", "pretrained", "train"]

# Importing torch takes seconds, so each name is fetched when it is first used.
_HOMES = {"extract": "extraction", "Model": "serving.model", "ShardDataset": "shards.dataset"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'igmc' has no attribute {name!r}")
    return getattr(import_module(f"igmc.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
