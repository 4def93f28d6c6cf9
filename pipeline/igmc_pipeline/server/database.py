"""Connections to SQLite and PostgreSQL whose commits last, and failures that keep secrets."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from igmc.errors import IgmcError
from igmc.locations import is_uri

PATIENCE = 4  # seconds to wait for a connection or a lock


class StoreError(IgmcError):
    """The store is down, full or unusable. The request was not at fault."""


class Database:
    LOCK_SCHEMA: str  # until the transaction ends
    # An insert that can say what to do on a conflict.
    insert: Callable[[sa.Table], sqlite.Insert | postgresql.Insert]

    def __init__(self, url: sa.URL, name: str, **connecting: Any) -> None:
        self.name = name
        self._secrets = [url.password, url.query.get("password"), os.environ.get("PGPASSWORD")]
        self.engine = sa.create_engine(url, connect_args=connecting, hide_parameters=True)

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        """Commits at the end, unless something is raised."""
        try:
            with self.engine.begin() as connection:
                yield connection
        except sa.exc.SQLAlchemyError as error:
            # Later lines quote statements and rows.
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            for secret in filter(None, self._secrets):
                cause = cause.replace(str(secret), "***")
            raise StoreError(f"the store {self.name} failed: {cause}") from None

    def check_usable(self) -> None:
        pass

    def scrub(self) -> None:
        """Leaves no trace of deleted rows, where that is in our hands."""


class Sqlite(Database):
    LOCK_SCHEMA = "BEGIN IMMEDIATE"
    insert = staticmethod(sqlite.insert)

    def __init__(self, path: Path, create: bool) -> None:
        if not path.exists():
            if not create:
                raise IgmcError(f"there is no store at {path}")
            path.touch(0o600)
        super().__init__(sa.URL.create("sqlite", database=str(path)), str(path), timeout=PATIENCE)
        self._path, self._file = path, path.stat()
        sa.event.listen(self.engine, "connect", self._prepare)
        with self.connection() as connection:
            tables = sa.inspect(connection).get_table_names()
            if not all(name.startswith("igmc_") for name in tables):
                raise IgmcError(f"{path} is another program's database: choose another file")
        if create:
            self._use_wal()

    def _use_wal(self) -> None:
        """The one statement that does not wait for a lock, as when two servers start at once."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                with self.connection() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                return
            except StoreError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    @staticmethod
    def _prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # macOS

    def check_usable(self) -> None:
        """SQLite would go on writing to a file that has lost its name."""
        if not (self._path.exists() and os.path.samestat(self._path.stat(), self._file)):
            raise StoreError(f"the store {self.name} was removed or replaced: restart the server")

    def scrub(self) -> None:
        """secure_delete is not enough: it misses the copies left when rows move between pages."""
        with self.connection() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError(f"another program is still reading {self.name}")


class Postgres(Database):
    LOCK_SCHEMA = "SELECT pg_advisory_xact_lock(hashtext('igmc'))"
    insert = staticmethod(postgresql.insert)

    def __init__(self, url: sa.URL) -> None:
        name = sa.URL.create("postgresql", host=url.host, port=url.port, database=url.database)
        waits = {"connect_timeout": PATIENCE, "tcp_user_timeout": 1000 * PATIENCE}
        waits = {option: value for option, value in waits.items() if option not in url.query}
        super().__init__(url.set(drivername="postgresql+psycopg"), str(name), **waits)
        sa.event.listen(self.engine, "connect", self._prepare)

    @staticmethod
    def _prepare(connection: Any, _: object) -> None:
        # The third frees the log from a replica that froze in the middle of a write.
        connection.execute(f"""
            SET default_transaction_isolation = 'read committed';
            SET lock_timeout = '{PATIENCE}s';
            SET idle_in_transaction_session_timeout = '{5 * PATIENCE}s';
            SELECT set_config('synchronous_commit', 'on', false)
            WHERE current_setting('synchronous_commit') = 'off'""")
        connection.commit()


def file_of(location: str) -> Path | None:
    name = location.removeprefix("sqlite:///")
    return None if is_uri(name) or "password=" in name else Path(name).expanduser().resolve()


def open_database(location: str, create: bool) -> Database:
    """No message repeats a URL that cannot be read, as any part of it may be the password."""
    if path := file_of(location):
        return Sqlite(path, create)
    try:
        url = sa.make_url(location)
    except sa.exc.ArgumentError, ValueError:
        url = None
    is_postgres = url and url.get_backend_name() in ("postgresql", "postgres")
    if not (url and is_postgres) or location.count("@") > 1:
        raise IgmcError(
            "--store takes the name of a file, or a URL like postgresql://HOST:PORT/DATABASE. "
            "In its user name and password, write @ as %40"
        )
    return Postgres(url)
