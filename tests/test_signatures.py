"""The public calls against the settings that they spell out, and against docs/python.md."""

import inspect
from dataclasses import fields
from pathlib import Path

import pytest
from igmc_pipeline.reference import described, public_calls, reference

import igmc
from igmc.cross_validation import CROSS_GROUPS
from igmc.extraction import EXTRACT_GROUPS
from igmc.reading.settings import TABLE_FLAGS, ReadSettings
from igmc.runtime import DeviceSettings
from igmc.settings import BY_PRESET
from igmc.training.settings import TRAIN_GROUPS

CALLS = public_calls()
READERS = (
    "recommend",
    "plot_extremes",
    "evaluate",
    "with_ratings",
    "without",
    "transfer",
    "with_titles",
)
GROUPS = {
    "igmc.fit": (*EXTRACT_GROUPS, *TRAIN_GROUPS),
    "igmc.extract": EXTRACT_GROUPS,
    "igmc.cross_validate": CROSS_GROUPS,
    "igmc.train": TRAIN_GROUPS,
    "igmc.load": (ReadSettings, DeviceSettings),
    "igmc.pretrained": (ReadSettings, DeviceSettings),
} | {f"Model.{name}": (ReadSettings,) for name in READERS}


@pytest.mark.parametrize("name", CALLS)
def test_every_argument_is_named_typed_and_described(name):
    parameters = dict(inspect.signature(CALLS[name]).parameters)
    parameters.pop("self", None)
    assert described(CALLS[name])[1].keys() == parameters.keys()
    for parameter in parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
    with pytest.raises(igmc.IgmcError, match="unknown option 'topk'"):
        CALLS[name](topk=3)


@pytest.mark.parametrize("name", GROUPS)
def test_a_call_takes_each_setting_with_its_default(name):
    parameters = inspect.signature(CALLS[name]).parameters
    for field in (field for group in GROUPS[name] for field in fields(group)):
        expected = BY_PRESET if "by preset" in field.metadata["help"] else field.default
        if field.name == "max_train_pairs" and name != "igmc.extract":
            expected = BY_PRESET
        assert parameters[field.name].default == expected, field.name


@pytest.mark.parametrize("name", ["igmc.train", "Model.with_features"])
def test_a_call_that_reads_only_tables_takes_their_flags(name):
    assert inspect.signature(CALLS[name]).parameters.keys() >= set(TABLE_FLAGS)


def test_none_is_not_the_presets_value(ratings_file, tmp_path):
    given = {"by preset": {}, "none": {"max_nodes_per_hop": None}}
    caps = [
        igmc.extract(ratings_file, tmp_path / name, max_train_pairs=9, **options)["settings"]
        for name, options in given.items()
    ]
    assert [settings["max_nodes_per_hop"] for settings in caps] == [16, None]


def test_the_reference_is_current():
    page = Path(__file__).parents[1] / "docs" / "python.md"
    assert page.read_text() == reference(), "python -m igmc_pipeline.reference > docs/python.md"
