"""A trained model without any ratings: its snapshots, and what they need to make predictions."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from igmc.folders.reader import FolderReader, encode_json
from igmc.nn.content import Content
from igmc.nn.layers import Architecture
from igmc.nn.network import Inputs, Network, torch_threads
from igmc.ratings.scale import Scale
from igmc.subgraphs.packed import Subgraphs
from igmc.subgraphs.settings import SubgraphSettings

PRETRAINED = Path(__file__).parents[1] / "pretrained_model"
CONFIG_FILE, WEIGHTS_FILE = "config.json", "weights.safetensors"
CONTENT_FILES = "user_features.parquet", "item_features.parquet"
PYG_CHUNK_BYTES = 1 << 20  # PyG holds a message for every edge of a batch at once


@dataclass(frozen=True)
class Ensemble:
    networks: list[Network]
    subgraphs: SubgraphSettings
    scale: Scale
    output: tuple[float, float]  # rating = output[0] + output[1] * a network's output
    training: dict[str, Any] = field(default_factory=dict)  # the settings, for the record
    content: tuple[Content, Content] = (Content.absent(), Content.absent())

    @property
    def uses_content(self) -> bool:
        return self.networks[0].architecture.content > 0

    def each_draw(self) -> list[Self]:
        """Models of one draw, whose mean is this model. The snapshots are dealt out among them."""
        draws, count = self.subgraphs.each_draw(), len(self.networks)
        return [
            replace(self, subgraphs=draw, networks=self.networks[turn % count :: len(draws)])
            for turn, draw in enumerate(draws)
        ]

    def content_of(self, pairs: pa.Table) -> Tensor:
        sides = zip(self.content, (pairs["user"], pairs["item"]), strict=True)
        return self.networks[0].on_device(np.hstack([side.of(ids) for side, ids in sides]))

    def predict(
        self, subgraphs: Subgraphs, threads: int, pairs: pa.Table | None = None
    ) -> NDArray[np.float64]:
        """The snapshots' mean, not clipped. Only a model with content needs `pairs`."""
        first = self.networks[0]
        step = subgraphs.size
        if not first.uses_kernel:
            step = step * PYG_CHUNK_BYTES // int(subgraphs.offsets[-1] - subgraphs.offsets[0]) + 1
        outputs = []
        with torch.no_grad(), torch_threads(first, threads):
            for start in range(0, subgraphs.size, step):
                graphs = first.stage(subgraphs.rows(start, start + step), threads)
                content = None
                if pairs is not None and self.uses_content:
                    content = self.content_of(pairs.slice(start, step))
                each = [network(Inputs(graphs, content)) for network in self.networks]
                outputs.append(torch.stack(each).mean(dim=0))
        return self.output[0] + self.output[1] * torch.cat(outputs).cpu().double().numpy()

    def files(self, *, content: bool = True) -> dict[str, Any]:
        config = {
            "architecture": asdict(self.networks[0].architecture),
            "snapshots": len(self.networks),
            "subgraphs": asdict(self.subgraphs),
            "scale": asdict(self.scale),
            "output": self.output,
            "training": self.training,
            "content": [side.width for side in self.content],
        }
        weights = safetensors.torch.save(nn.ModuleList(self.networks).state_dict())
        files = {CONFIG_FILE: encode_json(config), WEIGHTS_FILE: weights}
        for name, side in zip(CONTENT_FILES, self.content, strict=True):
            if content and side.vectors.size:
                files[name] = side.to_parquet()
        return files

    @classmethod
    def read(cls, folder: FolderReader, device: torch.device) -> Self:
        config = folder.read_json(CONFIG_FILE)
        architecture = Architecture(**config["architecture"])
        networks = [Network(architecture) for _ in range(config["snapshots"])]
        weights = safetensors.torch.load(folder.read(WEIGHTS_FILE).to_pybytes())
        nn.ModuleList(networks).to(device).load_state_dict(weights)
        users, items = (
            Content.from_parquet(folder.read(name)) if name in folder else Content.absent(width)
            for name, width in zip(CONTENT_FILES, config["content"], strict=True)
        )
        return cls(
            networks,
            SubgraphSettings(**config["subgraphs"]),
            Scale.from_json(config["scale"]),
            tuple(config["output"]),
            config["training"],
            (users, items),
        )
