"""`igmc-bench train` and `igmc-bench predict`."""

import copy
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from tempfile import TemporaryDirectory
from typing import Any

import torch

import igmc
from igmc.devices import choose_device
from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.model.heads import MEAN
from igmc.nn.network import Inputs, Network, torch_threads
from igmc.nn.tensors import GraphTensors
from igmc.runtime import log
from igmc.serving.scoring import Scorer
from igmc.shards.folder import ShardFolder
from igmc.shards.stream import Batch, Epoch, stream_batches
from igmc.subgraphs.extractor import Extractor
from igmc.subgraphs.packed import NO_DROPOUT, EdgeDropout, Subgraphs
from igmc.training.loop import Trainer
from igmc.training.settings import Training, TrainSettings
from igmc.training.start import untrained_model
from igmc.training.team import Team
from igmc_pipeline.bench.model_peer import StockModel, stock_layers
from igmc_pipeline.bench.pyg_support import NO_STOCK_LAYERS, has_stock_layers
from igmc_pipeline.bench.timing import against_fastest_peer, lasting, race
from igmc_pipeline.bench.workload import Workload

SHARD_PAIRS = 30_000
PREDICTED_PAIRS = 5_000
PEER_BATCHES = 12
OURS = "igmc"


@contextmanager
def _untrained(workload: Workload, flags: Mapping[str, Any]) -> Iterator[Trainer]:
    with TemporaryDirectory(prefix="igmc-") as scratch:
        igmc.extract(
            workload.ratings,
            scratch,
            test_fraction=0,
            list_examples=0,
            max_train_pairs=SHARD_PAIRS,
            threads=workload.running.threads,
            **vars(workload.subgraphs),
        )
        shards, running = ShardFolder(scratch), workload.running
        settings = Training.pick(flags).settings_for(shards.settings.preset, len(workload.ratings))
        team = Team(torch.device(choose_device(running.device)))
        yield Trainer(
            untrained_model(shards, settings), shards, settings, team, running.thread_count
        )


def _unpacked(network: Network, subgraphs: Subgraphs, dropout: EdgeDropout = NO_DROPOUT) -> Inputs:
    graphs = GraphTensors.unpack(subgraphs, network.architecture.shape, dropout)
    return Inputs(GraphTensors(*map(network.on_device, graphs)))


def _checked_peers(network: Network, sample: Subgraphs) -> dict[str, StockModel]:
    if not has_stock_layers():
        log.warning(f"{NO_STOCK_LAYERS}. igmc is timed alone.")
        return {}
    inputs = _unpacked(network, sample)
    assert isinstance(inputs.graphs, GraphTensors)
    peers = {
        f"PyG {layer.__name__}": StockModel(copy.deepcopy(network), layer)
        for layer in stock_layers(len(inputs.graphs.edge_type))
    }
    with torch.no_grad():
        ours = network(Inputs(network.stage(sample, 1)))[MEAN][:, 0]
        for name, peer in peers.items():
            if not torch.allclose(peer(inputs), ours, atol=1e-3):
                raise IgmcError(f"igmc and {name} disagree on the model's outputs")
    return peers


