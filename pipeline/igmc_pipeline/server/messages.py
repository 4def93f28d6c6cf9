"""The bodies of requests and answers, with their limits. The OpenAPI document is made from them."""

from datetime import UTC, datetime
from hashlib import blake2b
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field, StringConstraints

from igmc.reading.cells import text_of
from igmc_pipeline.server.store import Receipt

MAX_BODY = 2 << 20  # bytes
MAX_BATCH = 10_000
MAX_PAIRS = 1000
MAX_N = 1000
MAX_ID = 512  # characters; PostgreSQL indexes about 2,700 bytes
MAX_VALUE = 1e12

ONE_LINE = r"^[^\x00\r\n]*$"


def _seconds(date: str) -> float:
    moment = datetime.fromisoformat(date)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _cell(value: Any) -> str:
    """As a CSV file would hold it."""
    if not isinstance(value, list):
        return text_of(value)
    if value and all(isinstance(part, float) for part in value):
        return f"[{', '.join(f'{part:.9e}' for part in value)}]"
    return "|".join(map(text_of, value))


Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID, pattern=ONE_LINE)]
Id = Annotated[Name | Annotated[int, Field(gt=-(2**64), lt=2**64)], AfterValidator(str)]
Ids = Annotated[list[Id], Field(max_length=MAX_BATCH)]
Text = Annotated[str, StringConstraints(max_length=10_000, pattern=r"^[^\x00]*$")]
Value = Annotated[float, Field(ge=-MAX_VALUE, le=MAX_VALUE)]
Date = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d", max_length=40), AfterValidator(_seconds)]
Time = Annotated[
    Annotated[float, Field(ge=-1e20, le=1e20)] | Date | None,
    Field(description="A number in the unit of the model's times, or an ISO 8601 date."),
]
Cell = Annotated[Text | bool | Value | list[Value] | list[Text] | None, AfterValidator(_cell)]
Length = Annotated[int, Field(ge=1, le=MAX_N, description="Items in the list.")]


class Message(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Batch(Message):
    id: Id | None = Field(None, description="With one, sending the batch again does no harm.")

    def receipt(self) -> Receipt | None:
        if self.id is None:
            return None
        content = self.model_dump_json(exclude_none=True, warnings=False)
        texts = f"{type(self).__name__} {self.id}", content
        return Receipt(*(blake2b(text.encode(), digest_size=16).digest() for text in texts))


class Entry(Message):
    item: Id
    rating: Value | None = Field(
        None,
        validation_alias=AliasChoices("rating", "count"),
        description="For events a count, which is 1 if it is left out.",
    )
    time: Time = None


class Rating(Entry):
    user: Id


class Ratings(Batch):
    ratings: list[Rating] = Field(max_length=MAX_BATCH)


class Details(Message):
    item: Id
    title: Annotated[Text, AfterValidator(str.strip)] | None = None
    features: dict[Name, Cell] | None = Field(None, description="They replace all earlier ones.")


class Items(Batch):
    items: list[Details] = Field(max_length=MAX_BATCH)


class Recommend(Message):
    """Either a user or a history."""

    model_config = ConfigDict(
        json_schema_extra={"anyOf": [{"required": ["user"]}, {"required": ["history"]}]}
    )

    user: Id | None = None
    history: (
        Annotated[dict[Name, Value], Field(max_length=MAX_BATCH)]
        | Annotated[list[Entry | Id], Field(max_length=MAX_BATCH)]
        | None
    ) = Field(None, description="In place of a user: someone's ratings, which are not stored.")
    n: Length = 10
    candidates: Ids | None = Field(None, description="Choose among these items alone.")
    exclude: Ids | None = Field(None, description="Never list these items.")
    novelty: float = Field(0, ge=0, le=100, description="How far to favour less known items.")
    reasons: bool = Field(False, description="Name the user's own items that led to each.")
    ignore_times: bool = Field(False, description="List what is missing, not what comes next.")


class Pair(Message):
    user: Id
    item: Id
    time: Time = None


class Predict(Message):
    pairs: list[Pair] = Field(min_length=1, max_length=MAX_PAIRS)
    interval: float | None = Field(None, gt=0, lt=1, description="Adds low and high.")
    at_least: Value | None = Field(None, description="Adds the probability of this or more.")


class Similar(Message):
    item: Id
    n: Length = 10


class Problem(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["ok"]
    store: Literal["ok", "failing"]


class About(BaseModel):
    feedback: Literal["ratings", "events"]
    low: float
    high: float
    users: int
    items: int
    ratings: int
    item_features: list[str]
    position: int = Field(description="How far this server has read the store's log.")


class Stored(BaseModel):
    stored: int
    duplicate: bool = Field(description="Whether the batch was stored before, under its id.")


class Deleted(BaseModel):
    deleted: bool


class Found(BaseModel):
    item: str
    title: str | None = None
    support: int = Field(description="How many users rated it.")


class Listed(Found):
    score: float
    prediction: float | None = None
    because: list[str] | None = None
    because_titles: list[str] | None = None


class Matches(BaseModel):
    items: list[Found]


class Listing(BaseModel):
    items: list[Listed]


class Prediction(BaseModel):
    user: str
    item: str
    title: str | None = None
    prediction: float
    basis: str


class Forecast(Prediction):
    low: float | None = None
    high: float | None = None
    probability: float | None = None


class Predictions(BaseModel):
    predictions: list[Forecast]


class Effect(BaseModel):
    item: str
    title: str | None = None
    rating: float
    effect: float


class Explanation(Prediction):
    ratings: list[Effect] = Field(description="The user's own, the largest effects first.")
