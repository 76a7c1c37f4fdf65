"""Checking a tanker: a frame beside YOLOv3 at its published size, and the service's replies while it detects."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from cranepilot.app.bench.figure import Figure, median_ms
from cranepilot.app.depot.client import Client, NoAnswer
from cranepilot.app.depot.stage import StagedCamera, exposures, staged_service
from cranepilot.app.threads import inference_threads
from cranepilot.app.timing import Durations
from cranepilot.app.wiring import can_train
from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.sim.synth.tankers import staged_bay
from cranepilot.vision.detector import candidates
from cranepilot.vision.inspection.hookup import Order, Rules
from cranepilot.vision.inspection.tanker import TankerChecker
from cranepilot.vision.presets import PRESETS, DetectorPreset
from cranepilot.vision.runtime import Network

_CAMERA_HZ, _REQUESTS, _APART_S, _PATIENCE_S = 25, 2000, 0.004, 5.0


def figures(models: Path | None) -> Iterator[Figure]:
    checker = TankerChecker(Rules(), models, inference_threads())
    order, _, _, hooked = staged_bay(wrong=False)
    peer_ms = _published_ms(checker.detector.labels, hooked) if can_train() else None
    for size_px in ((960, 540), (1920, 1080)):
        our_ms = median_ms(checker.check, [(cv2.resize(hooked, size_px), order)], 60)
        figure = Figure("tanker verdict, {} x {} frame".format(*size_px), our_ms, "ms")
        yield figure.beside("YOLOv3 at 416 px", peer_ms) if peer_ms else figure
    try:
        yield from _replies(models, order, hooked)
    except NoAnswer as error:
        raise InputError(f"the service cannot be timed: {error}") from error


def _published_ms(labels: tuple[str, ...], image: Image) -> float:
    """The network alone, on a picture that is already scaled: random weights cost the same, but find nothing."""
    from cranepilot.vision.training.export import build, export

    preset = DetectorPreset.model_validate(PRESETS["paper"]["tanker"].model_dump() | {"classes": labels})
    assert preset.input_px
    with TemporaryDirectory() as folder:
        export(build(preset), preset, path := Path(folder, "tanker.onnx"))
        network = Network(path, DetectorPreset, inference_threads(), "tanker")
    scale = preset.input_px / image.shape[1]
    return median_ms(candidates, [(network, cv2.resize(image, None, fx=scale, fy=scale), 1.0, 0.999)], 9)


def _replies(models: Path | None, order: Order, hooked: Image) -> Iterator[Figure]:
    """Round trips for the labels and the verdict, from this process, which is also the camera."""
    trips = Durations()
    with (
        TemporaryDirectory() as folder,
        StagedCamera(_CAMERA_HZ) as camera,
        staged_service(camera, Path(folder), models) as (_, host, port),
        Client(host, port, _PATIENCE_S, tries=2) as client,
    ):
        camera.showing = exposures(hooked)
        client.start(1, tuple(order.compartment_by_arm.items()), order.compartments or 0)
        until_s = time.monotonic() + _PATIENCE_S
        while not _frames(client) and time.monotonic() < until_s:
            time.sleep(0.05)
        frames, began_s = _frames(client), time.perf_counter()
        for _ in range(_REQUESTS):
            time.sleep(_APART_S)
            asked_s = time.perf_counter()
            client.result(1)
            trips.add(time.perf_counter() - asked_s)
        rate_hz = (_frames(client) - frames) / (time.perf_counter() - began_s)
    for name, value_ms in (trips.summary_ms() or {}).items():
        yield Figure(f"tanker UDP reply while detecting, {name}", value_ms, "ms")
    yield Figure(f"frames judged meanwhile, of {_CAMERA_HZ}", round(rate_hz, 1), "a second")


def _frames(client: Client) -> int:
    counts = client.status().counts
    assert counts
    return counts.frames
