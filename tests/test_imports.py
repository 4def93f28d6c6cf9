"""Which way imports go, and what using a model does not import."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import igmc

ROOT = Path(igmc.__file__).parent
# A module imports only from its own layer and from earlier ones. The longest match is its layer.
# The files at the top that are not listed, such as errors.py, come before all of these.
LAYERS = (
    "folders.files",
    "ratings",
    "folders",
    "reading",
    "subgraphs",
    "lists",
    "model",
    "evidence",
    "nn",
    "shards",
    "extraction",
    "serving",
    "evaluation",
    "serving.model",
    "loading",
    "training",
    "fitting",
    "cross_validation",
    "completion",
    "sklearn",
)
EXCEPTIONS = {("model.predictor", "nn.inference")}  # for what the kernel cannot run
APART = [("serving", "nn"), ("serving", "shards"), ("training", "serving")]
TORCH_USERS = "nn", "training", "shards.dataset", "devices"


def is_within(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def layer_of(module):
    found = [layer for layer in LAYERS if is_within(module, layer)]
    assert found or not (ROOT / module.partition(".")[0]).is_dir(), f"give {module} a layer"
    return LAYERS.index(max(found, key=len)) if found else -1


def imported_by(node):
    """Imports inside functions count, and those for type checking do not."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom():
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imported_by(child)


def test_imports_go_one_way():
    faults = []
    for path in ROOT.rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for name in imported_by(ast.parse(path.read_text())):
            if is_within(name, "igmc"):
                target = name.removeprefix("igmc.")
                links = [
                    {(a, b) for a, b in pairs if is_within(module, a) and is_within(target, b)}
                    for pairs in (EXCEPTIONS, APART)
                ]
                is_allowed = links[0] or (layer_of(target) <= layer_of(module) and not links[1])
            elif is_within(name, "torch", "torch_geometric"):
                is_allowed = is_within(module, *TORCH_USERS)
            else:
                is_allowed = not is_within(name, "igmc_pipeline")
            faults += [] if is_allowed else [f"{module} imports {name}"]
    assert not faults


def modules_after(program, *arguments):
    command = [sys.executable, "-c", f"import igmc, sys\n{program}\nprint(*sys.modules)"]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr
    return set(done.stdout.split())


@pytest.mark.parametrize("name", ["guided-features", "paper-draws"])
def test_using_a_model_imports_no_torch(name, tmp_path):
    program = """
model = igmc.load(sys.argv[1])
test = model.evidence.ratings().to_arrow()[:20]
user, item = test["user"][0].as_py(), test["item"][0].as_py()
model.with_ratings(test).predict_table(user, item), model.recommend(user), model.explain(user, item)
model.evaluate(test, ranking=True), model.save(sys.argv[2])
"""
    found = modules_after(program, Path(__file__).parent / "folders" / "frozen" / name, tmp_path)
    assert "igmc.evaluation" in found
    assert not found & {"torch", "igmc.nn", "igmc.training", "igmc.shards"}


def test_training_imports_neither_pyg_nor_a_compiler(ratings_file):
    program = """
igmc.fit(sys.argv[1], epochs=1)
igmc.fit(sys.argv[1], epochs=1, preset="paper", pooling="sum", max_nodes_per_hop=3)
"""
    found = modules_after(program, ratings_file)
    assert "torch" in found and not found & {"torch_geometric", "torch._dynamo", "triton"}
