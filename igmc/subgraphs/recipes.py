"""How each preset makes its subgraphs. igmc/model/recipes.py says how it learns from them."""

from dataclasses import dataclass

from igmc import _core
from igmc.subgraphs.inputs import GUIDE_INPUTS, InputNames


@dataclass(frozen=True, kw_only=True)
class SubgraphRecipe:
    selection: _core.Selection
    inputs: InputNames
    max_nodes_per_hop: int  # unless it is given
    enough_pairs: int  # for a fit to train on, unless that is given
    reach: int | None  # neighbours a side behind the inputs, whatever the cap
    standard_levels: bool  # a relation means the same on every scale
    shares_work_by_user: bool  # so a user's pairs are cheaper together
    # Shares of the training pairs that come again, with that target's history cut short.
    new_user_share: float
    new_item_share: float
    uses_context: bool  # times and features enter the inputs; else features join the readout
    learns_lists: bool  # else the pretrained ranker serves


SUBGRAPH_RECIPES = {
    "guided": SubgraphRecipe(
        selection=_core.Selection.GUIDE,
        inputs=GUIDE_INPUTS,
        max_nodes_per_hop=16,
        enough_pairs=200_000,
        reach=_core.GUIDE_REACH,
        standard_levels=True,
        shares_work_by_user=True,
        # One rating says less about a user than about an item, so that takes more practice.
        new_user_share=0.15,
        new_item_share=0.04,
        uses_context=True,
        learns_lists=True,
    ),
    "paper": SubgraphRecipe(
        selection=_core.Selection.RANDOM,
        inputs={},
        max_nodes_per_hop=200,
        enough_pairs=2_000_000,
        reach=None,
        standard_levels=False,
        shares_work_by_user=False,
        new_user_share=0,
        new_item_share=0,
        uses_context=False,
        learns_lists=False,
    ),
}
