import os

import pytest
from hypothesis import HealthCheck, settings

import igmc
from igmc import _core
from igmc.ratings.generate import World, generate_ratings
from igmc.reading.write import write_table

# On a busy machine, torch's spinning threads would slow the PyG oracle tenfold.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(_core.instruction_sets()[-1])


@pytest.fixture(scope="session")
def ratings_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("ratings") / "ratings.csv"
    write_table(generate_ratings(World(150, 100, 4000, taste=0.7, noise=0.4)).to_arrow(), path)
    return path


@pytest.fixture(scope="session", params=["guided", "paper"])
def shards(request, ratings_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("shards")
    igmc.extract(ratings_file, out, preset=request.param, valid_fraction=0.05, max_nodes_per_hop=16)
    return out


@pytest.fixture(scope="session")
def model_folder(shards, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    titles = {f"item{number}": f"=Title ${number}$ \\bad{{" for number in range(90)}
    igmc.train(shards, out, epochs=12, lr=0.003, snapshot_every=6, items=titles)
    return out


@pytest.fixture(scope="session")
def model(model_folder):
    return igmc.load(model_folder)
