"""Command-line flags, made from the settings that the library declares."""

import logging
import os
import re
import sys
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from igmc.errors import IgmcError, check_utf8
from igmc.folders.overlap import check_file_output, check_folder_output
from igmc.locations import STANDARD_INPUT, split_at_archive, without_credentials
from igmc.runtime import log
from igmc.settings import Settings, flag
from igmc_pipeline.cli import INTERRUPTED

Function = TypeVar("Function", bound=Callable[..., Any])

# Every argument and flag that takes free text names an input, unless it is a setting, has the
# metavar ID, or is one of these. An output with the metavar FILE is a file, and any other a folder.
OUTPUTS = ("out", "plot", "report")
_STDIN_PATH = "/dev/stdin"
# How torch, threads and the loader of libraries say what others say with MemoryError.
_NO_MEMORY = re.compile(
    "out of memory|allocate memory|not enough memory|bad_alloc|can't start new thread|map segment"
)

json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class Command(click.Command):
    """Passes on only the settings that were typed, keeps outputs off inputs, and turns a user's
    mistake into one message."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            for argument in args:
                check_utf8(argument)
            return super().parse_args(ctx, args)
        except IgmcError as error:
            raise _failure(error) from None
        except click.UsageError as error:
            raise click.UsageError(without_credentials(error.format_message()), ctx) from None

    def invoke(self, ctx: click.Context) -> Any:
        for parameter in self.params:
            name = str(parameter.name)
            is_default = ctx.get_parameter_source(name) is ParameterSource.DEFAULT
            if isinstance(parameter, SettingOption) and is_default:
                del ctx.params[name]
        handler = logging.StreamHandler()
        log.addHandler(handler)
        log.setLevel(logging.INFO if is_leader() else logging.WARNING)
        try:
            if is_leader():
                self._check_outputs(ctx.params)
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (IgmcError, OSError) as error:
            raise _failure(error) from None
        except (MemoryError, RuntimeError, ImportError) as error:
            if not (isinstance(error, MemoryError) or _NO_MEMORY.search(str(error))):
                raise
            raise _failure(f"out of memory: {self._ways_to_use_less()}") from None
        except KeyboardInterrupt:
            resumes = " The same command carries on from here." * self._has("overwrite")
            click.echo(f"\nInterrupted.{resumes}", err=True)
            sys.exit(INTERRUPTED)
        finally:
            log.removeHandler(handler)
            log.setLevel(logging.NOTSET)

    def _has(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self.params)

    def _ways_to_use_less(self) -> str:
        names = filter(self._has, ("batch_size", "hops", "max_nodes_per_hop", "threads"))
        flags = " or ".join(map(flag, names))
        return f"lower {flags}, or make more available" if flags else "make more available"

    def _check_outputs(self, values: dict[str, Any]) -> None:
        places = [
            (parameter, place)
            for parameter in self.params
            if _names_a_place(parameter) and (value := values.get(str(parameter.name)))
            for place in (value if isinstance(value, tuple) else [value])
        ]
        inputs = [
            _STDIN_PATH if place == STANDARD_INPUT else place
            for parameter, place in places
            if parameter.name not in OUTPUTS
        ]
        if inputs.count(_STDIN_PATH) > 1:
            raise IgmcError("standard input can be read only once: give the other input as a file")
        inputs += [archive for archive, inner in map(split_at_archive, inputs) if inner]
        for parameter, place in places:
            if parameter.name in OUTPUTS:
                check = check_file_output if parameter.metavar == "FILE" else check_folder_output
                check(place, inputs)


def _names_a_place(parameter: click.Parameter) -> bool:
    is_text = parameter.type is click.STRING or isinstance(parameter.type, click.Path)
    return is_text and parameter.metavar != "ID" and not isinstance(parameter, SettingOption)


def _failure(cause: object) -> click.ClickException:
    return click.ClickException(without_credentials(str(cause)))


def is_leader() -> bool:
    """Under torchrun, only the first rank speaks."""
    return os.environ.get("RANK", "0") == "0"


class SettingOption(click.Option):
    pass


class OrNone(click.ParamType):
    name = "count"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return None if str(value).lower() == "none" else click.INT.convert(value, param, ctx)


def settings_flags(*groups: type[Settings], only: tuple[str, ...] = ()) -> Any:
    declared = {field.name: field for group in groups for field in fields(group)}

    def decorate(function: Function) -> Function:
        for name, field in reversed(declared.items()):
            if field.metadata and (name in only or not only):
                function = _option(field)(function)
        return function

    return decorate


def _option(field: Field[Any]) -> Callable[[Function], Function]:
    about, kinds = field.metadata, get_args(field.type) or (field.type,)
    text, kind = about["help"], kinds[0]
    if kind is bool:
        return click.option(flag(field.name), is_flag=True, help=text, cls=SettingOption)
    if field.default is not None and "[default" not in text:
        text += f" [default: {field.default}]"
    if about["choices"]:
        kind = click.Choice(about["choices"])
    elif str in kinds:
        kind = str
    elif (about["metavar"] or "").endswith("|none"):
        kind = OrNone()
    return click.option(
        flag(field.name), type=kind, metavar=about["metavar"], help=text, cls=SettingOption
    )
