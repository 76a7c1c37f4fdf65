"""One training loop for both networks, with checkpoints."""

import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.hal.cameras.files import image_size_px
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.presets import DetectorPreset, Job, RimPreset
from cranepilot.vision.training.anchors import fit_anchors, mean_iou
from cranepilot.vision.training.export import build, export, load_weights
from cranepilot.vision.training.losses import detector_loss, rim_loss
from cranepilot.vision.training.optimiser import Optimiser
from cranepilot.vision.training.samples import Pool, detector_batch, rim_batch

_CHECKPOINT_EVERY_S = 60
_FRESH_RATE, _FINE_TUNING_RATE = 0.01, 0.005

Report = Callable[[int, str], None]


@dataclass(frozen=True)
class Run:
    preset: DetectorPreset | RimPreset
    steps: int
    start: Path | None  # an ONNX model of the same preset to fine-tune
    seed: int = 0
    threads: int | None = None


def teaches(job: Job, images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """The training images that a network can learn from: scenes for the detector, outlines for the U-Net."""
    images = [image for image in images if image.split == "train"]
    if job == "detector":
        return [image for image in images if not image.is_crop(image_size_px(image.path))]
    return [image for image in images if not image.holes or any(hole.kind != "box" for hole in image.holes)]


def train(run: Run, sets: Sequence[Sequence[LabelledImage]], out: Path, report: Report) -> str:
    """Write `out`. A checkpoint beside it lets the same call go on where it was stopped. Returns a remark."""
    if run.threads:
        torch.set_num_threads(run.threads)
    cv2.setNumThreads(1)
    torch.manual_seed(run.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    pool, preset = Pool(sets), run.preset
    if isinstance(preset, DetectorPreset):
        preset = _fitted(preset, pool, sets, trained=run.start is not None)
    network = build(preset)
    if run.start:
        load_weights(network, run.start)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(network)

    checkpoint, done = checkpoint_of(out), 0
    names = "".join(f"{image.path.name}{len(image.holes)}" for images in sets for image in images)
    identity = f"{preset} {run.steps} {run.seed} {bool(run.start)} {zlib.crc32(names.encode(errors='replace'))}"
    if checkpoint.exists():
        saved = torch.load(checkpoint, device)
        if saved["identity"] != identity:
            raise InputError(f"{checkpoint}: it is from a run with other data or options; repeat those, or delete it")
        network.load_state_dict(saved["network"])
        optimiser.restore(saved["optimiser"])
        done = saved["steps"]

    saved_s, figure = time.monotonic(), None
    for step in range(done, run.steps):
        loss, latest = _loss(network, preset, pool, np.random.default_rng([run.seed, step]), device)
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        warmth = min(1, (step + 1) / min(100, run.steps / 10))
        optimiser.step((_FINE_TUNING_RATE if run.start else _FRESH_RATE) * warmth * (1 - step / run.steps) ** 1.3)
        if time.monotonic() - saved_s > _CHECKPOINT_EVERY_S or step + 1 == run.steps:
            state = {
                "identity": identity,
                "steps": step + 1,
                "network": network.state_dict(),
                "optimiser": optimiser.state(),
            }
            with replacing(checkpoint) as scratch, scratch.open("wb") as file:
                torch.save(state, file)
            saved_s = time.monotonic()
        figure = latest if figure is None else 0.98 * figure + 0.02 * latest
        report(step + 1, f"overlap {figure:.3f}" if isinstance(preset, DetectorPreset) else f"error {figure:.3f} px")
    export(network, preset, out)
    if isinstance(preset, RimPreset):
        return ""
    blind = "" if preset.knows_inboard else ". Without rendered images it cannot tell which way a casting faces"
    anchors = ", ".join(f"{width:g} × {height:g}" for width, height in preset.anchors_px)
    return f"The detector's anchors are {anchors} px{blind}."


def checkpoint_of(model: Path) -> Path:
    return model.with_suffix(".checkpoint")


def has_inboard(sets: Sequence[Sequence[LabelledImage]]) -> bool:
    return any(hole.inboard is not None for images in sets for image in images for hole in image.holes)


def _fitted(
    preset: DetectorPreset, pool: Pool, sets: Sequence[Sequence[LabelledImage]], trained: bool
) -> DetectorPreset:
    random = np.random.default_rng(0)
    sizes_px = np.vstack([detector_batch(pool, preset, random).holes[:, 3:5] for _ in range(30)])
    anchors_px = fit_anchors(sizes_px, len(preset.anchors_px))
    # Trained heads must relearn their boxes for new anchors, which only a clearly better fit repays.
    if trained and mean_iou(sizes_px, anchors_px) < mean_iou(sizes_px, preset.anchors_px) + 0.05:
        anchors_px = preset.anchors_px
    return preset.model_copy(update={"anchors_px": anchors_px, "knows_inboard": has_inboard(sets)})


def _loss(
    network: nn.Module,
    preset: DetectorPreset | RimPreset,
    pool: Pool,
    random: np.random.Generator,
    device: torch.device,
) -> tuple[Tensor, float]:
    def run(images: object) -> Sequence[Tensor]:
        outputs: Sequence[Tensor] = network(torch.as_tensor(images).to(device, memory_format=torch.channels_last))
        return outputs

    if isinstance(preset, DetectorPreset):
        scenes = detector_batch(pool, preset, random)
        return detector_loss(run(scenes.images), scenes, preset)
    windows = rim_batch(pool, preset, random)
    return rim_loss(run(windows.images), windows, preset)
