"""The `igmc` command, which imports only the family of the subcommand that is asked for."""

from importlib import import_module
from typing import Any

import click

FAMILIES = {
    "stages": ("extract", "train", "fit"),
    "serving": ("predict", "explain", "draw", "evaluate"),
    "judging": ("cross-validate",),
    "matrices": ("complete",),
    "server": ("serve", "export"),
    "lists": ("recommend", "similar", "audience"),
    "tools": ("inspect", "demo", "pretrain"),
    "bench": ("bench",),
    "experiments": ("download", "reproduce"),
}
_HOMES = {name: family for family, names in FAMILIES.items() for name in names}


def find_command(name: str) -> click.Command:
    family = import_module(f"igmc_pipeline.commands.{_HOMES[name]}")
    return getattr(family, name.replace("-", "_"))


class LazyGroup(click.Group):
    def __init__(self, **options: Any) -> None:
        # Stand-ins give click the names, to list them and to suggest one for a misspelling.
        super().__init__(commands=[click.Command(name) for name in _HOMES], **options)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return find_command(cmd_name) if cmd_name in _HOMES else None


@click.group(cls=LazyGroup)
@click.version_option(package_name="igmc")
def igmc() -> None:
    """Predict ratings and recommend, also for users and items that the model never trained on."""
