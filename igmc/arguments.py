"""Public calls name each setting that they take. Its default and its help stay with the setting."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import fields
from difflib import get_close_matches
from functools import wraps
from typing import Any

from igmc.errors import IgmcError
from igmc.settings import Settings

# A path or URI, or any of the many kinds of table that igmc reads.
type Source = Any


class UnknownKeywordError(IgmcError, TypeError):
    pass


def public[**P, R](*groups: type[Settings]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Adds the settings' help to a docstring, which must end with its `Args`."""
    declared = {field.name: field.metadata for group in groups for field in fields(group)}

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        known = frozenset(names)

        @wraps(function)
        def call(*arguments: P.args, **keywords: P.kwargs) -> R:
            for name in keywords.keys() - known:
                choices = get_close_matches(name, names) or sorted(known - {"self"})
                raise UnknownKeywordError(
                    f"unknown option {name!r} of {function.__name__}; "
                    f"choose from {', '.join(choices)}"
                )
            return function(*arguments, **keywords)

        lines = [inspect.cleandoc(function.__doc__ or "")]
        for name in filter(declared.get, names):
            text, choices = declared[name]["help"], declared[name]["choices"]
            text = text.removesuffix(" [default: by preset]")  # the signature says so
            text += f" One of {', '.join(map(repr, choices))}." if choices else ""
            lines += textwrap.wrap(
                f"{name}: {text}",
                100,
                initial_indent=" " * 4,
                subsequent_indent=" " * 8,
                break_on_hyphens=False,
            )
        call.__doc__ = "\n".join(lines)
        return call

    return decorate
