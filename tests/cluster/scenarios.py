"""Run by test_cluster.py inside its namespace, in a scratch folder that is also HOME."""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
from running import contents, run, run_json, start, wait_for
from safetensors.numpy import load_file

import igmc
from igmc.folders.files import writing
from igmc.ratings.generate import World, generate


def bring_up_loopback_alone():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "this must run in a network namespace of its own"
    set_flags, up_and_running = 0x8914, 0x41
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up_and_running))


def ray_cluster(_):
    stub = HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)
    threading.Thread(target=stub.serve_forever, daemon=True).start()
    Path("ray_bootstrap_config.yaml").write_text("{}")
    with tempfile.TemporaryDirectory() as scratch:  # short, as it holds Unix sockets
        os.environ |= {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{stub.server_port}",
            "RAY_TMPDIR": scratch,
        }
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "resources": {"TPU": 0}, "object_store_memory": 100 << 20}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        try:
            cluster.add_node(**node)
            os.environ["RAY_ADDRESS"] = cluster.address
            extract_on_two_nodes()
        finally:
            cluster.shutdown()


def extract_on_two_nodes():
    world = World(1000, 800, 60_000, mood=0.3, item_features=0.3, user_features=0.2)
    ratings, users, items = generate(world)
    features = {"user_features": users, "item_features": items}
    busy_nodes, killed = set(), False
    with ThreadPoolExecutor(1) as driver:
        extraction = driver.submit(igmc.extract, ratings, "on-ray", engine="ray", **features)
        while not extraction.done():
            workers = busy_workers()
            busy_nodes |= set(workers.values())
            if workers and not killed and list(Path("on-ray").glob("train/*.parquet")):
                assert not Path("on-ray/manifest.json").exists()
                os.kill(next(iter(workers)), signal.SIGKILL)
                killed = True
            time.sleep(0.05)
        extraction.result()
    assert killed and len(busy_nodes) == 2
    igmc.extract(ratings, "local", **features)
    assert contents("on-ray") == contents("local")
    newest = max(Path("on-ray").rglob("*.*"), key=lambda path: path.stat().st_mtime_ns)
    assert newest.stat().st_mtime_ns == Path("on-ray/manifest.json").stat().st_mtime_ns

    with ThreadPoolExecutor(1) as driver:
        options = {"engine": "ray", "threads": 1, "max_train_pairs": 20_000}
        extraction, counts = driver.submit(igmc.extract, ratings, "one-by-one", **options), []
        while not extraction.done():
            counts.append(len(busy_workers()))
            time.sleep(0.02)
        extraction.result()
    assert counts.count(1) > 10 * counts.count(2)  # a worker's title outlasts its task a moment

    import ray

    from igmc.ratings.scale import Scale
    from igmc.subgraphs.graph import build_graph

    shared = ray.get(ray.put(build_graph(ratings, Scale.of(ratings.values))))
    neighbours = shared.sides[0][1]
    references = sys.getrefcount(neighbours)
    graph = shared.open()
    # A view of the object store, which the graph holds on to and does not copy.
    assert not neighbours.flags.owndata and sys.getrefcount(neighbours) > references and graph
    ray.shutdown()


