"""A lock between threads and processes, which ends when its holder does."""

import os
import sys
import time

_POLL_SECONDS = 0.002

if sys.platform == "win32":
    from filelock import FileLock, Timeout

    class Lock:
        def __init__(self, path: str) -> None:
            self._lock = FileLock(path)

        def acquire(self, seconds: float) -> bool:
            try:
                self._lock.acquire(timeout=seconds)
            except Timeout:
                return False
            return True

        def release(self) -> None:
            self._lock.release()

else:
    import fcntl

    class Lock:
        """For the locks that every write takes, where filelock's own work would be a fifth of a cycle."""

        def __init__(self, path: str) -> None:
            self._path = path
            self._descriptor = -1

        def acquire(self, seconds: float) -> bool:
            descriptor, deadline = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600), None
            try:
                while True:
                    try:
                        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    except BlockingIOError:
                        deadline = deadline or time.monotonic() + seconds
                        if time.monotonic() >= deadline:
                            return False
                        time.sleep(_POLL_SECONDS)
                    else:
                        self._descriptor, descriptor = descriptor, None
                        return True
            finally:
                if descriptor is not None:
                    os.close(descriptor)

        def release(self) -> None:
            descriptor = self._descriptor
            # Closing alone would not do, if an action has forked.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)
