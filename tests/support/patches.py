"""Making something happen at an exact point of a run."""


def after_calls_of(monkeypatch, module, name, act):
    original = getattr(module, name)

    def call_then_act(*given, **options):
        result = original(*given, **options)
        act()
        return result

    monkeypatch.setattr(module, name, call_then_act)


def raising(error):
    def fail(*arguments):
        raise error

    return fail
