import os
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient
from igmc_pipeline.server.app import make_app
from igmc_pipeline.server.guard import Access
from igmc_pipeline.server.live import Live
from igmc_pipeline.server.service import Service

import igmc
from igmc.ratings.generate import World, generate_ratings

GENRES = "drama", "comedy|drama", "horror", "007|comedy"


@pytest.fixture(scope="session")
def table():
    return generate_ratings(World(60, 50, 900, mood=0.1)).to_arrow()


@pytest.fixture(scope="session")
def rated(table):
    """With times, titles and features of both sides."""
    items, users = [f"item{n}" for n in range(50)], [f"user{n}" for n in range(60)]
    return igmc.pretrained(
        table,
        items={item: f"Film {number}" for number, item in enumerate(items)},
        item_features={"item": items, "genre": (GENRES * 13)[:50], "length": range(50)},
        user_features={"user": users, "age": range(60)},
        threads=2,
    )


@pytest.fixture(scope="session")
def clicked(table):
    return igmc.pretrained(table.select(["user", "item"]), threads=2)


@pytest.fixture(scope="session")
def folder(rated, tmp_path_factory):
    rated.save(place := tmp_path_factory.mktemp("served"))
    return place


@pytest.fixture(scope="session")
def admin():
    if not (url := os.environ.get("IGMC_TEST_POSTGRES")):
        pytest.skip("IGMC_TEST_POSTGRES names no PostgreSQL: run tests/with_postgres.sh make test")
    url = sa.make_url(url).set(drivername="postgresql+psycopg")
    with sa.create_engine(
        url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    ).connect() as own:
        yield own


@pytest.fixture
def postgres(admin):
    name = f"test_{uuid4().hex}"
    admin.exec_driver_sql(f"CREATE DATABASE {name}")
    url = admin.engine.url.set(drivername="postgresql", database=name)
    yield url.render_as_string(hide_password=False)
    admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "live.db")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return request.getfixturevalue(request.param)


class Client(TestClient):
    def ask(self, path, status=200, **body):
        response = self.post(path, json=body)
        assert response.status_code == status, response.text
        return response.json()

    def rate(self, *rows, status=200, **more):
        names = "user", "item", "rating", "time"
        ratings = [dict(zip(names, row, strict=False)) for row in rows]
        return self.ask("/ratings", status, ratings=ratings, **more)

    def list(self, user, **controls):
        return self.ask("/recommend", user=user, **controls)["items"]


@contextmanager
def _running(model, store, access=Access(), **options):  # noqa: B008
    service = Service(Live(model, store, **options), 2)
    with Client(make_app(service, access), "http://localhost") as client:
        client.service, client.live = service, service.live
        yield client


@pytest.fixture
def start():
    """Starts servers in this process, and stops them at the end."""
    with ExitStack() as stack:
        yield lambda *given, **options: stack.enter_context(_running(*given, **options))


@pytest.fixture
def client(start, rated, sqlite):
    return start(rated, sqlite)
