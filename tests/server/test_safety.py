"""Who may ask, how much, and what is never shown."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from igmc_pipeline.server import answers, lanes
from igmc_pipeline.server.guard import Access
from running import run

WRITE = {"ratings": [{"user": "ann", "item": "item1", "rating": 5}]}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "shop.example"}, 400),
        ({"Host": "localhost.shop.example"}, 400),
        ({"Host": "[broken"}, 400),
        ({"Host": "localhost/other"}, 400),
        ({"Origin": "http://shop.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_other_pages_cannot_write(client, headers, status):
    response = client.post("/ratings", json=WRITE, headers=headers)
    assert response.status_code == status and isinstance(response.json(), dict)
    assert client.live.state.position == (status == 200)
    assert "access-control-allow-origin" not in response.headers


def test_a_token_guards_all_data(start, rated, sqlite):
    client = start(rated, sqlite, Access("s3cret", frozenset({"shop.example"}), is_local=False))
    paths = client.get("/openapi.json").json()["paths"] | {"/metrics": ["get"]}
    assert client.get("/health").is_success and client.get("/").is_success
    for path in paths.keys() - {"/health"}:
        for method in paths[path]:
            for wrong in ("", "Bearer ", "Bearer s3cre", "Basic s3cret", b"Bearer \xff"):
                response = client.request(method, path, headers={"Authorization": wrong})
                assert response.status_code == 401
    client.headers["Authorization"] = "Bearer s3cret"
    for host, status in [("shop.example:443", 200), ("192.0.2.7", 200), ("other.example", 400)]:
        assert client.post("/ratings", json=WRITE, headers={"Host": host}).status_code == status
    client.delete("/users/ann"), client.get("/ann")
    metrics = client.get("/metrics").text
    assert 'igmc_requests_total{route="/users/{id}",status="200"} 1' in metrics
    assert "s3cret" not in metrics and "ann" not in metrics


def test_other_addresses_need_a_token(folder, sqlite, monkeypatch):
    monkeypatch.setenv("IGMC_TOKEN", " ")
    for host in ("0.0.0.0", "::"):
        told = run("serve", folder, "--store", sqlite, "--host", host, fails=True).output
        assert "IGMC_TOKEN" in told


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hun@ter2@127.0.0.1:1/db",
        "postgresql://me:hunter2/db",
        "mysql://me:hunter2@127.0.0.1:1/db",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_bad_url_is_not_repeated(folder, tmp_path, url):
    told = run("export", folder, "--store", url, "--out", tmp_path, fails=True).output
    assert "postgresql://HOST" in told and "ter2" not in told


def test_a_wrong_password_is_not_repeated(folder, tmp_path, postgres):
    url = sa.make_url(postgres).set(password="hun/ter 2")
    for spelled in (url, url._replace(password=None, query={"password": url.password})):
        store = spelled.render_as_string(hide_password=False)
        told = run("export", folder, "--store", store, "--out", tmp_path, fails=True).output
        assert "authentication failed" in told and "hun" not in told


def test_a_large_body_is_refused(client):
    headers = {"Content-Type": "application/json"}
    for content in (b" " * (3 << 20), iter([b" " * (1 << 20)] * 3)):
        response = client.post("/ratings", content=content, headers=headers)
        assert response.status_code == 413 and response.json()["detail"]
    assert client.post("/ratings", content=b"[" * 500_000, headers=headers).is_client_error


def test_a_full_queue_refuses_at_once_and_leaves_lists_alone(client, monkeypatch):
    began, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(lanes, "MAX_WAITING", 1)
    monkeypatch.setattr(answers, "explain", lambda *_: {"ended": began.set() or may_end.wait(9)})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.ask, "/explain", user="a", item="b")
        assert began.wait(9)
        refused = client.post("/explain", json={"user": "a", "item": "b"})
        assert refused.status_code == 503 and refused.headers["Retry-After"]
        assert client.list("user1")
        may_end.set()
        assert first.result()["ended"]
