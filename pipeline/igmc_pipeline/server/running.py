"""The server's process, from its socket to its end."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from ipaddress import ip_address

import uvicorn

from igmc.errors import IgmcError
from igmc.runtime import log
from igmc.serving.model import Model
from igmc_pipeline.server.app import make_app
from igmc_pipeline.server.guard import Access, name_in
from igmc_pipeline.server.lanes import MAX_SECONDS
from igmc_pipeline.server.live import Live
from igmc_pipeline.server.service import Service, notes

TOKEN = "IGMC_TOKEN"
MAX_CONNECTIONS = 1000


class Server:
    """Takes its address first, so that a refusal comes before any work."""

    def __init__(self, host: str, port: int, names: Iterable[str] = ()) -> None:
        token = os.environ.get(TOKEN, "").strip()
        try:
            family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            is_local = ip_address(address[0]).is_loopback
            if not (is_local or token):
                raise IgmcError(
                    f"other machines could reach {host}, so it needs a token: set {TOKEN} in the "
                    "environment to a long random text"
                )
            self._socket = socket.socket(family, kind)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._socket.bind(address)
        except (OSError, UnicodeError) as error:
            raise IgmcError(
                f"cannot listen on {host}:{port}: {error}. Choose another --host or --port"
            ) from None
        known = frozenset(map(name_in, (host, *names)))
        self._access = Access(token, known, is_local)
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._socket.getsockname()[1]}"

    def run(
        self, model: Model, store: str, adopt: bool, when_ready: Callable[[str], object]
    ) -> None:
        # uvicorn ends the requests in flight, and then raises the signal again for this handler.
        signal.signal(signal.SIGTERM, _stop)
        signal.signal(signal.SIGINT, _stop)
        # The library's notes on unknown ids would flood the log, and they name users.
        log.setLevel(logging.ERROR)
        notes.setLevel(logging.INFO)
        # One core to each request makes the most of them.
        live = Live(replace(model, scorer=replace(model.scorer, threads=1)), store, adopt=adopt)
        service = Service(live, model.scorer.threads)
        service.warmer.start()
        gc.freeze()
        config = uvicorn.Config(
            make_app(service, self._access),
            interface="asgi3",
            ws="none",
            lifespan="on",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_keep_alive=75,  # longer than proxies keep theirs
            timeout_graceful_shutdown=MAX_SECONDS + 1,
        )
        url = self.url

        class Announcing(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                when_ready(url)

        Announcing(config).run([self._socket])


def _stop(*_: object) -> None:
    """A thread that waits for a hung store would keep the process alive."""
    timer = threading.Timer(2, os._exit, [0])
    timer.daemon = True
    timer.start()
    sys.exit(0)
