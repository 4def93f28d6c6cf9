"""What Prometheus reads. Labels name routes, and never ids."""

import time
from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from igmc_pipeline.server.lanes import Lane
from igmc_pipeline.server.live import Live

SECONDS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10


class Metrics:
    def __init__(self, live: Live, lanes: Iterable[Lane]) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self._requests = Counter("igmc_requests", "Answers.", ["route", "status"], registry=own)
        self._seconds = Histogram(
            "igmc_request_seconds", "Time to answer.", ["route"], buckets=SECONDS, registry=own
        )
        self.store_up = Gauge("igmc_store_up", "1 while the store can be read.", registry=own)
        position = Gauge("igmc_log_position", "How far the log has been read.", registry=own)
        position.set_function(lambda: live.state.position)
        waiting = Gauge("igmc_waiting", "Requests queued or at work.", ["lane"], registry=own)
        for lane in lanes:
            waiting.labels(lane.name).set_function(lambda lane=lane: lane.waiting)  # type: ignore[misc]

    def measured(self, app: ASGIApp) -> ASGIApp:
        async def call(scope: Scope, receive: Receive, send: Send) -> None:
            start = time.perf_counter()

            async def send_counted(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route = getattr(scope.get("route"), "path_format", "none")
                    self._requests.labels(route, message["status"]).inc()
                    self._seconds.labels(route).observe(time.perf_counter() - start)
                await send(message)

            await app(scope, receive, send_counted)

        return call
