"""Making something happen at an exact point of a run."""

from contextlib import contextmanager


def after_calls_of(monkeypatch, module, name, act):
    original = getattr(module, name)

    def call_then_act(*given, **options):
        result = original(*given, **options)
        act()
        return result

    monkeypatch.setattr(module, name, call_then_act)


def raising(error):
    def fail(*arguments, **options):
        raise error

    return fail


def before_each_lock(monkeypatch, host, act, *, has_waited=True):
    """Make something happen between a run's first look at its plan and its taking a lock."""
    lock = host.lock

    @contextmanager
    def act_then_lock(name, progress):
        act(name)
        with lock(name, progress):
            yield has_waited

    monkeypatch.setattr(host, "lock", act_then_lock)


def is_locked(world, path):
    """Whether a card that changes this path would have to wait."""
    try:
        with world.runtime.host.lock_paths([str(path)], raising(BlockingIOError())):
            return False
    except BlockingIOError:
        return True
