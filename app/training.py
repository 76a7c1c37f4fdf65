"""One `train` command: which networks the labels can teach, from which weights, and with what else in the mix."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cranepilot.app.cli.common import note, progress
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.vision.detector import Detector
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.presets import LOCKHOLE_JOBS, PRESETS, READER_JOBS, Job, ReaderPreset
from cranepilot.vision.runtime import Network, model_path
from cranepilot.vision.training.fitting import has_inboard
from cranepilot.vision.training.train import Run, checkpoint_of, teaches, train

_NEEDS = {
    "detector": "whole images with boxes or outlines",
    "rim": "masks or outlines",
    "number": "boxes round numbers",
    **dict.fromkeys(READER_JOBS, "a truth.jsonl with number, box_px and characters_px"),
    "damage": "boxes round damage",
}
_MOST_REMINDERS = 3000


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
    if not order.preset and job in READER_JOBS:
        reader = Network(model_path(job, order.start), ReaderPreset, 1, job)
        run = Run(reader.preset, order.steps, reader.path, order.seed, order.threads)
    elif not order.preset:
        start = (
            Detector(job, order.start).network if job in ("number", "damage") else getattr(Networks(order.start), job)
        )
        run = Run(start.preset, order.steps, start.path, order.seed, order.threads)
    elif job in PRESETS[order.preset]:
        run = Run(PRESETS[order.preset][job], order.steps, None, order.seed, order.threads, order.backbone)
    else:
        raise InputError(f"--preset {order.preset} is only for --network {' and '.join(PRESETS[order.preset])}")
    if order.backbone and (run.start or not getattr(run.preset, "pretrained", False)):
        raise InputError("--backbone is only for a --preset that starts from published weights; leave it out")
    return run


def _reminders(order: Order) -> list[LabelledImage]:
    """Rendered tiles. On a site's images alone, the networks would forget other light, and which way castings face."""
    from cranepilot.sim.synth.lockholes import write_samples

    folder, count = order.out / "rendered", min(_MOST_REMINDERS, 10 + 2 * order.steps)
    note(f"Mixing in {count} rendered images, in {folder}, so that the networks keep what they know.")
    with progress("Rendering", count) as report:
        for done in write_samples(folder, count, order.seed, None, order.threads):
            report(done, "")
    return read_labelled(folder)
