"""One `train` command: which networks the labels can teach, from which weights, and with what else in the mix."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cranepilot.app.cli.common import note, progress
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.presets import JOBS, PRESETS, Job
from cranepilot.vision.training.train import Run, checkpoint_of, has_inboard, teaches, train

_NEEDS = {"detector": "whole images with boxes or outlines", "rim": "masks or outlines"}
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


def train_networks(sets: list[list[LabelledImage]], order: Order) -> Iterator[tuple[Job, Path]]:
    wanted = [job for job in JOBS if order.network in (None, job)]
    lessons = {job: [teaches(job, images) for images in sets] for job in wanted}
    lessons = {job: found for job, found in lessons.items() if any(image.holes for images in found for image in images)}
    if not lessons:
        needs = " or ".join(_NEEDS[job] for job in wanted)
        raise InputError(f"nothing to learn from: the training split needs {needs}")
    current = Networks(order.start)
    reminders = [] if order.preset or has_inboard(sets) else _reminders(order)
    paths = {job: order.out / f"{job}.onnx" for job in JOBS}
    for job, path in paths.items():
        if job not in lessons:
            if job in wanted:
                note(f"The {job} network is left as it is: it needs {_NEEDS[job]}.")
            if order.start and (own := order.start / path.name).exists() and not path.exists():
                with replacing(path) as scratch:
                    scratch.write_bytes(own.read_bytes())
            continue
        if order.preset:
            run = Run(PRESETS[order.preset][job], order.steps, None, order.seed, order.threads)
        else:
            run = Run(getattr(current, job).preset, order.steps, getattr(current, job).path, order.seed, order.threads)
        with progress(f"Training the {job} network", order.steps) as report:
            remark = train(run, [*lessons[job], teaches(job, reminders)], path, report)
        if remark:
            note(remark)
        yield job, path
    # Kept until now, so that resuming does not train a finished network again.
    for job in lessons:
        checkpoint_of(paths[job]).unlink()


def _reminders(order: Order) -> list[LabelledImage]:
    """Rendered tiles. On a site's images alone, the networks would forget other light, and which way castings face."""
    from cranepilot.sim.synth.lockholes import write_samples

    folder, count = order.out / "rendered", min(_MOST_REMINDERS, 10 + 2 * order.steps)
    note(f"Mixing in {count} rendered images, in {folder}, so that the networks keep what they know.")
    with progress("Rendering", count) as report:
        for done in write_samples(folder, count, order.seed, None, order.threads):
            report(done, "")
    return read_labelled(folder)
