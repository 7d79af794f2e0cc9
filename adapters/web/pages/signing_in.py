"""Signing a browser in and out. It keeps its token in its storage, which only Sayso's own origin can read."""

import secrets
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import RedirectResponse

from ....engine.core.errors import SaysoError
from ..admission import AT_THE_PROVIDER, FROM_THE_PROVIDER, SIGN_IN, unauthorized
from ..callers import LogReader
from ..provider import Provider
from ..responses import answer
from ..site import Site
from .rendering import origin_of, page

router = APIRouter()


@router.get(SIGN_IN)
def sign_in_by_link(request: Request, code: str = "") -> Response:
    site: Site = request.app.state.site
    if token := site.credentials.redeem(code):
        return page(request, "sign_in", {"error": None, "token": token})
    if code and request.state.credential:
        return RedirectResponse("/", 303)
    raise unauthorized("That link has been used, or is over an hour old.") if code else unauthorized()


@router.get(AT_THE_PROVIDER)
def leave_for_the_provider(request: Request) -> Response:
    secret = secrets.token_hex(32)
    return _as_json(lambda: {"secret": secret, "url": _provider(request).address_for(secret, _return_to(request))})


@router.get(FROM_THE_PROVIDER)
def return_from_the_provider(request: Request, sayso_sign_in: Annotated[str | None, Header()] = None) -> Response:
    """The page that the provider sends the browser to asks for the same address again, with that tab's secret."""

    def signed_in() -> dict[str, str]:
        person = _provider(request).person(sayso_sign_in or "", request.query_params, _return_to(request))
        return {"token": request.app.state.site.credentials.sign_in(*person)}

    return _as_json(signed_in) if sayso_sign_in else page(request, "sign_in", {"error": None, "token": None})


def _as_json(work: Callable[[], dict[str, str]]) -> Response:
    try:
        return answer(work())
    except SaysoError as error:
        return answer({}, error)


def _provider(request: Request) -> Provider:
    site: Site = request.app.state.site
    if site.provider is None:
        raise unauthorized("This server has no provider to sign in with.")
    return site.provider


def _return_to(request: Request) -> str:
    return origin_of(request) + FROM_THE_PROVIDER


@router.post(SIGN_IN)
def check_token(caller: LogReader) -> Response:
    return answer({})


@router.post("/sign-out")
def sign_out(caller: LogReader) -> Response:
    if caller.credential.is_a_browsers:
        caller.site.credentials.revoke(caller.credential.name, keeps_approvals=True)
    return answer({})
