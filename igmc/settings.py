"""Settings are declared once, as dataclass fields, for the commands, Python and manifests."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from numbers import Integral, Real
from typing import Any, Self, get_args

from igmc.errors import IgmcError


class ByPreset(Enum):
    """The default of a setting that the preset decides. `None` means none, as in "no cap"."""

    BY_PRESET = "by preset"

    def __repr__(self) -> str:
        return self.name


BY_PRESET = ByPreset.BY_PRESET


def setting(
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    within: tuple[float, float] = (-math.inf, math.inf),
    metavar: str | None = None,
) -> Any:
    """A field that also describes its flag. `within` includes both ends."""
    metadata = {"help": help, "choices": choices, "within": within, "metavar": metavar}
    return field(default=default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Settings:
    """Checks each field against its declaration, and makes NumPy numbers plain for JSON."""

    @classmethod
    def pick(cls, arguments: Mapping[str, Any]) -> Self:
        """From those of a call's arguments that are this group's. One may serve several groups."""
        return cls(**_given(cls, arguments))

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            kinds = get_args(declared.type) or (declared.type,)
            if not declared.metadata or (value is None and type(None) in kinds):
                continue
            name, choices = flag(declared.name), declared.metadata["choices"]
            if choices and value not in choices:
                raise IgmcError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
            if kinds[0] in (int, float) and str not in kinds:
                low, high = declared.metadata["within"]
                whole = kinds[0] is int
                if not isinstance(value, Integral if whole else Real):
                    wanted = "a whole number" if whole else "a number"
                    raise IgmcError(f"{name} must be {wanted}, not {value!r}")
                number = kinds[0](value)
                if not low <= number <= high:
                    wanted = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                    raise IgmcError(f"{name} must be {wanted}, not {value}")
                object.__setattr__(self, declared.name, number)


@dataclass(frozen=True)
class Choice[S: Settings]:
    """Checked settings, of which some are still to come from a preset."""

    settings: S
    given: frozenset[str]

    @classmethod
    def pick(cls, group: type[S], arguments: Mapping[str, Any]) -> Self:
        return cls(group.pick(arguments), frozenset(_given(group, arguments)))

    def completed(self, preset: Mapping[str, Any]) -> S:
        return replace(self.settings, **{name: preset[name] for name in preset.keys() - self.given})


def _given(group: type[Settings], arguments: Mapping[str, Any]) -> dict[str, Any]:
    values = ((field.name, arguments.get(field.name, BY_PRESET)) for field in fields(group))
    return {name: value for name, value in values if value is not BY_PRESET}


def without_defaults(values: Mapping[str, Any], *groups: type[Settings]) -> dict[str, Any]:
    defaults = {field.name: field.default for group in groups for field in fields(group)}
    return {name: value for name, value in values.items() if value != defaults.get(name, BY_PRESET)}
