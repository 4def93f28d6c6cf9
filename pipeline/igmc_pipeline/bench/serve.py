"""The server under load, after many writes, and killed in the middle of them."""

import asyncio
import itertools
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from igmc.runtime import progress
from igmc.serving.model import Model
from igmc.subgraphs.graph import ITEM, USER
from igmc_pipeline.bench.served import CUT_OFF, Call, Client, Served
from igmc_pipeline.server.changes import Change, Kind
from igmc_pipeline.server.state import ratings_of

READS_PER_WRITE = 9
NEW_USER_SHARE = 0.1
AT_ONCE = 32  # requests, where the next is sent as soon as one is answered
COMPARED_USERS = 50

type Row = dict[str, Any]
type Start = Callable[[], Served]


class Traffic:
    """Lists for each user in turn, and ratings of pairs that have none, of popular items most."""

    def __init__(self, model: Model) -> None:
        self._random, self._evidence = random.Random(0), model.evidence
        self._ratings = ratings = model.evidence.ratings()
        self._users, self._items = ratings.user_ids.to_pylist(), ratings.item_ids.to_pylist()
        self._turns = itertools.cycle(self._random.sample(self._users, len(self._users)))
        self._pairs: set[tuple[str, str]] = set()
        self._clock = None if ratings.times is None else float(np.nanmax(ratings.times))

    def rating(self) -> Row:
        while True:
            row = self._random.randrange(len(self._ratings))
            node, item = self._random.randrange(len(self._users)), self._ratings.items[row]
            user = self._users[node]
            if self._random.random() < NEW_USER_SHARE:
                user = f"new user {self._random.randrange(10 + len(self._pairs) // 100)}"
            elif item in self._evidence.items_of(node):
                continue
            if (user, self._items[item]) not in self._pairs:
                break
        self._pairs.add((user, self._items[item]))
        when = self._clock and self._clock + len(self._pairs)
        value = float(self._ratings.values[row])
        return {"user": user, "item": self._items[item], "rating": value, "time": when}

    def read(self) -> Call:
        return "/recommend", {"user": next(self._turns)}

    def write(self, count: int = 1) -> Call:
        rows = [self.rating() for _ in range(count)]
        return "/ratings", {"id": len(self._pairs), "ratings": rows}

    def mixed(self) -> Iterator[Call]:
        while True:
            yield from (self.read() for _ in range(READS_PER_WRITE))
            yield self.write()


