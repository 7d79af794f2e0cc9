"""New names from a template, such as `{date} Holiday {n}`."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, NamedTuple, cast

from pydantic import AfterValidator

from ....engine.core.arguments import Text
from ....engine.core.path_policy import fold
from ...system.files import open_plain
from .file_types import category

_FIELD = re.compile(r"\{(name|ext|n|date|time)\}|\{date:((?:%[A-Za-z]|[^{}%])+)\}")


def _checked(template: str) -> str:
    if not template.strip() or {*"{}/\0", os.sep} & {*_FIELD.sub(lambda field: field[2] or "", template)}:
        raise ValueError("should be a name with no folder, and only {name}, {ext}, {n}, {date}, {time} or {date:%Y%m}")
    return template.strip()


NameTemplate = Annotated[Text, AfterValidator(_checked)]


class Renamed(NamedTuple):
    path: str
    name: str
    is_dated_by_its_file: bool  # It is a photo that holds no date of its own.


def named_by(template: str, paths: Sequence[str]) -> list[Renamed]:
    """The files are all in one folder. They are numbered by date if the template has one, and otherwise by name.

    A name that is taken gets a number, because Sayso never overwrites.
    """
    has_date = "{date" in template or "{time}" in template
    own_dates = {path: _taken_at(path) if has_date else None for path in paths}
    dates = {path: own or _modified_at(path) for path, own in own_dates.items()}
    taken = {fold(name) for name in os.listdir(os.path.dirname(paths[0]))} if paths else set[str]()
    found, last_numbers = list[Renamed](), dict[str, int]()
    paths = sorted(paths, key=_as_people_sort)
    for number, path in enumerate(sorted(paths, key=dates.__getitem__) if has_date else paths, start=1):
        wanted = name = _filled_in(template, path, dates[path], f"{number:0{len(str(len(paths)))}}")
        stem, ending = os.path.splitext(wanted)
        if re.fullmatch(rf"{re.escape(stem)}(?:-[0-9]+)?{re.escape(ending)}", os.path.basename(path)):
            continue
        while fold(name) in taken:
            last_numbers[wanted] = last_numbers.get(wanted, 1) + 1
            name = f"{stem}-{last_numbers[wanted]}{ending}"
        taken.add(fold(name))
        found.append(Renamed(path, name, has_date and not own_dates[path] and _is_a_photo(path)))
    return found


def _as_people_sort(path: str) -> list[str | int]:
    """`IMG 2` comes before `img 10`."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", fold(path)))]


def _filled_in(template: str, path: str, date: datetime, number: str) -> str:
    """A file keeps its ending, whether or not the template says so."""
    stem, ending = os.path.splitext(os.path.basename(path))
    values = {"name": stem, "ext": ending, "n": number, "date": f"{date:%Y-%m-%d}", "time": f"{date:%H.%M.%S}"}
    name = _FIELD.sub(
        lambda field: values.get(field[1]) or (date.strftime(field[2]) if field[2] else ""),
        template.replace(".{ext}", "{ext}"),
    )
    # A template that starts with the old name and has an ending of its own is meant to change the ending.
    has_ending = "{ext}" in template or fold(name).endswith(fold(ending)) or re.fullmatch(r"\{name\}\.\w+", template)
    return name if has_ending else name + ending


def _is_a_photo(path: str) -> bool:
    return category(os.path.basename(path)) == "Images"


def _taken_at(path: str) -> datetime | None:
    """When a photo was taken, by the camera's own clock."""
    import exifread

    logging.getLogger("exifread").setLevel(logging.ERROR)  # It warns of every file that has no such data.
    if _is_a_photo(path) and not os.path.islink(path):
        # Whatever stops the parser means that the file has no date that can be read.
        with suppress(Exception), open_plain(path, 65_536) as file:
            tags: Any = exifread.process_file(cast("Any", file), details=False, extract_thumbnail=False)
            written = str(tags.get("EXIF DateTimeOriginal") or tags["EXIF DateTimeDigitized"])
            return datetime.strptime(written.strip(), "%Y:%m:%d %H:%M:%S").astimezone()
    return None


def _modified_at(path: str) -> datetime:
    return datetime.fromtimestamp(min(max(os.lstat(path).st_mtime, 86_400), 2**37)).astimezone()
