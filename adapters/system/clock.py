"""The system's two clocks."""

import sys
import time
from functools import cache

from ...engine.core.token import Moment


@cache
def boot_id() -> str:
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip()
    except OSError:
        import psutil

        # Without a boot id, the boot time stands in. It moves when the clock is stepped, which only makes tokens expire
        # early.
        return str(round(psutil.boot_time() / 60))


def _uptime_nanoseconds() -> int:
    """A clock that cannot be set, and that keeps counting while the machine sleeps."""
    if sys.platform == "linux":
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    if sys.platform == "darwin":
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    return time.monotonic_ns()


def system_clock() -> Moment:
    return Moment(wall=time.time_ns() // 1000, boot=boot_id(), uptime=_uptime_nanoseconds() // 1000)
