"""Edited evidence against a dictionary of the same ratings."""

import copy
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from graphs import decode
from hypothesis import given
from hypothesis import strategies as st

from igmc.evidence import evidence as module
from igmc.evidence import index
from igmc.evidence.evidence import Evidence
from igmc.evidence.stored import decode_evidence, encode_evidence
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs.extractor import Extractor
from igmc.subgraphs.settings import SubgraphSettings

SCALE = Scale.of(np.arange(1.0, 6))
names = st.integers(0, 11).map(str)
batches = st.dictionaries(
    st.tuples(names, names),
    st.tuples(st.sampled_from([1, 2.25, 5]), st.sampled_from([np.nan, 3, 4, 1e9])),
    min_size=1,
    max_size=12,
)
steps = st.lists(batches | st.tuples(st.sampled_from([0, 1]), names), max_size=12)


def as_ratings(held, feedback="ratings"):
    users, items = (pa.array(side).dictionary_encode() for side in zip(*held, strict=True))
    values, times = np.array(list(held.values()), float).T.copy()
    codes = users.indices.to_numpy(), items.indices.to_numpy()
    return Ratings(users.dictionary, items.dictionary, *codes, values, times, feedback=feedback)


def held_by(evidence):
    rows = evidence.ratings().to_arrow().to_pylist()
    found = {(row.pop("user"), row.pop("item")): [*row.values(), np.nan][:2] for row in rows}
    assert len(found) == len(rows)
    return {pair: tuple(numbers) for pair, numbers in found.items()}


def subgraphs_of(evidence):
    everyone = pa.array(map(str, range(12)))
    evidence, users, items = evidence.locate(everyone, everyone)
    extractor = Extractor(evidence.graph, SubgraphSettings(max_nodes_per_hop=3))
    packed = extractor.extract(users, items).subgraphs.to_arrow().to_pylist()
    return [(one.inputs.tolist(), one.relations.toarray().tolist()) for one in map(decode, packed)]


@pytest.mark.parametrize("feedback", ["ratings", "events"])
@given(batches, steps, st.booleans())
def test_any_edits_leave_what_a_dictionary_holds(feedback, first, later, tidies_often):
    scale = replace(SCALE, feedback=feedback)
    with pytest.MonkeyPatch.context() as patch:
        if tidies_often:
            patch.setattr(index, "MAX_RECENT", 1)
            patch.setattr(module, "SPARE_NODES", -4)
        original = evidence = Evidence.build(as_ratings(first, feedback), scale)
        held, established = dict(first), [set(side) for side in zip(*first, strict=True)]
        for step in later:
            if isinstance(step, tuple):
                evidence = evidence.forgetting(step[0], pa.array([step[1]]))
                held = {pair: held[pair] for pair in held if pair[step[0]] != step[1]}
                for side in (0, 1):
                    established[side] &= {pair[side] for pair in held}
                continue
            evidence = evidence.with_ratings(as_ratings(step, feedback))
            for pair, (value, time) in step.items():
                if feedback == "events" and pair in held:
                    value += held[pair][0]
                    time = held[pair][1] if held[pair][1] > time else time
                held[pair] = value, time
    np.testing.assert_equal(held_by(evidence), held)
    np.testing.assert_equal(held_by(original), first)
    if not held:
        return
    ratings = as_ratings(held, feedback)
    newcomers = [
        np.flatnonzero([name not in known for name in ids.to_pylist()]).astype(np.int32)
        for ids, known in zip((ratings.user_ids, ratings.item_ids), established, strict=True)
    ]
    expected = subgraphs_of(Evidence.build(ratings, scale, tuple(newcomers)))
    stored = decode_evidence(encode_evidence(evidence), scale)
    for same in (evidence, stored, pickle.loads(pickle.dumps(evidence)), copy.deepcopy(evidence)):
        assert subgraphs_of(same) == expected
        np.testing.assert_equal(held_by(same), held)


def test_ids_that_share_a_key_stay_apart(monkeypatch):
    monkeypatch.setattr(index, "id_keys", lambda ids: np.zeros(len(ids), np.uint64))
    found = index.IdIndex.of(pa.array(["a", "b", "c"])).find(pa.array(["c", "x", "a", "b"]))
    assert found.tolist() == [2, -1, 0, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_follows_the_ratings_and_not_the_edits():
    script = """if True:
        import numpy as np
        from igmc.evidence.evidence import Evidence
        from igmc.ratings.generate import World, generate_ratings
        from igmc.ratings.scale import Scale
        ratings = generate_ratings(World(2000, 50, 30_000))
        evidence = Evidence.build(ratings, Scale.of(ratings.values))
        for edit in range(12_000):
            rows = [edit % 2000]
            evidence = evidence.edited(ratings.users[rows], ratings.items[rows], np.ones(1))
            if edit in (2000, 11_999):
                print(int(open("/proc/self/statm").read().split()[1]) * 4096)
    """
    early, late = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert late - early < 5e6  # each edit copies some 60 kB
