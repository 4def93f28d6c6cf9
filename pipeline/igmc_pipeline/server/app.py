"""The routes."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json
from starlette.types import ASGIApp

from igmc.errors import IgmcError
from igmc_pipeline.server import answers, messages
from igmc_pipeline.server.database import StoreError
from igmc_pipeline.server.guard import Access, Guard
from igmc_pipeline.server.lanes import BusyError
from igmc_pipeline.server.live import Live
from igmc_pipeline.server.service import Service
from igmc_pipeline.server.store import Outcome

PAGE = Path(__file__).with_name("page")
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
PROBLEMS = {
    400: "The body cannot be read, or the Host header is wrong.",
    401: "The token is missing or wrong.",
    403: "A page from another origin asked.",
    404: "The path names no route, as when an id in it holds a line break.",
    409: "Another batch was stored under this id.",
    413: "The body is too large.",
    415: "The body is not marked as JSON.",
    422: "The request is invalid, or does not suit this model.",
    503: "The store is failing, or too much work is waiting.",
}
LONG_LIST = 512  # items to score, or in a history

InPath = Annotated[str, fastapi.Path(max_length=messages.MAX_ID, pattern=messages.ONE_LINE)]


def make_app(service: Service, access: Access) -> ASGIApp:
    app = FastAPI(
        title="igmc",
        summary="A recommender that learns from each rating as it arrives.",
        version=version("igmc"),
        docs_url=None,  # those pages load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=messages.MAX_BODY,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        lifespan=service.running,
        exception_handlers={IgmcError: _refused, RequestValidationError: _invalid},
        responses={
            status: {"model": messages.Problem, "description": text}
            for status, text in PROBLEMS.items()
        },
        generate_unique_id_function=lambda route: route.name,
    )
    # The guard has checked the token by now. This only declares it in the OpenAPI document.
    private: dict[str, Any] = {"dependencies": [Depends(HTTPBearer())] if access.token else []}

    @app.post("/recommend", response_model=messages.Listing, **private)
    async def recommend(asked: messages.Recommend) -> Response:
        """The best items that a user, or someone with this history, does not have yet."""
        size = max(asked.n, len(asked.candidates or ()), len(asked.history or ()))
        return _json(await service.read(answers.recommend, asked, is_slow=size > LONG_LIST))

    @app.post("/ratings", response_model=messages.Stored, **private)
    async def rate(batch: messages.Ratings) -> Response:
        """Store all of these, or none. A rating replaces its pair's last, and events add up."""
        rated = answers.checked(service.live.model, batch)
        outcome = await service.rate(rated) if rated.rows else Outcome.STORED
        return _json(answers.stored(len(rated.rows), outcome))

    @app.post("/predict", response_model=messages.Predictions, **private)
    async def predict(asked: messages.Predict) -> Response:
        """The rating of each pair."""
        return _json(await service.read(answers.predict, asked, is_slow=len(asked.pairs) > 64))

    @app.post("/similar", response_model=messages.Listing, **private)
    async def similar(asked: messages.Similar) -> Response:
        """The items most like this one."""
        return _json(await service.read(answers.similar, asked))

    @app.post("/explain", response_model=messages.Explanation, **private)
    async def explain(asked: messages.Pair) -> Response:
        """Which of the user's own ratings moved a prediction."""
        return _json(await service.read(answers.explain, asked, is_slow=True))

    @app.post("/items", response_model=messages.Stored, **private)
    async def describe(batch: messages.Items) -> Response:
        """Store the titles and features of items, new or known."""
        outcome = await service.write(answers.describe, batch) if batch.items else Outcome.STORED
        return _json(answers.stored(len(batch.items), outcome))

    @app.get("/items", response_model=messages.Matches, **private)
    async def search(
        q: Annotated[str, Query(max_length=200)] = "",
        n: Annotated[int, Query(ge=1, le=messages.MAX_N)] = 10,
    ) -> Response:
        """The most rated items whose title, or else id, holds all the words of `q`."""
        return _json(await service.read(answers.search, q, n, is_slow=True))

    @app.delete("/users/{id:path}", response_model=messages.Deleted, **private)
    async def delete_user(id: InPath) -> Response:
        """Remove a user's rows from the store, and their ratings from every answer."""
        await service.write(Live.delete_user, *answers.spelled([id]))
        return _json({"deleted": True})

    @app.delete("/items/{id:path}", response_model=messages.Deleted, **private)
    async def delete_item(id: InPath) -> Response:
        """Remove an item, with its ratings, title and features."""
        await service.write(Live.delete_item, *answers.spelled([id]))
        return _json({"deleted": True})

    @app.get("/model", response_model=messages.About, **private)
    async def about() -> Response:
        """The scale, and how much the model holds."""
        return _json(await service.quick.run(lambda: answers.about(service.live)))

    @app.get("/health", response_model=messages.Health)
    async def health() -> Response:
        """200 while reads are answered, which they are even if the store is failing."""
        is_well = service.can_read_store and service.can_write_store
        return _json({"status": "ok", "store": "ok" if is_well else "failing"})

    @app.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    @app.get("/page.js", include_in_schema=False)
    @app.get("/page.css", include_in_schema=False)
    async def page(request: Request) -> Response:
        name = request.scope["route"].path.removeprefix("/") or "index.html"
        return FileResponse(PAGE / name, headers=PAGE_HEADERS)

    return service.metrics.measured(Guard(app, access))


def _json(answer: answers.Answer) -> Response:
    return Response(to_json(answer, inf_nan_mode="null"), media_type="application/json")


async def _refused(_: Request, error: IgmcError) -> Response:
    if isinstance(error, StoreError | BusyError):
        return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "1"})
    # A remedy in terms of the commands' flags is of no use here.
    detail = str(error).partition(": ")[0] if " --" in str(error) else str(error)
    return JSONResponse(
        {"detail": detail}, 409 if isinstance(error, answers.ConflictError) else 422
    )


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    """Unlike FastAPI's own answer, this is short, and does not repeat the input."""
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "send the header Content-Type: application/json"}, 415)
    faults = [f"{'.'.join(map(str, e['loc']))[:200]}: {e['msg']}" for e in error.errors()[:3]]
    return JSONResponse({"detail": "; ".join(faults).encode(errors="replace").decode()}, 422)
