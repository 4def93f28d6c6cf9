"""A server in a process of its own, and a client that takes little of the cores that they share."""

import asyncio
import json
import os
import subprocess
import sys
import time
from typing import Any, Self

from igmc.errors import IgmcError
from igmc_pipeline.server.running import TOKEN

type Call = tuple[str, dict[str, Any] | None]  # a path, and a body unless it is a GET

CUT_OFF = OSError, asyncio.IncompleteReadError


class Served:
    """`igmc serve` on a free port of loopback."""

    def __init__(self, model: object, store: object, *flags: object, **options: Any) -> None:
        start = time.perf_counter()
        program = [sys.executable, "-c", "from igmc_pipeline.cli import main; main('serve')"]
        arguments = map(str, (model, "--store", store, "--port", 0, *flags))
        options.setdefault("env", os.environ | {TOKEN: ""})
        self.process = subprocess.Popen(
            [*program, *arguments], stdout=subprocess.PIPE, text=True, **options
        )
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise IgmcError(f"the server did not start: {self.process.communicate()[1] or ''}")
        self.url = line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])
        self.seconds_to_start = time.perf_counter() - start

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.terminate()


class Client:
    """Opens another connection whenever all that it has are in use."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()

    async def send(self, call: Call) -> tuple[int, bytes]:
        path, body = call
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        while self._idle and self._idle[-1][0].at_eof():  # the server ends those that are long idle
            self._idle.pop()[1].close()
        reader, writer = (
            self._idle.pop()
            if self._idle
            else await asyncio.open_connection("127.0.0.1", self._port)
        )
        try:
            writer.write(head.encode() + content)
            lines = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(lines.partition(b"content-length:")[2].split()[0])
            answer = int(lines.split()[1]), await reader.readexactly(length)
        except BaseException:
            writer.close()
            raise
        if b"connection: close" in lines:
            writer.close()
        else:
            self._idle.append((reader, writer))
        return answer

    async def ask(self, call: Call) -> Any:
        status, content = await self.send(call)
        if status != 200:
            raise IgmcError(f"the server answered {call[0]} with {status}: {content.decode()}")
        return json.loads(content)
