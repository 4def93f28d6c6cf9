"""The names that people give to their columns."""

import re
from functools import lru_cache

USER, ITEM, RATING, TIME, TITLE = "user", "item", "rating", "time", "title"
COUNT = "count"

_PEOPLE = "user|usr|customer|cust|consumer|reviewer|rater|member|client|visitor|viewer|reader"
_THINGS = (
    "item|movie|film|product|prod|book|anime|business|restaurant|place|song|track|joke|game|"
    "recipe|app|video|show|beer|wine|course|article|hotel|listing"
)
_ACTS = "play|click|view|listen|purchase|visit|stream|download|interaction|checkin|scrobble"
# Neither an id to be guessed at, nor a rating, nor a count.
_DESCRIPTIVE = re.compile(
    r"\w*(price|cost|revenue|spend|salary|income|discount|amount|comment|text|description|url|uri|"
    r"genre|category|author|director|writer|publisher|brand|year|country|city|tag)(s|id|name)?|"
    r"(price|cost|amount)\w+|total|sales|paid|age|gender|sex|zip(code)?|reviews?|summary|"
    r"(event|action|behaviou?r|interaction)(type|name)?|type|device|currency|"
    r"prediction|basis|support|rank|because\w*|low|high|probability"
)

# For each role, from the surest name to the least sure.
_PATTERNS = {
    USER: (
        rf"({_PEOPLE})(id|ids|idx|index|no|number|key)|uid",
        rf"({_PEOPLE})s?",
        rf"({_PEOPLE}|profile)name|(person|profile|player|student|account|critic)(id)?",
    ),
    ITEM: (
        rf"({_THINGS})(id|ids|idx|index|no|number|key|code)|iid",
        rf"({_THINGS})s?|asin|isbn(10|13)?|sku",
        r"parentasin|(artist|album)(id)?|stockcode",
        rf"({_THINGS})(name|title)|title",
    ),
    RATING: (
        r"ratings?",
        r"(review)?overall(rating|score)?|(user|my|your|item|movie|book|star|review)(rating|score)|stars?",
        r"scores?|rate|grade|vote|liked?",
        r"(?!avg|average|mean|num|total|predicted)\w+rating|rating(value|val|\d+)|value|label",
    ),
    TIME: (
        r"timestamp|ts|unix\w*time\w*|epoch",
        r"time|datetime|date",
        r"(rat(ing|ed)|review(ed)?|created|updated|event|order|purchased?|invoice|transaction|click(ed)?|added)"
        r"(time|timestamp|date|at|on)|timestamp\w+",
        r"order|seq(uence)?|(time)?step",
    ),
    COUNT: (
        rf"counts?|cnt|weights?|quantity|qty|freq(uency)?|(n|num|total)?({_ACTS})(s|counts?|cnt)",
        rf"(n|num|total)?(hours|minutes|seconds)(played|watched)?|(play|watch|dwell)time\w*|{_ACTS}",
        r"clicked|played|viewed|purchased|bought|times(played|viewed|bought)",
    ),
    TITLE: (rf"({_THINGS})?title", rf"({_THINGS})?name", r"\w+title"),
}
_COMPILED = {role: list(map(re.compile, patterns)) for role, patterns in _PATTERNS.items()}
UNKNOWN = 99


@lru_cache(1 << 12)
def simplify(name: str) -> str:
    """`User-ID`, `userId` and RecBole's `user_id:token` all become `userid`."""
    return re.sub(r":(token|float)$|\(.*\)$|[\W_]", "", name.strip()[:200].casefold())


def rank(name: str, role: str) -> int:
    """0 for the surest names of a role, and UNKNOWN for a name that does not suggest it."""
    simple = simplify(name)
    matches = (place for place, known in enumerate(_COMPILED[role]) if known.fullmatch(simple))
    return next(matches, UNKNOWN)


def is_known(name: str) -> bool:
    return role_of(name) is not None or simplify(name) in ("id", "ids")


def is_descriptive(name: str) -> bool:
    return _DESCRIPTIVE.fullmatch(simplify(name)) is not None


def role_of(name: str) -> str | None:
    return next((role for role in _PATTERNS if rank(name, role) != UNKNOWN), None)
