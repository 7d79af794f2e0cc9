"""Format 2 changes no table.

Its events have types and fields that a release of format 1 would misread. This revision makes such a release refuse the
store untouched.
"""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    pass