class Trial:
    """It remembers each acknowledged rating, to compare the server with a model made offline."""

    def __init__(self, model: Model, start: Start, rate: float, seconds: float) -> None:
        self.model, self.start, self.rate, self.seconds = model, start, rate, seconds
        self.traffic, self.stored = Traffic(model), list[Row]()

    async def run(self, writes: int, kills: int) -> dict[str, Any]:
        result: dict[str, Any] = {}
        with self.start() as server, closing(Client(server.port)) as client:
            result["at_first"] = await self._at_fixed_rate(client, server)
            result["most_per_second"] = await self._flat_out(client)
            if writes:
                result["writes_per_second"] = await self._write_many(client, writes)
                later = await self._at_fixed_rate(client, server)
        if writes:
            with self.start() as server:
                result["after_writes"] = later | {"seconds_to_start": server.seconds_to_start}
        if kills:
            result["kills"] = await self._kill_often(kills)
        return result

    async def _send(self, client: Client, call: Call) -> bool:
        if is_done := (await client.send(call))[0] == 200:
            self.stored += (call[1] or {}).get("ratings", [])
        return is_done

    async def _at_fixed_rate(self, client: Client, server: Served) -> dict[str, Any]:
        """A request's time runs from when it was due, so a stall counts for all that it delays."""
        calls = [*itertools.islice(self.traffic.mixed(), round(self.rate * self.seconds))]

        async def timed(call: Call, due: float) -> tuple[bool, float]:
            return await self._send(client, call), 1000 * (time.perf_counter() - due)

        tasks, before = [], await _process_facts(client)
        start = time.perf_counter()
        for at, call in enumerate(calls):
            due = start + at / self.rate
            await asyncio.sleep(due - time.perf_counter())
            tasks.append(asyncio.create_task(timed(call, due)))
        are_done, delays = zip(*await asyncio.gather(*tasks), strict=True)
        seconds, after = time.perf_counter() - start, await _process_facts(client)
        shares = {"p50_ms": 0.5, "p90_ms": 0.9, "p99_ms": 0.99, "max_ms": 1}
        facts = {"per_second": sum(are_done) / seconds, "refused": are_done.count(False)}
        facts |= {name: float(np.quantile(delays, share)) for name, share in shares.items()}
        if after:  # only Linux tells
            used = after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]
            facts["processor_ms"] = 1000 * used / len(calls)
            facts["memory_mb"] = after["process_resident_memory_bytes"] / 1e6
        ratings = (await client.ask(("/model", None)))["ratings"]
        return facts | {"ratings": ratings, "seconds_to_start": server.seconds_to_start}

    async def _each(self, client: Client, calls: Iterator[Call]) -> float:
        """The rate at which they are answered."""

        async def one_by_one() -> int:
            return sum([await self._send(client, call) for call in calls])

        start = time.perf_counter()
        counts = await asyncio.gather(*(one_by_one() for _ in range(AT_ONCE)))
        return sum(counts) / (time.perf_counter() - start)

    async def _flat_out(self, client: Client) -> float:
        return await self._each(client, _lasting(self.seconds / 2, self.traffic.mixed()))

    async def _write_many(self, client: Client, count: int) -> float:
        with progress("Writing", count, "writes") as bar:

            def writes() -> Iterator[Call]:
                for _ in range(count):
                    yield self.traffic.write()
                    bar.update()

            return await self._each(client, writes())

    async def _kill_often(self, kills: int) -> dict[str, Any]:
        own, before = int(self.model.evidence.degrees(ITEM).sum()), len(self.stored)
        unsure: list[Call] = []
        pauses, miscounts = random.Random(0), 0
        with progress("Killing", kills, "kills") as bar:
            for kill in range(kills + 1):
                with self.start() as server, closing(Client(server.port)) as client:
                    held = (await client.ask(("/model", None)))["ratings"]
                    due = own + len(self.stored) + await self._send_again(client, unsure)
                    miscounts += held != due
                    if kill < kills:
                        unsure = await self._kill_under_load(client, server, pauses.uniform(0, 0.2))
                        bar.update()
                    else:
                        differing = await self._differing_answers(client)
        return {
            "kills": kills,
            "acknowledged_ratings": len(self.stored) - before,
            "restarts_with_ratings_lost_or_stray": miscounts,
            "answers_unlike_offline": differing,
        }

    async def _send_again(self, client: Client, batches: list[Call]) -> int:
        """How many of their ratings had been stored, although no answer came."""
        count = 0
        for call in batches:
            rows = (call[1] or {})["ratings"]
            count += len(rows) * (await client.ask(call))["duplicate"]
            self.stored += rows
        return count

    async def _kill_under_load(self, client: Client, server: Served, pause: float) -> list[Call]:
        async def until_killed(next_call: Callable[[], Call]) -> Call:
            with suppress(*CUT_OFF):
                while await self._send(client, call := next_call()):
                    pass
            return call

        await self._send(client, self.traffic.write())
        reader = asyncio.create_task(until_killed(self.traffic.read))
        writers = asyncio.gather(
            *(until_killed(lambda size=size: self.traffic.write(size)) for size in (1, 3, 20))  # type: ignore[misc]
        )
        await asyncio.sleep(pause)
        server.process.kill()
        await reader
        return await writers

    async def _differing_answers(self, client: Client) -> int:
        offline = _with_rows(self.model, self.stored)
        users = [row["user"] for row in self.stored[-COMPARED_USERS:]]
        answers = [await client.ask(("/recommend", {"user": user})) for user in users]
        lists = (offline.recommend(user).to_pylist() for user in users)
        return sum(answer["items"] != one for answer, one in zip(answers, lists, strict=True))


def bench_serve(trial: Trial, writes: int, kills: int) -> dict[str, Any]:
    model, result = trial.model, asyncio.run(trial.run(writes, kills))
    in_process = _in_process(model, trial.seconds / 2)
    sizes = {"users": len(model.evidence.ids[USER]), "items": len(model.evidence.ids[ITEM])}
    return result | {
        "in_process_per_second": in_process,
        "ratio": result["most_per_second"] / in_process,
        "workload": sizes,
    }


def _in_process(model: Model, seconds: float) -> float:
    """The same calls on as many threads, without HTTP or a store. The first round warms up."""
    threads, calls = model.scorer.threads, Traffic(model).mixed()
    model = replace(model, scorer=replace(model.scorer, threads=1))

    def lists() -> Iterator[tuple[Model, str] | None]:
        nonlocal model
        for _, body in _lasting(seconds, calls):
            if rows := (body or {}).get("ratings"):
                model = _with_rows(model, rows)
            yield None if rows else (model, (body or {})["user"])

    with ThreadPoolExecutor(threads) as pool:
        for _ in range(2):
            start = time.perf_counter()
            done = pool.map(
                lambda job: job and job[0].recommend(job[1]), lists(), buffersize=AT_ONCE
            )
            rate = sum(1 for _ in done) / (time.perf_counter() - start)
    return rate


def _with_rows(model: Model, rows: list[Row]) -> Model:
    changes = [Change(Kind.RATING, b"", r["item"], r["user"], r["rating"], r["time"]) for r in rows]
    return model.with_ratings(ratings_of(changes))


def _lasting(seconds: float, calls: Iterator[Call]) -> Iterator[Call]:
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        yield next(calls)


async def _process_facts(client: Client) -> dict[str, float]:
    families = text_string_to_metric_families((await client.send(("/metrics", None)))[1].decode())
    samples = (sample for family in families for sample in family.samples)
    return {sample.name: sample.value for sample in samples if sample.name.startswith("process_")}
