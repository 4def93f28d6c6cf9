"""The ordered log of changes, the same in SQLite and PostgreSQL.

Each write first raises the counter in the one row of `igmc_head`, and so holds that row until it
commits. Positions therefore become visible in order, and a reader who asks for those after its
last one skips none.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from igmc.errors import IgmcError
from igmc_pipeline.server.changes import Change, Kind
from igmc_pipeline.server.database import StoreError, open_database

SCHEMA_VERSION = 1
LANDMARK = 0  # the position of the few ratings that are the model's own

SCHEMA = sa.MetaData()
HEAD = sa.Table(
    "igmc_head",
    SCHEMA,
    sa.Column("only_row", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("identity", sa.Text, nullable=False),
    sa.Column("feedback", sa.Text, nullable=False),
    sa.Column("position", sa.BigInteger, nullable=False),
)
LOG = sa.Table(
    "igmc_log",
    SCHEMA,
    sa.Column("pseudonym", sa.LargeBinary, primary_key=True),
    sa.Column("item", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("user", sa.Text),
    sa.Column("value", sa.Double),
    sa.Column("time", sa.Double),
    sa.Column("text", sa.Text),
    sa.Column("position", sa.BigInteger, nullable=False, index=True),
)
RECEIPTS = sa.Table(
    "igmc_receipts",
    SCHEMA,
    sa.Column("name", sa.LargeBinary, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

_CHANGES = sa.select(*(LOG.c[name] for name in Change._fields), LOG.c.position)
_SINCE = _CHANGES.where(LOG.c.position > sa.bindparam("last")).order_by(LOG.c.position)
_RECEIPTS_NAMED = sa.select(RECEIPTS).where(RECEIPTS.c.name.in_(sa.bindparam("names")))
_RAISE = (
    sa.update(HEAD)
    .values(position=HEAD.c.position + sa.bindparam("count"))
    .returning(HEAD.c.identity, HEAD.c.position)
)


class Receipt(NamedTuple):
    """Hashes of a batch's id and of what it held."""

    name: bytes
    content: bytes


class Outcome(Enum):
    STORED = auto()
    DUPLICATE = auto()
    CONFLICT = auto()  # another batch had its id


class News(NamedTuple):
    changes: list[Change]
    position: int


class Store:
    """For one thread at a time."""

    def __init__(self, location: str, feedback: str | None = None) -> None:
        """With `feedback`, a store that does not exist is made."""
        self.database = open_database(location, create=feedback is not None)
        self.name = self.database.name
        head = self._open(feedback)
        self._identity, self.feedback = head.identity, head.feedback
        self.is_empty = not head.position

    def _open(self, feedback: str | None) -> sa.Row[Any]:
        with self.database.connection() as connection:
            if feedback is not None:
                connection.exec_driver_sql(self.database.LOCK_SCHEMA)
            if not sa.inspect(connection).has_table(HEAD.name):
                if feedback is None:
                    raise IgmcError(f"no server has used {self.name} as its store")
                SCHEMA.create_all(connection)
                row = 1, SCHEMA_VERSION, uuid4().hex, feedback, 0
                connection.execute(sa.insert(HEAD).values(row))
            # A later version may have other columns.
            head = connection.execute(sa.text(f"SELECT * FROM {HEAD.name}")).one()
        if head.version > SCHEMA_VERSION:
            raise IgmcError(
                f"the store {self.name} has schema version {head.version}, and this igmc reads up "
                f"to {SCHEMA_VERSION}: upgrade igmc"
            )
        return head

    def close(self) -> None:
        self.database.engine.dispose()

    def news(self, last: int) -> News:
        with self.database.connection() as connection:
            self._check(
                *connection.execute(sa.select(HEAD.c.identity, HEAD.c.position)).one(), last
            )
            return _news(connection, last)

    @contextmanager
    def writing(self, last: int, count: int) -> Iterator[Turn]:
        """The sole right to add up to `count` changes, for someone who has read up to `last`."""
        with self.database.connection() as connection:
            identity, end = connection.execute(_RAISE, {"count": count}).one()
            self._check(identity, end - count, last)
            missed = _news(connection, last).changes if end - count > last else []
            yield Turn(connection, self._upsert, missed, end)

    def landmarks(self) -> list[Change]:
        with self.database.connection() as connection:
            rows = connection.execute(_CHANGES.where(LOG.c.position == LANDMARK))
            return [Change._make(row[:-1]) for row in rows]

    def begin_again(self, feedback: str) -> None:
        """For an empty store. A server that still runs on it can write no more."""
        values = {"identity": uuid4().hex, "feedback": feedback}
        with self.database.connection() as connection:
            update = sa.update(HEAD).values(values).where(HEAD.c.position == 0)
            if not connection.execute(update).rowcount:
                raise IgmcError(f"a server of another model is writing to the store {self.name}")
        self._identity, self.feedback = values["identity"], feedback

    def set_landmarks(self, landmarks: Sequence[Change]) -> None:
        with self.database.connection() as connection:
            connection.execute(_RAISE, {"count": 0})
            connection.execute(sa.delete(LOG).where(LOG.c.position == LANDMARK))
            insert = self.database.insert(LOG).on_conflict_do_nothing()
            for landmark in landmarks:
                connection.execute(insert, landmark._asdict() | {"position": LANDMARK})

    @cached_property
    def _upsert(self) -> sa.Insert:
        insert = self.database.insert(LOG)
        rest = {column.name: insert.excluded[column.name] for column in LOG.c}
        return insert.on_conflict_do_update(index_elements=LOG.primary_key, set_=rest)

    def _check(self, identity: str, position: int, last: int) -> None:
        self.database.check_usable()
        if identity != self._identity or position < last:
            self._identity = None  # the log may grow past `last` again, with other changes
            raise StoreError(
                f"the store {self.name} was replaced, or restored from a backup: restart the server"
            )


@dataclass(frozen=True)
class Turn:
    connection: sa.Connection
    upsert: sa.Insert
    missed: list[Change]  # what others wrote
    end: int  # the position of the last change to be added

    def file(self, receipts: Sequence[Receipt | None]) -> list[Outcome]:
        """Keeps those that are new, and says what becomes of the batch of each."""
        names = [receipt.name for receipt in receipts if receipt]
        rows = self.connection.execute(_RECEIPTS_NAMED, {"names": names}) if names else ()
        known, outcomes, new = {row.name: row.content for row in rows}, [], []
        for receipt in receipts:
            if receipt and receipt.name in known:
                is_same = known[receipt.name] == receipt.content
                outcomes.append(Outcome.DUPLICATE if is_same else Outcome.CONFLICT)
                continue
            outcomes.append(Outcome.STORED)
            if receipt:
                known[receipt.name] = receipt.content
                new.append(receipt._asdict())
        if new:
            self.connection.execute(sa.insert(RECEIPTS), new)
        return outcomes

    def add(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if change.kind == Kind.USER_GONE:
                self.connection.execute(sa.delete(LOG).where(LOG.c.pseudonym == change.pseudonym))
            elif change.kind == Kind.ITEM_GONE:
                self.connection.execute(sa.delete(LOG).where(LOG.c.item == change.item))
        numbered = enumerate(changes, self.end - len(changes) + 1)
        rows = [change._asdict() | {"position": position} for position, change in numbered]
        self.connection.execute(self.upsert, rows)


def _news(connection: sa.Connection, last: int) -> News:
    """One statement, so that it sees each write whole or not at all."""
    rows = connection.execute(_SINCE, {"last": last}).all()
    return News([Change._make(row[:-1]) for row in rows], rows[-1].position if rows else last)
