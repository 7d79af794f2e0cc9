"""Signing a browser in and out. It keeps its token in its storage, which only Sayso's own origin can read."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ..admission import SIGN_IN, unauthorized
from ..callers import LogReader
from ..responses import answer
from ..site import Site
from .rendering import page

router = APIRouter()


@router.get(SIGN_IN)
def sign_in_by_link(request: Request, code: str = "") -> Response:
    site: Site = request.app.state.site
    if token := site.credentials.redeem(code):
        return page(request, "sign_in", {"error": None, "token": token})
    if code and request.state.credential:
        return RedirectResponse("/", 303)
    raise unauthorized("That link has been used, or is over an hour old.") if code else unauthorized()


@router.post(SIGN_IN)
def check_token(caller: LogReader) -> Response:
    return answer({})


@router.post("/sign-out")
def sign_out(caller: LogReader) -> Response:
    # A token with an expiry came from a sign-in link and belongs to this browser alone, so signing out revokes it.
    if caller.credential.expires_at:
        caller.site.credentials.revoke(caller.credential.name, keeps_approvals=True)
    return answer({})
