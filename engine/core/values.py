"""The base of every stored value."""

from pydantic import BaseModel, ConfigDict, JsonValue

JsonObject = dict[str, JsonValue]

# Names end in their unit (`_bytes`, `_percent`), which is how they are formatted.
Figures = dict[str, bool | int | float | str | None]


class Frozen(BaseModel):
    # Building each schema on first use keeps short commands quick to start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
