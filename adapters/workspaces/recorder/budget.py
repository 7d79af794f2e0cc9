"""What a run has spent, by the usage that its replies report."""

import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module


def load_prices_meanwhile() -> None:
    """The prices take a fifth of a second to load, which the agent's own start hides."""
    threading.Thread(target=import_module, args=["genai_prices.data"], daemon=True).start()


def price_of(models: tuple[str, ...], usage: Mapping[str, int]) -> float | None:
    """The price in dollars by the first of these names that is known, whoever serves the model."""
    from genai_prices import Usage, calc_price

    names = (each for model in models if model for each in (model, re.sub(r".*/|.*anthropic\.|-v\d:\d$", "", model)))
    read, written = usage.get("cache_read", 0), usage.get("cache_write", 0)
    counts = {"input_tokens": max(usage.get("input", 0), read + written), "output_tokens": usage.get("output", 0)}
    for name in names:
        with suppress(LookupError, ValueError):
            return float(
                calc_price(Usage(cache_read_tokens=read, cache_write_tokens=written, **counts), name).total_price
            )
    return None


class Budget:
    def __init__(self, dollars: float, ask: Callable[[float, float], float]) -> None:
        """`ask` is given what has been spent and how much more is wanted. It returns what a card allows, or refuses."""
        self.spent = 0.0
        self._each, self._limit, self._ask = dollars, dollars, ask
        self._asking = threading.Lock()

    def wait_for_room(self) -> None:
        with self._asking:
            if self.spent >= self._limit:
                self._limit = self.spent + self._ask(self.spent, self._each)
