"""Command-line flags, made from the settings that the library declares."""

import logging
import os
import sys
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from igmc.errors import IgmcError
from igmc.runtime import log
from igmc.settings import Settings, flag

Function = TypeVar("Function", bound=Callable[..., Any])

json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class Command(click.Command):
    """Passes on only the settings that were typed, and turns a user's mistake into one message."""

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
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (IgmcError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(
                "out of memory: lower --hops, --max-nodes-per-hop or --batch-size"
            ) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted. The same command carries on from here.", err=True)
            sys.exit(130)
        finally:
            log.removeHandler(handler)
            log.setLevel(logging.NOTSET)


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
