"""Predicting in torch, for what the kernel cannot run."""

import numpy as np
import torch

from igmc.model.ensemble import Ensemble
from igmc.model.head_weights import Floats
from igmc.model.predictor import Outputs
from igmc.nn.network import Inputs, Network, torch_threads
from igmc.subgraphs.packed import Subgraphs

CHUNK_BYTES = 1 << 20  # torch holds a message for every edge of a batch at once


def outputs_in_torch(ensemble: Ensemble, head_name: str, device: str, threads: int) -> Outputs:
    networks = [
        Network(ensemble.architecture, ensemble.heads).load(snapshot).to(device)
        for snapshot in ensemble.snapshots
    ]
    first = networks[0]

    def outputs(subgraphs: Subgraphs, features: Floats | None) -> list[Floats]:
        step = subgraphs.size * CHUNK_BYTES // int(subgraphs.offsets[-1] - subgraphs.offsets[0]) + 1
        chunks = []
        with torch.no_grad(), torch_threads(threads, beside_kernel=False):
            for start in range(0, subgraphs.size, step):
                inputs = Inputs(
                    first.stage(subgraphs.rows(start, start + step), threads),
                    None if features is None else first.on_device(features[start : start + step]),
                )
                chunks.append(torch.stack([network(inputs)[head_name] for network in networks]))
        return [*np.asarray(torch.cat(chunks, dim=1).cpu())]

    return outputs
