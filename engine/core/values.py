"""The base class of every stored value, and the JSON types that values hold."""

from pydantic import BaseModel, ConfigDict, JsonValue

JsonObject = dict[str, JsonValue]

# A figure's name ends in its unit, such as `_bytes` or `_percent`, and that decides how it is formatted.
Figures = dict[str, bool | int | float | str | None]


class Frozen(BaseModel):
    # Building each schema on first use keeps short commands quick to start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
