"""Finds items by title and year, so that "The Matrix" of 1999 is "Matrix, The (1999)"."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_ARTICLES = "the|an?|l'|l[aeo]|l[aeo]s|el|il|gli|i|une?|un[ao]|d[ae]s|de[rnt]?|die|eine?|het|os?|as"
_LATE_ARTICLE = re.compile(rf"(.+?), ({_ARTICLES})(?=$|:| - | \()")
_FIRST_ARTICLE = re.compile(r"^(the|an?) ")
_YEAR = re.compile(r" ?[(\[]((?:1[5-9]|20)\d\d)(?:[-–] ?(?:\d{4})?)?[)\]]$")
_ASIDE = re.compile(r"(?<=.) \(([^()]*)\)$")
_SERIES = re.compile(r" \([^()]*#[\d.–-]+\)$")  # as Goodreads adds
_ALIAS = re.compile(r"^a\.?k\.?a\.? ")
_SUBTITLE = re.compile(r": | [-–—] ")
_ACCENTS_AND_MARKS = re.compile(r"[\u0300-\u036f\u2000-\u206f·¡¿\s!\"$-*,-/:-@\[-`{-~]")
_NUMERALS = "ii iii iv v vi vii viii ix x", "two three four five six seven eight nine ten"
_DIGITS = {word: str(n) for words in _NUMERALS for n, word in enumerate(words.split(), 2)}
_LONGEST = 500  # characters that count


class Entry(NamedTuple):
    item: str
    title: str
    year: int | None


class Found(NamedTuple):
    entries: list[Entry]  # more than one if they cannot be told apart
    is_close: bool  # and not exact, so that someone should look


class TitleIndex:
    def __init__(self, titles: Iterable[tuple[str, str]]) -> None:
        """From each item and its title."""
        self._named: dict[str, list[Entry]] = defaultdict(list)
        self._loosely: dict[str, list[Entry]] = defaultdict(list)
        self._by_part: dict[str, list[Entry]] = defaultdict(list)
        for item, title in titles:
            name, year = _dated(title)
            entry, names = Entry(item, title, year), _names(name)
            for key in set(map(_key, names)):
                self._named[key].append(entry)
            for key in set(map(_loose_key, names)):
                self._loosely[key].append(entry)
            for key in {_loose_key(part) for name in names for part in _parts(name)}:
                self._by_part[key].append(entry)

    def find(self, title: str, year: int | None = None) -> Found:
        name, own_year = _dated(title)
        for entries, is_close in self._attempts(name, own_year if year is None else year):
            if entries:
                return Found(list(dict.fromkeys(entries)), is_close)
        return Found([], False)

    def _attempts(self, name: str, year: int | None) -> Iterator[tuple[list[Entry], bool]]:
        """From the surest. Catalogues often date a film one year apart."""

        def of_year(entries: Iterable[Entry], slack: int = 0) -> list[Entry]:
            return [e for e in entries if year and e.year and abs(e.year - year) <= slack]

        def undated(entries: Iterable[Entry]) -> list[Entry]:
            return [entry for entry in entries if None in (year, entry.year)]

        spellings = [_in_order(name), _in_order(_SERIES.sub("", name))]
        named = [self._named.get(_key(spelling), []) for spelling in spellings]
        for choose in (of_year, undated):
            yield from ((choose(entries), False) for entries in named)
        names = _names(name)
        loose = [entry for other in names[:2] for entry in self._loosely.get(_loose_key(other), [])]
        yield of_year(loose), True
        alike = [entry for other in names[:2] for entry in self._named.get(_key(other), [])]
        yield of_year(alike, slack=1), True
        yield undated(loose), True
        # A subtitle on one side only. Too many titles share a part for this to do without a year.
        longer = self._by_part.get(_loose_key(names[0]), [])
        parts = [part for other in names[:2] for part in _parts(other)]
        shorter = [entry for part in parts for entry in self._loosely.get(_loose_key(part), [])]
        yield of_year([*longer, *shorter]), True


def _dated(title: str) -> tuple[str, int | None]:
    name = " ".join(unicodedata.normalize("NFKD", title[:_LONGEST]).casefold().split())
    name = name.replace("’", "'").replace(" & ", " and ").replace(" + ", " and ")
    year = _YEAR.search(name)
    return (name[: year.start()], int(year[1])) if year and year.start() else (name, None)


def _names(name: str) -> list[str]:
    """The whole, then the title without its brackets, then the other titles in those."""
    main, others = name, []
    while aside := _ASIDE.search(main):
        main = main[: aside.start()]
        others.append(_ALIAS.sub("", aside[1]))
    return list(map(_in_order, [name, main, *others] if others else [name]))


def _in_order(name: str) -> str:
    late = _LATE_ARTICLE.match(name) if ", " in name else None
    return f"{late[2]} {late[1]}{name[late.end() :]}" if late else name


def _parts(name: str) -> list[str]:
    parts = _SUBTITLE.split(name)
    return [parts[0], parts[-1]] if parts[1:] else []


def _key(name: str) -> str:
    return _ACCENTS_AND_MARKS.sub("", name) or name


def _loose_key(name: str) -> str:
    words = _FIRST_ARTICLE.sub("", name).replace(":", " ").split()
    return _key("".join(_DIGITS.get(word, word) for word in words if word not in ("part", "the")))
