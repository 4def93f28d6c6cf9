"""The one exception for mistakes that a user can put right."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ONLY_ON_3_14 = ("h5py", "implicit", "ray")  # as the markers in pyproject.toml say


class IgmcError(ValueError):
    """Bad input, settings or files. The message names the cause and what settles it."""


@contextmanager
def missing_extra(extra: str) -> Iterator[None]:
    """Put around the import of a package that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'in a clone of igmc, pip install ".[{extra}]"'
        if error.name in _ONLY_ON_3_14 and sys.version_info[:2] != (3, 14):
            remedy += f" with Python 3.14, the newest that {error.name} is built for"
        raise IgmcError(f"this needs {error.name}: {remedy}") from None


def check_utf8(text: str) -> None:
    """Python keeps the stray bytes of an argument or a path as surrogates, which Arrow cannot."""
    try:
        text.encode()
    except UnicodeEncodeError:
        spelled = text.encode(errors="backslashreplace").decode().replace(r"\udc", r"\x")
        raise IgmcError(
            f"{spelled} holds bytes that are not UTF-8: set the terminal to UTF-8, "
            "or rename the file or folder"
        ) from None
