"""`tanker demo`: a right and a wrong hook-up, as the depot's main system would see them through the service."""

import time
from collections.abc import Callable, Generator, Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from cranepilot.app.depot.client import Client
from cranepilot.app.depot.messages import Doubt, Kind, Reply, Result
from cranepilot.app.depot.stage import StagedCamera, exposures, staged_service
from cranepilot.sim.synth.tankers import staged_bay
from cranepilot.vision.inspection.hookup import Order

_POLL_S, _PATIENCE_S = 0.05, 20.0
_UNDER_WAY_MS = 100  # a frame this soon after a change may still show the scene before


class Step(NamedTuple):
    scene: str
    reply: Reply
    as_expected: bool = True


class _Visit(NamedTuple):
    wrong: bool
    order: Order
    empty: Iterator[bytes]
    parked: Iterator[bytes]
    hooked: Iterator[bytes]


def play(images: Path, seed: int, models: Path | None) -> Generator[Step, None, None]:
    visits = []
    for wrong in (False, True):
        order, *scenes = staged_bay(wrong, seed)
        visits.append(_Visit(wrong, order, *map(exposures, scenes)))
    with (
        StagedCamera() as camera,
        staged_service(camera, images, models) as (_, host, port),
        Client(host, port) as client,
    ):
        yield Step("The main system sends its time", client.sync())
        for load, visit in enumerate(visits, 1):
            yield from _load(client, camera, load, visit)


def _is_not_yet_correct(result: Result) -> bool:
    """For a reason in the picture, not one of the service's own."""
    return result.verdict != "correct" and result.reason < Doubt.NO_LOAD


def _load(client: Client, camera: StagedCamera, load: int, visit: _Visit) -> Iterator[Step]:
    def watch(scene: str, jpegs: Iterator[bytes], expected: Callable[[Result], bool], words: str = "") -> Step:
        camera.showing, until_s = jpegs, time.monotonic() + _PATIENCE_S
        shown_ms = client.status().time_ms + _UNDER_WAY_MS
        while True:
            time.sleep(_POLL_S)
            reply = client.result(load)
            result = reply.result
            assert result
            settled = not result.frame_time_ms or (result.frame_time_ms > shown_ms and result.image)
            met = expected(result) and words in reply.text
            if (met and settled) or time.monotonic() > until_s:
                return Step(scene, reply, met)

    order, camera.showing = visit.order, visit.empty
    frozen = repeat(next(visit.hooked))
    pairs = tuple(order.compartment_by_arm.items())
    yield Step("The main system starts a load", client.start(load, pairs, order.compartments or 0))
    yield watch("The bay is empty", visit.empty, _is_not_yet_correct)
    yield watch("A truck parks", visit.parked, _is_not_yet_correct)
    if visit.wrong:
        yield watch("The driver hooks up wrongly", visit.hooked, lambda result: result.verdict == "wrong")
    else:
        yield watch("The driver hooks up as ordered", visit.hooked, lambda result: result.verdict == "correct")
        yield watch("The camera freezes", frozen, lambda result: result.reason == Doubt.CAMERA, "frozen")
        yield watch("The camera recovers", visit.hooked, lambda result: result.verdict == "correct")
    yield watch("The truck leaves", visit.empty, lambda result: result.reason == Doubt.TRUCK_LEFT)
    yield Step("The main system stops the load", client.command(Kind.STOP, load))
