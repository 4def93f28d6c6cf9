from enum import Enum
from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Arrays = tuple[Array, ...]
type DenseRows = tuple[Array, Array, Array, bool]  # users, columns, cells, and if these are halves
type Shape = tuple[int, int, int]  # labels, relations, inputs per node

BASES: int
DENSE_WINDOW: int
GUIDE_REACH: int
MAX_HOPS: int
MAX_KERNEL_LABELS: int
NO_RATING: int
ROLE_INPUTS: dict[str, str]  # names, separated by commas
SCORE_UNIT: int
SHARED_INPUTS: str
WIDTH: int

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...
def hash_ids(text: Array, offsets: Array) -> Array: ...
def build_rows(keys: Arrays, edges: Arrays, threads: int) -> tuple[Arrays, Arrays]: ...
def fill_dense_rows(sides: tuple[Arrays, Arrays], dense: DenseRows) -> None: ...

class Graph:
    def __init__(
        self,
        keys: Arrays,
        sides: tuple[Arrays, Arrays],
        dense: DenseRows,
        shared_items: int | None,
        newcomers: Arrays,
    ) -> None: ...
    def edited(self, new_keys: Arrays, edits: Arrays) -> Graph: ...
    def neighbours(self, side: int, nodes: Array, limit: int) -> tuple[Array, Array]: ...
    def row_details(self, users: Array) -> tuple[Array, Array]: ...
    def pair_details(self, users: Array, items: Array) -> tuple[Array, Array]: ...
    def degrees(self, side: int, nodes: Array) -> Array: ...
    def are_newcomers(self, side: int, nodes: Array) -> Array: ...

class Selection(Enum):
    RANDOM = 0
    GUIDE = 1

class Traits:
    def __init__(self, keys: Array, rows: Array, width: int) -> None: ...

class ExtractOptions:
    def __init__(
        self,
        hops: int,
        sample_ratio: float,
        max_nodes_per_hop: int | None,
        max_edges: int | None,
        selection: Selection,
        seed: int,
        thinned_side: int | None,
        time_spread: float | None,
        user_traits: Traits | None,
        item_traits: Traits | None,
    ) -> None: ...

def extract(
    graph: Graph, options: ExtractOptions, users: Array, items: Array, times: Array, threads: int
) -> tuple[Array, Array, Array]: ...
def subgraph_nodes(
    graph: Graph, options: ExtractOptions, user: int, item: int
) -> list[list[int]]: ...
def unpack(bytes: Array, offsets: Array, shape: Shape, dropout: float, seeds: Array) -> Arrays: ...

class Pass:
    def __init__(
        self, shape: Shape, layers: int, normalise: bool, parameters: Arrays, threads: int
    ) -> None: ...
    def forward(
        self, bytes: Array, offsets: Array, dropout: float, seeds: Array, remember: bool
    ) -> Array: ...
    def backward(self, d_readout: Array, into: Arrays, arr: float) -> float: ...

def head_forward(
    weights: Arrays, x: Array, mask: Array | None, remember: bool, threads: int
) -> tuple[Array, Array]: ...
def head_backward(
    weights: Arrays,
    x: Array,
    mask: Array | None,
    hidden: Array,
    d_outputs: Array,
    to_inputs: bool,
    threads: int,
    into: Arrays | None = None,
) -> tuple[Array, Arrays]: ...
def dropout_mask(seeds: Array, width: int, rate: float) -> Array: ...

KEPT_ITEMS: int
LIST_INPUTS: tuple[str, ...]
REASONS: int
SCORE_STEPS: int
SHORTLIST: int

class Lists:
    def __init__(
        self,
        graph: Graph,
        liking: Array,
        interest: Array,
        time_spread: float | None,
        kept_items: int,
    ) -> None: ...
    def candidates(
        self,
        graph: Graph,
        histories: Arrays,
        count: int,
        novelty: float,
        excluded: Array,
        further: Array,
        threads: int,
    ) -> Arrays: ...
    def likeness(self, graph: Graph, item: int) -> Array: ...
