"""The one exception for mistakes that a user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager


class IgmcError(ValueError):
    """Bad input, settings or files. The message names the cause and what settles it."""


@contextmanager
def missing_extra(extra: str) -> Iterator[None]:
    """Put around the import of a package that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise IgmcError(
            f'this needs {error.name}: in a clone of igmc, pip install ".[{extra}]"'
        ) from None
