"""One `train` command: which networks the labels can teach, from which weights, and with what else in the mix."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from cranepilot.app.cli.common import note, progress
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.vision.inspection.tanker import check_labels
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.presets import (
    LOCKHOLE_JOBS,
    PRESETS,
    READER_JOBS,
    AnchorMethod,
    BoxLoss,
    DetectorPreset,
    Head,
    Job,
    ReaderPreset,
    RimPreset,
)
from cranepilot.vision.runtime import Network, model_path
from cranepilot.vision.training.fitting import has_inboard
from cranepilot.vision.training.train import Run, checkpoint_of, teaches, train

_NEEDS = {
    "detector": "whole images with boxes or outlines",
    "rim": "masks or outlines",
    "number": "boxes round numbers",
    **dict.fromkeys(READER_JOBS, "a truth.jsonl with number, box_px and characters_px"),
    "damage": "boxes round damage",
    "tanker": "boxes round ports, couplers and number plates",
}
_MOST_REMINDERS = 3000
_ANCHOR = r"\s*([1-9][0-9]{0,3}(?:\.[0-9]+)?)[x×]([1-9][0-9]{0,3}(?:\.[0-9]+)?)\s*"


@dataclass(frozen=True)
class Order:
    out: Path
    network: Job | None
    steps: int
    start: Path | None
    preset: str | None  # None fine-tunes
    seed: int
    threads: int | None
    backbone: Path | None = None
    head: Head | None = None
    box_loss: BoxLoss | None = None
    anchors: str | None = None  # an AnchorMethod, or sizes such as 8x23,10x27


def train_networks(sets: list[list[LabelledImage]], order: Order) -> Iterator[tuple[Job, Path]]:
    wanted = [order.network] if order.network else LOCKHOLE_JOBS
    lockholes = wanted[0] in LOCKHOLE_JOBS
    lessons = {job: [teaches(job, images) for images in sets] for job in wanted}
    lessons = {
        job: found for job, found in lessons.items() if any(image.shapes for images in found for image in images)
    }
    if not lessons:
        needs = " or ".join(_NEEDS[job] for job in wanted)
        raise InputError(f"nothing to learn from: the training split needs {needs}")
    for image in (image for images in lessons.get("tanker", ()) for image in images):
        check_labels({shape.label for shape in image.shapes}, image.source)
    runs = {job: _run(job, order) for job in lessons}
    reminders = [] if order.preset or not lockholes or has_inboard(sets) else _reminders(order)
    paths = {job: order.out / f"{job}.onnx" for job in (LOCKHOLE_JOBS if lockholes else wanted)}
    for job, path in paths.items():
        if job not in lessons:
            if job in wanted:
                note(f"The {job} network is left as it is: it needs {_NEEDS[job]}.")
            if order.start and (own := order.start / path.name).exists() and not path.exists():
                with replacing(path) as scratch:
                    scratch.write_bytes(own.read_bytes())
            continue
        with progress(f"Training the {job} network", order.steps) as report:
            remark = train(runs[job], [*lessons[job], teaches(job, reminders)], path, report)
        if remark:
            note(remark)
        yield job, path
    # Kept until now, so that resuming does not train a finished network again.
    for job in lessons:
        checkpoint_of(paths[job]).unlink()


def _run(job: Job, order: Order) -> Run:
    if not order.preset:
        kind: Any = RimPreset if job == "rim" else ReaderPreset if job in READER_JOBS else DetectorPreset
        start = Network(model_path(job, order.start), kind, 1, job)
        run = Run(start.preset, order.steps, start.path, order.seed, order.threads)
    elif job in PRESETS[order.preset]:
        run = Run(PRESETS[order.preset][job], order.steps, None, order.seed, order.threads, order.backbone)
    else:
        raise InputError(f"--preset {order.preset} is only for --network {' and '.join(PRESETS[order.preset])}")
    if order.backbone and (run.start or not getattr(run.preset, "pretrained", False)):
        raise InputError("--backbone is only for a --preset that starts from published weights; leave it out")
    if isinstance(run.preset, DetectorPreset):
        return replace(run, preset=_varied(run.preset, order))
    if order.network and (order.head or order.box_loss or order.anchors):
        raise InputError(f"--head, --box-loss and --anchors are for detectors, not for --network {job}")
    return run


def _varied(preset: DetectorPreset, order: Order) -> DetectorPreset:
    if order.head and (not order.preset or preset.frozen):
        raise InputError("--head changes the network, so it needs a --preset, and one that is not on DINOv2")
    changes: dict[str, object] = {"head": order.head or preset.head, "box_loss": order.box_loss or preset.box_loss}
    if order.anchors in get_args(AnchorMethod):
        changes |= {"fit_anchors": True, "anchor_method": order.anchors}
    elif order.anchors:
        sizes = [re.fullmatch(_ANCHOR, own) for own in order.anchors.split(",")]
        anchors_px = sorted(((float(size[1]), float(size[2])) for size in sizes if size), key=math.prod)
        if not len(anchors_px) == len(sizes) == len(preset.anchors_px):
            count = len(preset.anchors_px)
            raise InputError(f"--anchors should be k-means, k-means++, or {count} sizes in pixels, as in 8x23,10x27")
        changes |= {"fit_anchors": False, "anchors_px": tuple(anchors_px)}
    return preset.model_copy(update=changes)


def _reminders(order: Order) -> list[LabelledImage]:
    """Rendered tiles. On a site's images alone, the networks would forget other light, and which way castings face."""
    from cranepilot.sim.synth.lockholes import write_samples

    folder, count = order.out / "rendered", min(_MOST_REMINDERS, 10 + 2 * order.steps)
    note(f"Mixing in {count} rendered images, in {folder}, so that the networks keep what they know.")
    with progress("Rendering", count) as report:
        for done in write_samples(folder, count, order.seed, None, order.threads):
            report(done, "")
    return read_labelled(folder)
