"""The model that training starts from."""

from dataclasses import asdict, replace

from igmc.folders.reader import FolderReader
from igmc.model.architecture import Architecture
from igmc.model.encoding import Encoding
from igmc.model.ensemble import Ensemble, head_prefix
from igmc.model.head_weights import HeadWeights
from igmc.model.heads import MEAN
from igmc.model.recipes import RECIPES
from igmc.model.stored import PRETRAINED, read_ensemble
from igmc.model.traits import NO_ENCODINGS, BothEncodings
from igmc.nn.network import Network
from igmc.shards.folder import ShardFolder
from igmc.subgraphs.inputs import CONTEXT_INPUTS
from igmc.training.settings import TrainSettings


def untrained_model(
    shards: ShardFolder,
    settings: TrainSettings,
    encodings: BothEncodings = NO_ENCODINGS,
) -> Ensemble:
    """It takes the inputs that the shards hold, which in old ones are fewer than the guide's."""
    recipe = RECIPES[shards.settings.preset]
    width = sum(side.width for side in encodings if isinstance(side, Encoding))
    model = Architecture(*shards.shape, settings.layers, recipe.normalise, settings.pooling, width)
    heads = recipe.heads(shards.scale)
    network = Network(model, heads)
    network.randomise(settings.seed, as_published=recipe.published_start)
    weights, start = network.snapshot(), "random"
    for side, role in enumerate(("user", "item")):
        # These stay 0 in data without times or features, which must leave them without effect.
        for at, name in enumerate(shards.inputs.get(role, ())):
            if name in CONTEXT_INPUTS:
                weights["input_maps"][side, at] = 0
                for head in (HeadWeights.among(weights, head_prefix(of)) for of in heads):
                    place = model.pooled_width + side * model.inputs + at
                    head.hidden_weight[place] = head.shortcut[:, place] = 0
    if recipe.first_estimate:
        place = model.pooled_width + shards.inputs["user"].index(recipe.first_estimate)
        weights[head_prefix(MEAN) + "shortcut"][0, place] = 1
    if settings.start == "pretrained":
        pretrained = read_ensemble(FolderReader(PRETRAINED, "model"))
        if replace(pretrained.architecture, inputs=model.inputs) == model:
            [learned] = pretrained.with_inputs(shards.inputs).snapshots
            # Its further outputs stand in for what training is about to learn.
            weights = {name: learned.get(name, new)[: len(new)] for name, new in weights.items()}
            start = "pretrained"
    training = asdict(settings) | {"start": start}
    return Ensemble(
        model, [weights], heads, shards.inputs, shards.settings, shards.scale, training, encodings
    )