def busy_workers():
    """The parent, a node's raylet, of each process that is running a shard task."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes().startswith(b"ray::_make"):
                found[int(process.name)] = (process / "stat").read_text().rsplit(")")[-1].split()[1]
        except OSError:
            continue
    return found


def torchrun(ratings_file):
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    # 1,201 training rows: the last batch has one, so one rank's slice of it is empty.
    run(
        "extract",
        ratings_file,
        "--out",
        "shards",
        "--preset",
        "paper",
        "--max-train-pairs",
        1201,
        "--max-nodes-per-hop",
        8,
    )
    flags = (
        "shards",
        "--batch-size",
        75,
        "--epochs",
        3,
        "--dropout",
        0,
        "--edge-dropout",
        0,
        "--json",
    )

    def two_ranks(*command):
        launch = "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--no-python"
        return start("torchrun", *launch, *command)

    def assert_like_alone(folder, metrics):
        ours, alone = (load_file(f"{name}/weights.safetensors") for name in (folder, "alone"))
        for name, weight in alone.items():
            np.testing.assert_allclose(ours[name], weight, atol=1e-4)
        assert metrics["test"]["pairs"] == 400
        assert abs(metrics["test"]["rmse"] - expected["test"]["rmse"]) < 1e-5

    expected = json.loads(run("train", *flags, "--out", "alone").stdout)
    # Each rank works in a folder of its own, as on machines that share only the shards.
    apart = "sh", "-c", 'mkdir -p rank$RANK && cd rank$RANK && ln -sf ../shards . && exec "$@"', "-"
    process = two_ranks(*apart, "igmc-train", *flags, "--out", "together")
    printed, notes = process.communicate()
    assert process.returncode == 0, notes
    assert_like_alone("rank0/together", json.loads(printed))  # which parses if one rank printed
    assert os.listdir("rank1") == ["shards"]

    run(
        "extract", ratings_file, "--out", "clicks", "--columns", "user,item", "--feedback", "events"
    )
    run("train", "clicks", "--out", "ranker", "--threads", 1)
    process = two_ranks("igmc-train", "clicks", "--out", "ranker-of-two", "--threads", "1")
    notes = process.communicate()[1]
    assert process.returncode == 0, notes
    assert contents("ranker-of-two") == contents("ranker")

    in_python = """if True:
        import torch, igmc
        from igmc.training.team import join_team
        with join_team("auto"):
            backend = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
            assert backend.options._timeout.total_seconds() > 3600
            models = [igmc.train("shards", out, epochs=1) for out in (None, "python", "python")]
        open("predicted", "w").write(str([model.predict("user1", "item1") for model in models]))
    """
    process = two_ranks(*apart, sys.executable, "-c", in_python)
    notes = process.communicate()[1]
    assert process.returncode == 0, notes
    assert Path("rank0/predicted").read_text() == Path("rank1/predicted").read_text()

    stopping = """if True:
        import os, igmc.training.job as j, igmc_pipeline.cli as c
        from igmc.folders.writer import FolderWriter as F
        j.CHECKPOINT_SECONDS, write, left = 0, F.write_checkpoint, iter(range(20, -1, -1))
        F.write_checkpoint = lambda *given: write(*given) if next(left) else os._exit(9)
        c.train()
    """
    two_ranks(sys.executable, "-c", stopping, *flags, "--out", "fewer").communicate()
    resumed = run("train", *flags, "--out", "fewer")
    assert "checkpoint at step 20" in resumed.stderr
    assert_like_alone("fewer", json.loads(resumed.stdout))

    start("python", "-c", stopping, *flags, "--out", "more").communicate()
    printed, notes = two_ranks("igmc-train", *flags, "--out", "more").communicate()
    assert "checkpoint at step 20" in notes
    assert_like_alone("more", json.loads(printed))


def object_store(ratings_file):
    os.environ |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
    }
    from pyarrow import fs

    script = Path(__file__).with_name("s3_server.py")
    server = subprocess.Popen([sys.executable, script], stderr=subprocess.DEVNULL)
    wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", 5000)) == 0, server)
    store = fs.S3FileSystem(
        endpoint_override="127.0.0.1:5000",
        scheme="http",
        region="us-east-1",
        allow_bucket_creation=True,
    )
    store.create_dir("bucket")
    fs.copy_files(ratings_file, "bucket/ratings.csv", destination_filesystem=store)

    def uri(name, secret="secret/with+signs"):
        options = "endpoint_override=127.0.0.1:5000&scheme=http&region=us-east-1"
        return f"s3://key:{secret}@bucket/{name}?{options}"

    def downloaded(name):
        files = store.get_file_info(fs.FileSelector(f"bucket/{name}", recursive=True))
        return {
            file.path.split("/", 2)[2]: store.open_input_file(file.path).read()
            for file in files
            if file.is_file
        }

    notes = ""
    for ratings, place in [(uri("ratings.csv"), uri), (ratings_file, str)]:
        notes += run("extract", ratings, "--out", place("shards"), "--seed", 1).stderr
        notes += run("extract", ratings, "--out", place("shards"), fails=True).stderr
        run("extract", ratings, "--out", place("shards"), "--overwrite")
        run("train", place("shards"), "--out", place("model"), "--epochs", 1)
        run("fit", ratings, "--out", place("fitted"), "--epochs", 1)
    assert "s3://bucket/shards/" in notes and "secret" not in notes
    for name in ("shards", "model", "fitted"):
        assert downloaded(name) == contents(name)

    run("predict", uri("model"), uri("ratings.csv"), "--out", uri("results/all.csv"))
    assert downloaded("results") == {"all.csv": run("predict", "model", ratings_file).stdout_bytes}
    with suppress(KeyboardInterrupt), writing(uri("results/all.csv")) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert downloaded("results")["all.csv"].startswith(b"user,")
    for taken in ("ratings.csv", "fitted/ratings.parquet"):
        flags = uri("model"), uri("ratings.csv"), "--out", uri(taken, secret="other")
        assert "choose another name" in run("predict", *flags, fails=True).stderr
    fs.copy_files(ratings_file, "bucket/mine/a/b/ratings.csv", destination_filesystem=store)
    assert "did not make" in run("extract", ratings_file, "--out", uri("mine"), fails=True).stderr
    assert run_json("inspect", uri("shards")) == run_json("inspect", "shards")
    store.delete_file("bucket/shards/manifest.json")
    assert "unfinished" in run("train", uri("shards"), "--out", "unused", fails=True).stderr
    assert "Resuming" in run("extract", uri("ratings.csv"), "--out", uri("shards")).stderr
    assert downloaded("shards") == contents("shards")
    server.terminate()


if __name__ == "__main__":
    bring_up_loopback_alone()
    globals()[sys.argv[1]](sys.argv[2])
    print(sys.argv[1], "passed")
