"""Text that a spreadsheet would run gets a leading ' when written, and loses it when read."""

import pyarrow.compute as pc

from igmc.ratings.arrays import Column

_FORMULA = r"('*[-=+@\t\r])"  # with its own apostrophes, so that these come back too
_NEGATIVE_NUMBER = r"^'(-\d+(\.\d+)?)$"


def defuse_formulas(texts: Column) -> Column:
    texts = pc.replace_substring_regex(texts, f"^{_FORMULA}", r"'\1")
    return pc.replace_substring_regex(texts, _NEGATIVE_NUMBER, r"\1")


def restore_formulas(texts: Column) -> Column:
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'{_FORMULA}", r"\1", max_replacements=1)
