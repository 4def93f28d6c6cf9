"""The names that people give to their columns."""

import re

USER, ITEM, RATING, TIME, TITLE = "user", "item", "rating", "time", "title"

_PEOPLE = "user|usr|customer|cust|consumer|reviewer|rater|member|client|visitor|viewer|reader"
_THINGS = (
    "item|movie|film|product|prod|book|anime|business|restaurant|place|song|track|joke|game|"
    "recipe|app|video|show|beer|wine|course|article|hotel|listing"
)

# For each role, from the surest name to the least sure.
_PATTERNS = {
    USER: (
        rf"({_PEOPLE})(id|ids|idx|index|no|number|key)|uid",
        rf"({_PEOPLE})s?",
        rf"({_PEOPLE}|profile)name|(person|profile|player|student|account|author|critic)(id)?",
    ),
    ITEM: (
        rf"({_THINGS})(id|ids|idx|index|no|number|key|code)|iid",
        rf"({_THINGS})s?|asin|isbn(10|13)?|sku",
        r"parentasin|(artist|album)(id)?",
        rf"({_THINGS})(name|title)|title",
    ),
    RATING: (
        r"ratings?",
        r"(review)?overall(rating|score)?|(user|my|item|movie|book|star|review)(rating|score)|stars?",
        r"scores?|rate|grade|vote|liked?",
        r"(?!avg|average|mean|num|total|predicted)\w+rating|rating(value|val|\d+)|value|label",
    ),
    TIME: (
        r"timestamp|ts|unix\w*time\w*|epoch",
        r"time|datetime|date",
        r"(rat(ing|ed)|review(ed)?|created|updated|event)(time|timestamp|date|at|on)|timestamp\w+",
    ),
    TITLE: (rf"({_THINGS})?title", rf"({_THINGS})?name", r"\w+title"),
}
UNKNOWN = 99


def simplify(name: str) -> str:
    """`User-ID`, `userId` and RecBole's `user_id:token` all become `userid`."""
    return re.sub(r":(token|float)$|\(.*\)$|[\W_]", "", name.strip().casefold())


def rank(name: str, role: str) -> int:
    """0 for the surest names of a role, and UNKNOWN for a name that does not suggest it."""
    simple = simplify(name)
    matches = (place for place, known in enumerate(_PATTERNS[role]) if re.fullmatch(known, simple))
    return next(matches, UNKNOWN)


def is_known(name: str) -> bool:
    return role_of(name) is not None or simplify(name) in ("id", "ids")


def role_of(name: str) -> str | None:
    return next((role for role in _PATTERNS if rank(name, role) != UNKNOWN), None)
