"""The real command, in a process of its own."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
from igmc_pipeline.bench.served import Served
from running import run, run_json


def test_kills_lose_nothing(folder, store):
    flags = "--model", folder, "--store", store, "--seconds", 0.2, "--rate", 50, "--kills", 2
    result = run_json("bench", "serve", *flags)
    assert result["at_first"]["refused"] == 0 and result["ratio"] > 0
    assert result["kills"].pop("acknowledged_ratings") >= 2
    assert result["kills"] == {
        "kills": 2,
        "restarts_with_ratings_lost_or_stray": 0,
        "answers_unlike_offline": 0,
    }
    assert "in use" in run("bench", "serve", *flags, fails=True).output


def test_sigterm_lets_a_write_finish_and_the_log_names_nobody(folder, sqlite, tmp_path):
    options = {"stderr": subprocess.PIPE, "env": os.environ | {"IGMC_TOKEN": "s3cret"}}
    write = {"ratings": [{"user": "ann", "item": "item1", "rating": 5}]}
    with (
        Served(folder, sqlite, **options) as server,
        httpx2.Client(base_url=server.url, headers={"Authorization": "Bearer s3cret"}) as client,
        ThreadPoolExecutor() as pool,
    ):
        assert client.post("/recommend", json={"user": "ann", "exclude": ["x"]}).is_success
        with closing(sqlite3.connect(sqlite)) as other:
            other.execute("BEGIN IMMEDIATE")
            answer = pool.submit(client.post, "/ratings", json=write)
            while 'igmc_waiting{lane="writes"} 2' not in client.get("/metrics").text:
                assert not answer.done()  # the second is the look for news, queued behind it
            server.process.send_signal(signal.SIGTERM)
            time.sleep(0.3)
        assert answer.result().is_success
        assert server.process.communicate() == ("", "") and server.process.returncode == 0
    assert [file.name for file in tmp_path.iterdir()] == ["live.db"]


def test_no_input_gets_a_500_and_answers_follow_the_spec(folder, sqlite, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,"
    checks += "response_schema_conformance,negative_data_rejection"
    with Served(folder, sqlite) as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        command += ["--checks", checks, "--seed", "0", "--phases", "coverage,fuzzing"]
        command += ["--max-examples", os.environ.get("IGMC_TEST_EXAMPLES", "10")]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "passed" in done.stdout, done.stdout + done.stderr
