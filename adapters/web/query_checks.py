"""Refusing a query that a route of the API would partly ignore. A misspelt filter would otherwise match everything."""

from typing import get_args, get_origin

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute

from ...engine.core.errors import BadInput, unknown_name


async def check_query(request: Request) -> None:
    route = request.scope.get("route")
    if not (request.scope["query_string"] and isinstance(route, APIRoute)):
        return
    fields = (each for each in get_flat_params(route.dependant) if isinstance(each.field_info, params.Query))
    kinds = {each.alias: each.field_info.annotation for each in fields}
    for name in request.query_params:
        if name not in kinds:
            raise unknown_name("query parameter of this route", name, kinds)
        takes_several = any(get_origin(each) in (list, tuple) for each in (kinds[name], *get_args(kinds[name])))
        if len(request.query_params.getlist(name)) > 1 and not takes_several:
            raise BadInput("bad_argument", f"The query parameter {name} is given more than once.", "Give it once.")
