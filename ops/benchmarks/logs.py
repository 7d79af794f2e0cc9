"""Large logs. One real cycle is copied under new ids, through the store and the projections, in few transactions."""

import os
import re
from pathlib import Path

from sayso import Sayso
from sayso.adapters.app.journal import open_journal
from sayso.adapters.config.settings import load_settings
from sayso.engine.log.projections.fold import project

from .measuring import cycle, nothing

_CYCLES_PER_COMMIT = 2_000


def build_log(home: Path, events: int) -> None:
    with Sayso.open(home) as sayso:
        sayso.action(nothing)
        cycle(sayso)
    with open_journal(load_settings(os.environ | {"SAYSO_HOME": str(home)}), "bench") as journal:
        with journal.read() as log:
            model = list(log.reader.records())
        ids = re.compile(f'(?<=")(?:{model[0].stream}|{model[0].fields()["plan"]})(?=")')
        cycles = range(1, events // len(model))
        for start in range(0, len(cycles), _CYCLES_PER_COMMIT):
            with journal.write() as entry:
                for _ in cycles[start : start + _CYCLES_PER_COMMIT]:
                    # The new ids are random like real ones, but longer, so that none can clash with a real one.
                    suffix = os.urandom(6).hex()
                    for record in model:
                        head, data = entry.writer.head(), ids.sub(lambda found, s=suffix: found[0][0] + s, record.data)
                        record = record._replace(position=head.position + 1, stream=f"c{suffix}", data=data)
                        entry.writer.append(record := record.chained_to(head.hash))
                        project(entry.projections, record, record.event())
