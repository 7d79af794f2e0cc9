"""What routes on every subject take: a body with no unknown key, and the parameters for paging."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, BeforeValidator, ConfigDict

from ...config.filters import LAST_POSITION
from ...config.values import as_list

Limit = Annotated[int, Query(ge=1, le=500, description="The most to return, counting back from the newest.")]
Before = Annotated[int | None, Query(ge=1, le=LAST_POSITION, description="The `next_before` of the last page.")]
OneOrMore = Annotated[list[str], BeforeValidator(as_list)]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")
