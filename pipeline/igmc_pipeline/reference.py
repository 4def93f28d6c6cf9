"""The docstrings as a page: `python -m igmc_pipeline.reference > docs/python.md`."""

import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Callable, Iterator
from typing import Any

import igmc

INTRODUCTION = """\
# Python reference

This page is made from the docstrings, which `help()` also shows. A `Source` is a path or URI, or a
table of any kind that [Input](input.md) lists. A `Location` is a path or URI. An id is text or a
number. `BY_PRESET` leaves a value to the [preset](guided.md), whereas `None` means none. Mistakes
raise `igmc.IgmcError`.
"""


def public_calls() -> dict[str, Callable[..., Any]]:
    functions = (
        igmc.fit,
        igmc.extract,
        igmc.train,
        igmc.load,
        igmc.pretrained,
        igmc.complete,
        igmc.cross_validate,
    )
    methods = (
        method
        for base in igmc.Model.__mro__
        for name, method in vars(base).items()
        if inspect.isfunction(method) and not name.startswith("_")
    )
    calls = {f"igmc.{function.__name__}": function for function in functions}
    return calls | {f"Model.{method.__name__}": method for method in methods}


def described(call: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """The docstring's text, and that of each argument."""
    text, _, arguments = (inspect.getdoc(call) or "").partition("\nArgs:\n")
    entries = re.findall(r"^    (\w+): (.*(?:\n        .*)*)", arguments, re.MULTILINE)
    return text.strip(), {name: " ".join(about.split()) for name, about in entries}


def _sections() -> Iterator[str]:
    first_seen: dict[str, str] = {}  # the call under which each row stands
    for title, call in public_calls().items():
        if title == "Model.predict":
            yield f"## igmc.Model\n\n{inspect.getdoc(igmc.Model)}\n"
        text, about = described(call)
        signature = inspect.signature(call, annotation_format=Format.STRING)
        rows, elsewhere = [], dict[str, list[str]]()
        for name, parameter in signature.parameters.items():
            if name == "self":
                continue
            default = "" if parameter.default is parameter.empty else f"`{parameter.default!r}`"
            cells = f"`{name}`", f"`{parameter.annotation}`", default, about[name]
            row = " | ".join(cell.replace("|", "\\|") for cell in cells)
            if parameter.kind is parameter.KEYWORD_ONLY and row in first_seen:
                elsewhere.setdefault(first_seen[row], []).append(f"`{name}`")
            else:
                first_seen[row] = title
                rows.append(f"| {row} |\n")
        leading = [
            name if parameter.default is parameter.empty else f"{name}={parameter.default!r}"
            for name, parameter in signature.parameters.items()
            if parameter.kind is not parameter.KEYWORD_ONLY and name != "self"
        ]
        leading += ["*, ..."] * (len(leading) < len(about))
        usage = f"{call.__name__}({', '.join(leading)}) -> {signature.return_annotation}"
        yield f"## {title}\n\n`{usage}`\n\n{text}\n"
        yield "| Argument | Type | Default | Meaning |\n|---|---|---|---|\n" + "".join(rows)
        for other, names in elsewhere.items():
            yield textwrap.fill(f"As in `{other}`: {', '.join(names)}.", 100) + "\n"
    arguments = [*inspect.signature(igmc.ShardDataset.__init__).parameters.values()][1:]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in arguments])
    yield f"## igmc.ShardDataset\n\n`ShardDataset{bare}`\n"
    yield f"{inspect.getdoc(igmc.ShardDataset)}\n"


def reference() -> str:
    return "\n".join([INTRODUCTION, *_sections()])


if __name__ == "__main__":
    print(reference(), end="")
