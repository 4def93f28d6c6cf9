"""The names of the numbers that each node carries. csrc/guide/inputs.hpp declares them."""

from igmc import _core

# By role, in the order of the labels. Every later label is an outer node's too.
type InputNames = dict[str, list[str]]


def _guide_inputs() -> InputNames:
    shared = _core.SHARED_INPUTS.split(", ")
    roles = {role: shared + names.split(", ") for role, names in _core.ROLE_INPUTS.items()}
    return roles | {"outer": shared}


GUIDE_INPUTS = _guide_inputs()
# The targets' inputs that are 0 without a time, or without features.
TIME_INPUTS = "time_shift", "mood_instant", "mood_short", "mood_long", "burst", "drift"
FEATURE_INPUTS = (
    "expected_offset",
    "expected_by_doubt",
    "likeness_shift",
    "alike_slope",
    "alike_mean",
)
CONTEXT_INPUTS = TIME_INPUTS + FEATURE_INPUTS


def input_count(names: InputNames) -> int:
    """A role with fewer inputs than another ends in zeros."""
    return max(map(len, names.values()), default=0)


def version_1_inputs(preset: str) -> InputNames:
    """Such folders record no names. Inputs are only ever appended, so theirs are the first."""
    counts = {"user": 9, "item": 9, "rater": 9, "anchor": 9, "outer": 3}
    return {role: GUIDE_INPUTS[role][:n] for role, n in counts.items() if preset == "guided"}


def first_unknown(names: InputNames, known: InputNames) -> str | None:
    lacking = (
        f"{role} {name}"
        for role in names
        for name in names[role]
        if name not in known.get(role, ())
    )
    return next(lacking, None)
