"""What a user can say about a ratings file when it does not speak for itself."""

import codecs
import math
from dataclasses import dataclass, replace
from typing import Self

from igmc.errors import IgmcError
from igmc.settings import Settings, flag, setting

LAYOUTS = ("long", "users-by-items", "items-by-users")
SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "space": " "}
DECIMALS = {"point": ".", "comma": ","}
# Those that also serve titles and features.
TABLE_FLAGS = "skip_bad_rows", "encoding", "separator", "decimal"


@dataclass(frozen=True)
class ReadSettings(Settings):
    columns: str | None = setting(
        None,
        "Which columns to read, by name or position from 1.",
        metavar="USER,ITEM[,RATING][,TIME]",
    )
    feedback: str = setting(
        "auto",
        "Ratings, or events such as clicks, plays and purchases.",
        choices=("auto", "ratings", "events"),
    )
    layout: str | None = setting(
        None, "One rating per row (long), or a wide sheet of rows by columns.", choices=LAYOUTS
    )
    no_labels: bool = setting(
        False, "A wide sheet whose first row and column are values too. Ids count from 0."
    )
    skip_columns: str | None = setting(
        None,
        "Columns of a wide sheet to leave out, by name or position from 1.",
        metavar="COLUMN[,...]",
    )
    unrated: float | str | None = setting(
        None, 'A value that means "not rated", or none if all are ratings.', metavar="VALUE|none"
    )
    duplicates: str = setting(
        "last",
        "For a pair rated more than once. last is the latest time, else the last in the file.",
        choices=("last", "mean", "error"),
    )
    skip_bad_rows: bool = setting(False, "Leave out rows that cannot be read, and count them.")
    encoding: str | None = setting(
        None, "Text encoding, unless it is UTF-8, UTF-16 or Windows-1252.", metavar="NAME"
    )
    separator: str | None = setting(
        None, "What is between cells, where text can be read two ways.", choices=tuple(SEPARATORS)
    )
    decimal: str | None = setting(
        None,
        "The decimal mark, where 1,250 can be read two ways.",
        choices=tuple(DECIMALS),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        # One spelling for each meaning, so that equal settings compare equal in a manifest.
        for name in ("columns", "skip_columns"):
            if isinstance(listed := getattr(self, name), list | tuple):
                object.__setattr__(self, name, ",".join(map(str, listed)))
            elif not isinstance(listed, str | None):
                raise IgmcError(f"{flag(name)} must list names or positions, not {listed!r}")
        if self.no_labels and self.layout == "long":
            raise IgmcError("--no-labels is for a wide sheet, and --layout long says it is none")
        if self.unrated is not None:
            object.__setattr__(self, "unrated", _number_or_word(str(self.unrated).strip()))
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise IgmcError(f"--encoding {self.encoding} is not a known encoding") from None

    @property
    def is_wide(self) -> bool:
        return self.no_labels or self.layout not in (None, "long")

    @property
    def sides(self) -> str:
        """Which way round a wide sheet or a matrix is."""
        return "items-by-users" if self.layout == "items-by-users" else "users-by-items"

    def as_matrix(self) -> Self:
        return replace(self, layout=self.sides, no_labels=True)

    def as_table(self) -> Self:
        """Without the flags that describe the ratings' columns, for the files beside them."""
        return replace(self, columns=None, layout="long", no_labels=False, skip_columns=None)

    def with_labels(self) -> Self:
        """For pairs and histories, which have ids even where the ratings have none."""
        return replace(self.as_table(), columns=self.columns) if self.no_labels else self

    @property
    def column_list(self) -> list[str]:
        return [name.strip() for name in self.columns.split(",")] if self.columns else []


def _number_or_word(text: str) -> float | str:
    try:
        number = float(text.replace("−", "-").replace(",", "."))
    except ValueError:
        return text.lower()
    return number if math.isfinite(number) else text.lower()


DEFAULTS = ReadSettings()
