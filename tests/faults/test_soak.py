import json
import os

from support.processes import in_namespaces

CYCLES, SEED = int(os.environ.get("CYCLES", 150)), int(os.environ.get("SEED", 1))


def test_soak(scratch):
    code = f"""
        import json
        from support.soak import soak
        from support.volumes import mount_small
        mount_small(root / "state", {20_000 + 10 * CYCLES})
        (root / "seen").write_text(json.dumps(soak(root, {CYCLES}, {SEED})))
    """
    in_namespaces(code, seconds=120 + CYCLES)
    print(seen := json.loads((scratch / "seen").read_text()))
    assert seen["effects"] >= CYCLES
    # The faults were felt, and not merely injected.
    assert ("store_busy" in seen["errors"], "expired" in seen["cards"], "token_used" in seen["errors"]) == (True,) * 3
    assert CYCLES < 1_000 or ("disk_full" in seen["errors"] and "unknown" in seen["cards"])
