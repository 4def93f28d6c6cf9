"""What bounds a subgraph, and how its nodes are chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from igmc import _core
from igmc.settings import Choice, Settings, setting
from igmc.subgraphs.recipes import SUBGRAPH_RECIPES, SubgraphRecipe

MAX_COUNT = 2**31 - 1
DRAW_STRIDE = 0x1E3779B97F4A7C15  # so that runs with neighbouring seeds share no draw


class Context(NamedTuple):
    """What the guide may use besides the ratings."""

    time_spread: float | None = None
    user_traits: _core.Traits | None = None
    item_traits: _core.Traits | None = None


NO_CONTEXT = Context()


@dataclass(frozen=True)
class SubgraphSettings(Settings):
    preset: str = setting("guided", "The recipe for both stages.", choices=tuple(SUBGRAPH_RECIPES))
    hops: int = setting(1, "Steps from the pair.", within=(1, _core.MAX_HOPS))
    max_nodes_per_hop: int | None = setting(
        None,
        "Users, and items, kept at each hop. [default: by preset]",
        within=(1, MAX_COUNT),
        metavar="N|none",
    )
    sample_ratio: float = setting(1.0, "Share of each hop's nodes kept.", within=(0, 1))
    max_edges: int | None = setting(
        None, "Hard bound on a subgraph's edges.", within=(0, MAX_COUNT), metavar="K|none"
    )
    draws: int = setting(
        1,
        "Random samples of each pair's nodes. Epochs take them in turn; predictions average them.",
        within=(1, 100),
    )
    seed: int = setting(0, "Seed of every random choice.", within=(0, 2**63 - 1))

    @classmethod
    def by_preset(cls, arguments: Mapping[str, Any]) -> Self:
        """The preset's values for whatever is not given."""
        choice = Choice.pick(cls, arguments)
        return choice.completed({"max_nodes_per_hop": choice.settings.recipe.max_nodes_per_hop})

    @property
    def recipe(self) -> SubgraphRecipe:
        return SUBGRAPH_RECIPES[self.preset]

    @property
    def labels(self) -> int:
        return 2 * self.hops + 2

    def each_draw(self) -> list[Self]:
        seeds = ((self.seed + draw * DRAW_STRIDE) % 2**63 for draw in range(self.draws))
        return [replace(self, draws=1, seed=seed) for seed in seeds]

    def native(self, thinned_side: int | None, context: Context) -> _core.ExtractOptions:
        bounds = self.hops, self.sample_ratio, self.max_nodes_per_hop, self.max_edges
        return _core.ExtractOptions(
            *bounds, self.recipe.selection, self.seed, thinned_side, *context
        )
