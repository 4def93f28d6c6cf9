"""`igmc-bench extract`."""

import json
import os
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from igmc.errors import IgmcError
from igmc.nn.tensors import GraphTensors
from igmc.ratings.stored import encode_ratings
from igmc.serving.plot import new_figure, save_figure
from igmc.settings import flag
from igmc.subgraphs.extractor import Extractor, Ids
from igmc.subgraphs.graph import build_graph
from igmc.subgraphs.inputs import input_count
from igmc.subgraphs.packed import Shape
from igmc_pipeline.bench.extract_peers import Peer, peers_for
from igmc_pipeline.bench.process import IGMC, run_measured
from igmc_pipeline.bench.timing import Work, against_fastest_peer, lasting, race
from igmc_pipeline.bench.workload import Workload

PAIRS = 20_000
COMPARED = 25
CAPS = 12, 25, 50, 100, 200, 400
ONE_THREAD = "igmc, 1 thread"


def bench_extract(workload: Workload, whole_process: bool) -> dict[str, Any]:
    settings, scale, bench = workload.subgraphs, workload.scale, workload.bench
    extractor = Extractor(build_graph(workload.ratings, scale).open(), settings)
    users, items = workload.pairs(PAIRS)
    peers = peers_for(workload.ratings, scale, settings)
    shape = Shape(settings.labels, len(scale.levels), input_count(settings.recipe.inputs))
    for user, item in zip(users[:COMPARED], items[:COMPARED], strict=True):
        _compare(extractor, shape, peers, user, item)

    most = workload.running.thread_count
    counts = sorted({min(most, 2**power) for power in range(most.bit_length() + 1)})
    names = {count: f"igmc, {count} threads" if count > 1 else ONE_THREAD for count in counts}
    ours = partial(_ours, users=users, items=items, seconds=bench.seconds)
    contenders = {names[count]: ours(extractor, count) for count in counts}
    contenders |= {peer.name: _theirs(peer, users, items, bench.seconds) for peer in peers}
    torch.set_num_threads(1)
    result = against_fastest_peer(race(contenders, bench.rounds), ONE_THREAD)

    rates, edges = result["rates"], _mean_edges(extractor, users, items)
    alone = rates[ONE_THREAD]["median"]
    result |= {"mean_edges": edges, "edges_per_second": edges * alone}
    result["speedup_by_threads"] = {
        count: rates[names[count]]["median"] / alone for count in counts
    }
    capped = {
        cap: Extractor(extractor.graph, replace(settings, max_nodes_per_hop=cap)) for cap in CAPS
    }
    quick = {str(cap): ours(each, 1, seconds=bench.seconds / 5) for cap, each in capped.items()}
    result["by_cap"] = [
        {"cap": int(cap), "mean_edges": _mean_edges(capped[int(cap)], users, items), **rate}
        for cap, rate in race(quick, 3).items()
    ]
    if whole_process:
        result["process"] = _time_command(workload)
        peer_rate = rates[result["fastest_peer"]]["median"]
        result["process"]["ratio"] = result["process"]["rate"] / peer_rate
    return result


def _compare(extractor: Extractor, shape: Shape, peers: list[Peer], user: int, item: int) -> None:
    """Given our nodes, each peer must find our edges; left to itself, as many first neighbours."""
    users, items = extractor.nodes(user, item)
    subgraph = extractor.extract(users[:1], items[:1]).subgraphs
    graph = GraphTensors.unpack(subgraph, shape)
    (senders, receivers), relations = graph.edge_index.numpy(), graph.edge_type.numpy()
    is_user = graph.labels.numpy() % 2 == 0
    places, forward = np.where(is_user, is_user.cumsum(), (~is_user).cumsum()) - 1, is_user[senders]
    block = np.zeros((len(users), len(items)), np.int8)
    block[places[senders[forward]], places[receivers[forward]]] = relations[forward] + 1
    is_determined = extractor.settings.hops == 1 and extractor.settings.max_edges is None
    for peer in peers:
        same_edges = np.array_equal(peer.as_block(peer.induce(users, items), block.shape), block)
        same_size = tuple(map(len, peer.choose(user, item))) == block.shape or not is_determined
        if not (same_edges and same_size):
            raise IgmcError(f"igmc and {peer.name} disagree on the pair ({user}, {item})")


def _ours(extractor: Extractor, threads: int, users: Ids, items: Ids, seconds: float) -> Work:
    """In the pairs' own order, as the peers go, and in chunks about the size of a shard."""
    size = len(extractor.extract(users[:16], items[:16]).subgraphs.data) / 16
    chunk = max(16, min(8192, int(8e6 * threads / size)))
    chunks = cycle([slice(start, start + chunk) for start in range(0, len(users), chunk)])

    def step() -> int:
        rows = next(chunks)
        return extractor.extract(users[rows], items[rows], threads).subgraphs.size

    return lasting(seconds, step)


def _theirs(peer: Peer, users: Ids, items: Ids, seconds: float) -> Work:
    pairs = cycle(list(zip(users.tolist(), items.tolist(), strict=True)))

    def step() -> int:
        peer.extract(*next(pairs))
        return 1

    return lasting(seconds, step)


def _mean_edges(extractor: Extractor, users: Ids, items: Ids) -> float:
    chunks = extractor.stream(users[:2000], items[:2000])
    return float(np.concatenate([chunk.num_edges for _, chunk in chunks]).mean())


def _time_command(workload: Workload) -> dict[str, Any]:
    """The whole `igmc-extract` process, from start-up to the manifest, on every rating."""
    with TemporaryDirectory(prefix="igmc-") as scratch:
        source = Path(scratch, "ratings.parquet")
        source.write_bytes(encode_ratings(workload.ratings))
        options = vars(workload.subgraphs) | {"threads": workload.running.thread_count}
        options |= {"unrated": None, "test_fraction": 0, "out": os.path.join(scratch, "shards")}
        flags = [
            f"{flag(name)}={'none' if value is None else value}" for name, value in options.items()
        ]
        output, costs = run_measured(*IGMC, "extract", source, "--json", *flags)
    splits = json.loads(output)["splits"]
    edges, size = (sum(split[key] for split in splits.values()) for key in ("edges", "bytes"))
    return costs | {
        "rate": splits["train"]["rows"] / costs["seconds"],
        "bytes_per_edge": size / max(1, edges),
    }


def plot_scaling(result: dict[str, Any], path: str) -> None:
    figure = new_figure(9, 3.5)
    by_threads, by_size = figure.subplots(1, 2)
    threads, speedups = zip(*result["speedup_by_threads"].items(), strict=True)
    by_threads.plot(threads, speedups, "o-", label="igmc")
    by_threads.plot(threads, threads, ":", color="0.5", label="ideal")
    by_threads.set(xlabel="threads", ylabel="speed-up", xticks=threads)
    by_threads.legend()
    edges, rates = ([row[key] for row in result["by_cap"]] for key in ("mean_edges", "median"))
    by_size.loglog(edges, rates, "o-")
    by_size.set(xlabel="mean edges in a subgraph (K)", ylabel="subgraphs per second, one thread")
    save_figure(figure, path)
