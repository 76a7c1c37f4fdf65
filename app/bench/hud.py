"""What viewers cost the loop, and how fresh their views are: the same `hil` move with none, and with ten."""

import json
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from cranepilot.app.bench.figure import Figure
from cranepilot.core.errors import InputError
from cranepilot.sim.hil.cable import LOOPBACK, free_port

_VIEWERS, _ROUNDS = 10, 3
_RETRY_S = 0.1
_SETTLING_VIEWS = 5

Arrivals = list[tuple[float, float]]  # when each view came, and how long after its tick


def figures(_models: Path | None) -> Iterator[Figure]:
    alone, watched = zip(*((_move(0), _move(_VIEWERS)) for _ in range(_ROUNDS)), strict=True)
    yield Figure("hil tick p99, no viewer", statistics.median(p99_ms for p99_ms, _ in alone), "ms")
    yield Figure("hil tick p99, ten viewers, one stalled", statistics.median(p99_ms for p99_ms, _ in watched), "ms")
    viewers = [np.array(arrivals[_SETTLING_VIEWS:]) for _, each in watched for arrivals in each]
    rate = statistics.median((len(views) - 1) / np.ptp(views[:, 0]) for views in viewers)
    yield Figure("views that each viewer gets", round(float(rate), 1), "a second")
    yield Figure("a view's age on arrival, p99", round(float(np.percentile(np.vstack(viewers)[:, 1], 99)), 1), "ms")


def _move(viewers: int) -> tuple[float, list[Arrivals]]:
    port, over = free_port(), threading.Event()
    command = [sys.executable, "-m", "cranepilot.app", "hil", "--headless", "--json", "--hud-port", str(port)]
    with ThreadPoolExecutor(_VIEWERS) as pool:
        watching = [pool.submit(_watch, port, over, stalls=number == 0) for number in range(viewers)]
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        finally:
            over.set()
    if done.returncode:
        raise InputError("`hil` did not land, so the HUD cannot be timed; run `cranepilot hil` to see why")
    return json.loads(done.stdout)["tick_ms"]["p99"], [each.result() for each in watching[1:]]


def _watch(port: int, over: threading.Event, stalls: bool) -> Arrivals:
    arrivals: Arrivals = []
    while not over.wait(_RETRY_S):
        with (
            suppress(OSError, WebSocketException),
            connect(f"ws://{LOOPBACK}:{port}/live", proxy=None, max_queue=1, close_timeout=0) as live,
        ):
            live.recv()
            while not over.is_set():
                asked_s = time.monotonic()
                live.send("next")
                if stalls:  # it keeps asking and never reads
                    over.wait(_RETRY_S / 2)
                elif (answer := json.loads(live.recv()))["view"]:
                    now_s = time.monotonic()
                    arrivals.append((now_s, 1000 * (now_s - asked_s) - answer["waited_ms"] + answer["age_ms"]))
    return arrivals
