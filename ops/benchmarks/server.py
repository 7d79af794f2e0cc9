"""50 subscribers to the event stream, while 8 clients propose and approve, on loopback."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import httpx2

from sayso.adapters.app.access_tokens import Credentials
from sayso.adapters.app.wiring import open_operator
from sayso.adapters.config.settings import load_settings

from .measuring import plant, scratch_home

SUBSCRIBERS, CLIENTS, CARDS_EACH = 50, 8, 100
_CARDS = CLIENTS * CARDS_EACH


async def _subscribe(client: httpx2.AsyncClient, last: int, ready: asyncio.Barrier, delays: list[float]) -> bool:
    seen: list[int] = []
    async with client.stream("GET", "/events/stream") as stream:
        await ready.wait()
        async for line in stream.aiter_lines():
            if line.startswith("data: "):
                seen.append((event := json.loads(line[6:]))["position"])
                if event["type"].startswith("card."):
                    delays.append(time.time() - datetime.fromisoformat(event["time"]).timestamp())
                if len(seen) == last:
                    break
    return seen == list(range(1, last + 1))


async def _decide(
    client: httpx2.AsyncClient, paths: list[Path], ready: asyncio.Barrier, statuses: Counter[int]
) -> None:
    await ready.wait()
    for path in paths:
        made = await client.post("/plans", json={"cards": [{"action": "trash", "args": {"paths": [str(path)]}}]})
        approved = await client.post(f"/cards/{made.raise_for_status().json()['cards'][0]['id']}/approve")
        statuses.update([made.status_code, approved.raise_for_status().status_code])


async def _load(url: str, token: str, paths: list[Path], head: int) -> None:
    ready, delays, statuses = asyncio.Barrier(SUBSCRIBERS + CLIENTS), list[float](), Counter[int]()
    headers, limits = {"Authorization": f"Bearer {token}"}, httpx2.Limits(max_connections=None)
    async with httpx2.AsyncClient(base_url=url, headers=headers, limits=limits, timeout=60, trust_env=False) as client:
        began = time.perf_counter()
        whole, _ = await asyncio.gather(
            asyncio.gather(*(_subscribe(client, head + 2 * _CARDS, ready, delays) for _ in range(SUBSCRIBERS))),
            asyncio.gather(*(_decide(client, paths[n::CLIENTS], ready, statuses) for n in range(CLIENTS))),
        )
        seconds = time.perf_counter() - began
    cuts = statistics.quantiles(delays, n=100)
    print(f"{sum(whole)} of {SUBSCRIBERS} subscribers got all {head + 2 * _CARDS:,} events, in order and once")
    print(f"Answers by status: {dict(statuses)}; {_CARDS / seconds:.0f} cards proposed and approved a second")
    print(f"From an event to its subscriber: median {cuts[49] * 1000:.0f} ms, 99th percentile {cuts[98] * 1000:.0f} ms")


def run() -> None:
    with scratch_home() as root:
        os.environ["SAYSO_REQUESTS_PER_MINUTE"] = "1000000"
        paths = plant(root / "home/tree", _CARDS)
        with open_operator(settings := load_settings()) as operator:
            operator.allow(str(root / "home/tree"))
            token = Credentials(settings.home, operator).create("bench", "reviewer")
            head = len(operator.events(0, 100))
        command = [sys.executable, "-m", "sayso", "serve", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = next(line for line in server.stdout if "/sign-in" in line).partition("/sign-in")[0]
                asyncio.run(_load(f"{url}/api/v1", token, paths, head))
            finally:
                server.terminate()
