"""Who may ask, checked before anything of a request is read."""

import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from igmc_pipeline.server.messages import MAX_BODY

OPEN_PATHS = "/", "/page.js", "/page.css", "/health", "/openapi.json"  # they hold no data


def name_in(host: str) -> str:
    return re.sub(r":\d+$", "", host).strip("[].").lower()


@dataclass(frozen=True)
class Access:
    token: str | None = None
    names: frozenset[str] = frozenset()  # of this server, besides localhost
    is_local: bool = True  # whether it listens on loopback alone

    def knows(self, host: str) -> bool:
        """A hostile page can make a name of its own lead here, but not an address."""
        name = name_in(host)
        with suppress(ValueError):
            if ip_address(name).is_loopback or not self.is_local:
                return True
        own = "localhost" if self.is_local else socket.gethostname().lower()
        return name in {"localhost", own, *self.names}

    def admits(self, authorization: str) -> bool:
        if not self.token:
            return True
        scheme, _, token = authorization.partition(" ")
        is_right = secrets.compare_digest(token.strip().encode("latin-1"), self.token.encode())
        return is_right and scheme.lower() == "bearer"


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            status, detail = refusal
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"detail": detail}, status, headers)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self.access.knows(host):
            return 400, "the Host header does not name this server: start it with --allow-host NAME"
        if scope["method"] not in ("GET", "HEAD") and (
            origin not in (None, f"http://{host}", f"https://{host}")
            or headers.get("sec-fetch-site") in ("cross-site", "same-site")
        ):
            return 403, "pages from other origins may not use this server"
        if scope["path"] not in OPEN_PATHS and not self.access.admits(
            headers.get("authorization", "")
        ):
            return 401, "send the server's token, as the header Authorization: Bearer TOKEN"
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return 413, f"the body is larger than {MAX_BODY:,} bytes: send smaller batches"
        return None
