"""Joining admission, the API and the pages into one application."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ...engine.core.errors import BadInput, Failure, SaysoError, system_failure
from ...engine.core.next_step import suggest
from ...engine.views.base import View
from .admission import HEALTH, Admission, is_page
from .api import auditing, deciding, feed, proofs, proposing, schedules, workspaces
from .callers import Anyone
from .openapi import ERRORS, described, json_document
from .pages import rendering, routes, signing_in
from .query_checks import check_query
from .responses import answer, document
from .site import Site

API = "/api/v1"


class Health(View):
    ok: bool


def _explain(request: Request, error: SaysoError) -> Response:
    credential = getattr(request.state, "credential", None)
    error = error if credential and credential.role == "reviewer" else error.redacted()
    response = rendering.error_page(request, error) if is_page(request) else answer({"cards": []}, error)
    response.headers.update(
        {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}.get(response.status_code, {})
    )
    return response


def _as_ours(error: Exception) -> SaysoError:
    if isinstance(error, SaysoError):
        return error
    if isinstance(error, RequestValidationError):
        problems = (f"{' '.join(map(str, each['loc']))[:200]}: {each['msg']}" for each in error.errors()[:3])
        return BadInput("bad_argument", f"{'; '.join(problems)}.", f"See: {API}/openapi.json")
    if isinstance(error, HTTPException):
        code = "unknown_route" if error.status_code in (404, 405) else "malformed"
        return BadInput(code, f"{error.detail}.", f"The routes are in {API}/openapi.json")
    if isinstance(error, OSError):
        return system_failure(error)
    logging.getLogger("sayso").error("A request failed", exc_info=error)
    return Failure("internal_error", f"Sayso hit an internal error ({type(error).__name__}).", "See its output.")


def _handle(request: Request, error: Exception) -> Response:
    return _explain(request, _as_ours(error))


def _health(request: Request) -> Response:
    """Whether the log can be read and has not lost its end. It needs no token, and so gives no cause."""
    try:
        request.app.state.site.operator.check_head()
    except SaysoError:
        return answer(
            Health(ok=False), Failure("unhealthy", "The store cannot be used.", suggest("See", "doctor")), 503
        )
    return answer(Health(ok=True))


def build_app(site: Site, hosts: Collection[str]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncGenerator[None]:
        following = asyncio.create_task(site.hub.follow())
        yield
        site.hub.close()
        await following

    app = FastAPI(
        title="Sayso",
        version=version("sayso"),
        openapi_url=None,
        responses=ERRORS,
        lifespan=lifespan,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site = site

    def openapi(caller: Anyone) -> Response:
        """This OpenAPI description."""
        return document(described(app.openapi()))

    for path in HEALTH:
        app.get(
            path,
            name="health",
            response_model=Health,
            include_in_schema=path.startswith(API),
            openapi_extra={"security": []},
        )(_health)
        app.head(path, include_in_schema=False)(_health)
    description = json_document("An OpenAPI 3.1 description", "openapi", "info", "paths")
    app.get(f"{API}/openapi.json", responses=description, dependencies=[Depends(check_query)])(openapi)
    for part in (proposing, deciding, workspaces, schedules, feed, auditing, proofs):
        app.include_router(part.router, prefix=API, dependencies=[Depends(check_query)])
    for router in (*routes.ROUTERS, signing_in.router):
        app.include_router(router, include_in_schema=False)
    for kind in (SaysoError, RequestValidationError, HTTPException, OSError, Exception):
        app.add_exception_handler(kind, _handle)
    app.add_middleware(Admission, site=site, hosts=hosts, policy=rendering.content_policy(), explain=_explain)
    return app
