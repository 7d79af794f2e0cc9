"""Real cards on real files, under kills, full disks, a locked store and clock steps."""

import json
import os

from support.processes import in_namespaces
from support.sandbox import rehearses
from support.trials import CARDS

CYCLES, SEED = int(os.environ.get("CYCLES", 12)), int(os.environ.get("SEED", 1))


@rehearses
def test_nothing_is_unapproved_repeated_or_lost(scratch):
    code = f"""
        import json
        from support.file_soak import soak
        (root / "seen").write_text(json.dumps(soak(root, {CYCLES}, {SEED})))
    """
    in_namespaces(code, seconds=120 + CYCLES)
    for name, figures in (seen := json.loads((scratch / "seen").read_text())).items():
        print(f"{name}: {figures}")
    assert (seen["faults"], seen["unlogged"], seen["projections"], seen["crashes"]) == ([], [], [], "")
    assert not {"log_tampered", "store_corrupt", "snapshot_damaged"} & seen["errors"].keys()
    assert not any("running" in statuses for statuses in seen["cards"].values())
    if CYCLES >= 10_000:
        # The faults were felt, and not merely injected.
        assert {"disk_full", "store_busy", "expired"} <= seen["errors"].keys()
        assert all("unknown" in seen["cards"][kind] and "done" in seen["cards"][f"after {kind}"] for kind in CARDS)
        assert all({"unknown", "done"} <= seen["cards"][kind].keys() for kind in ("push", "running"))