def bench_train(workload: Workload, flags: Mapping[str, Any]) -> dict[str, Any]:
    """We stream from shards. The peers get batches ready in memory, their edges already dropped."""
    threads, bench = workload.running.thread_count, workload.bench
    with (
        _untrained(workload, {**flags, "epochs": 10**6}) as trainer,
        ExitStack() as stack,
    ):
        network, shards, settings = trainer.state.network, trainer.shards, trainer.settings
        epoch = Epoch(shards.row_groups("train"), (settings.seed,))
        batches = list(islice(stream_batches(shards, [epoch], settings.batch_size), PEER_BATCHES))
        peers = _checked_peers(network, batches[0].subgraphs)
        timed = partial(_timed, network, bench.seconds)

        steps = stack.enter_context(closing(trainer.run()))
        waits: list[float] = []

        def ours() -> int:
            before, start = trainer.seconds_waited, time.perf_counter()
            with torch_threads(threads, beside_kernel=network.uses_kernel):
                pairs = timed(partial(next, steps))()
            waits.append((trainer.seconds_waited - before) / (time.perf_counter() - start))
            return pairs

        contenders = {OURS: ours}
        for name, peer in peers.items():
            contenders[name] = timed(_peer_step(peer, network, batches, settings))
        torch.set_num_threads(threads)
        result = against_fastest_peer(race(contenders, bench.rounds), OURS)
        result |= {
            "batch_size": settings.batch_size,
            "threads": threads,
            "device": str(network.device),
        }
        result["waiting_for_data"] = sum(waits[1:]) / bench.rounds
        if network.uses_kernel:
            kernel = {
                str(count): timed(_kernel_step(network, batches, count)) for count in {1, threads}
            }
            rates = race(kernel, bench.rounds)
            result["kernel_speedup"] = rates[str(threads)]["median"] / rates["1"]["median"]
        return result


def _timed(network: Network, seconds: float, step: Callable[[], int]) -> Callable[[], int]:
    def work() -> int:
        count = lasting(seconds, step)()
        if network.device.type == "cuda":
            torch.cuda.synchronize()
        return count

    return work


def _peer_step(
    peer: StockModel, network: Network, batches: list[Batch], settings: TrainSettings
) -> Callable[[], int]:
    optimiser = torch.optim.Adam(peer.parameters(), settings.lr, fused=True)
    ready = cycle(
        [
            (
                _unpacked(network, batch.subgraphs, EdgeDropout(settings.edge_dropout, batch.rows)),
                peer.network.on_device(batch.ratings.astype("float32")),
            )
            for batch in batches
        ]
    )

    def step() -> int:
        inputs, targets = next(ready)
        loss = torch.nn.functional.mse_loss(peer(inputs), targets) + settings.arr * peer.penalty()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return len(targets)

    return step


def _kernel_step(network: Network, batches: list[Batch], threads: int) -> Callable[[], int]:
    """Message passing alone, forward and back."""
    ready = cycle(batches)

    def step() -> int:
        batch = next(ready)
        with torch_threads(threads, beside_kernel=network.uses_kernel):
            readout = network.readout(network.stage(batch.subgraphs, threads))
            readout.backward(readout.detach())
        return batch.size

    return step


def bench_predict(workload: Workload) -> dict[str, Any]:
    """We extract and score. The peers only run forward, on batches ready in memory."""
    threads, bench = workload.running.thread_count, workload.bench
    with _untrained(workload, {}) as trainer:
        model, network = replace(trainer.model, scale=workload.scale), trainer.state.network
    evidence = Evidence.build(workload.ratings, model.scale)
    scorer = Scorer(model, threads, str(network.device))
    users, items = workload.pairs(PREDICTED_PAIRS)
    size = trainer.settings.batch_size
    sample = Extractor(evidence.graph, model.subgraphs).extract(
        users[: PEER_BATCHES * size], items[: PEER_BATCHES * size], threads
    )
    batches = [sample.subgraphs.rows(at, at + size) for at in range(0, sample.subgraphs.size, size)]
    ready = [_unpacked(network, batch) for batch in batches]

    def forward(peer: StockModel, inputs: Iterator[Inputs]) -> int:
        with torch.no_grad():
            return len(peer(next(inputs)))

    steps: dict[str, Callable[[], int]] = {
        OURS: lambda: len(scorer.predict(evidence, users, items))
    }
    for name, peer in _checked_peers(network, batches[0]).items():
        steps[name] = partial(forward, peer, cycle(ready))
    torch.set_num_threads(threads)
    contenders = {name: _timed(network, bench.seconds, step) for name, step in steps.items()}
    return against_fastest_peer(race(contenders, bench.rounds), OURS) | {"threads": threads}
