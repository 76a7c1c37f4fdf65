"""One training loop for every network, with checkpoints."""

import pickle
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.hal.cameras.files import image_size_px
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.presets import READER_JOBS, DetectorPreset, Job, Preset, ReaderPreset, RimPreset
from cranepilot.vision.training import dinov2
from cranepilot.vision.training.backbones import load_mobilenetv4, published_weights
from cranepilot.vision.training.batches import Batches
from cranepilot.vision.training.export import build, export, load_weights
from cranepilot.vision.training.fitting import fitted
from cranepilot.vision.training.losses import detector_loss, rim_loss
from cranepilot.vision.training.optimiser import Optimiser
from cranepilot.vision.training.pictures import Pictures
from cranepilot.vision.training.reader import reader_loss
from cranepilot.vision.training.reader_samples import Lessons, ReaderBatch, reader_batch, with_owners
from cranepilot.vision.training.samples import DetectorBatch, Pool, RimBatch, detector_batch, rim_batch

_CHECKPOINT_EVERY_S = 60
_FIGURES = {DetectorPreset: "overlap {:.3f}", RimPreset: "error {:.3f} px", ReaderPreset: "right {:.1%}"}
_RIM_RATE, _FINE_TUNING_SHARE = 0.01, 0.5

Batch = DetectorBatch | RimBatch | ReaderBatch
Report = Callable[[int, str], None]


@dataclass(frozen=True)
class Run:
    preset: Preset
    steps: int
    start: Path | None  # an ONNX model of the same preset to fine-tune
    seed: int = 0
    threads: int | None = None
    backbone: Path | None = None  # the backbone's published weights, in place of a download


def teaches(job: Job, images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """The training images that a network can learn from: scenes for the detector, outlines for the U-Net."""
    images = [image for image in images if image.split == "train"]
    if job == "detector":
        return [image for image in images if not image.is_crop(image_size_px(image.path))]
    if job in READER_JOBS:
        return [image for image in images if any(shape.marking for shape in image.shapes)]
    if job != "rim":
        return images
    return [image for image in images if not image.shapes or any(hole.kind != "box" for hole in image.shapes)]


def train(run: Run, sets: Sequence[Sequence[LabelledImage]], out: Path, report: Report) -> str:
    """Write `out`. A checkpoint beside it lets the same call go on where it was stopped. Returns a remark."""
    if run.threads:
        torch.set_num_threads(run.threads)
    cv2.setNumThreads(1)
    torch.manual_seed(run.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    pool, preset = Pool(sets), run.preset
    if isinstance(preset, DetectorPreset):
        preset, anchor_ious = fitted(preset, pool, run.seed, trained=run.start is not None)
    elif isinstance(preset, ReaderPreset):
        preset = with_owners(preset, pool.images)
    network, pretrained, frozen = _starting_point(run, preset)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(network, pretrained, muon="darknet" not in getattr(preset, "backbone", ""))
    batches = _batches(run, preset, sets, pool, frozen)

    checkpoint, done = checkpoint_of(out), 0
    names = "".join(f"{image.path.name}{len(image.shapes)}" for images in sets for image in images)
    identity = f"{preset} {run.steps} {run.seed} {bool(run.start)} {zlib.crc32(names.encode(errors='replace'))}"
    if checkpoint.exists():
        try:
            saved = torch.load(checkpoint, device)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise InputError(f"{checkpoint}: it is damaged; delete it to start again") from error
        if saved["identity"] != identity:
            raise InputError(f"{checkpoint}: it is from a run with other data or options; repeat those, or delete it")
        network.load_state_dict(saved["network"])
        optimiser.restore(saved["optimiser"])
        done = saved["steps"]

    rate = (_RIM_RATE if isinstance(preset, RimPreset) else preset.rate) * (_FINE_TUNING_SHARE if run.start else 1)
    saved_s, figure = time.monotonic(), None
    for step in range(done, run.steps):
        torch.manual_seed(run.seed + step)  # so that dropout resumes as it would have gone on
        loss, latest = _loss(network, preset, batches(step), device)
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        warmth = min(1, (step + 1) / min(100, run.steps / 10))
        optimiser.step(rate * warmth * (1 - step / run.steps) ** 1.3)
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
        report(step + 1, _FIGURES[type(preset)].format(figure))
    export(network, preset, out, frozen)
    if not isinstance(preset, DetectorPreset):
        return ""
    blind = (
        ""
        if preset.knows_inboard or preset.job != "detector"
        else ". Without rendered images it cannot tell which way a casting faces"
    )
    anchors = ", ".join(f"{width:g} × {height:g}" for width, height in preset.anchors_px)
    compared = ", ".join(f"{name} {iou:.3f}" for name, iou in anchor_ious.items())
    return f"The detector's anchors are {anchors} px (average IoU: {compared}){blind}."


def checkpoint_of(model: Path) -> Path:
    return model.with_suffix(".checkpoint")


def _starting_point(run: Run, preset: Preset) -> tuple[nn.Module, nn.Module | None, onnx.ModelProto | None]:
    """The network, the part of it that has published weights, and the frozen backbone that feeds it."""
    network = build(preset)
    if run.start:
        load_weights(network, run.start, *(getattr(own, "classes", ()) for own in (preset, run.preset)))
    if not isinstance(preset, DetectorPreset) or not preset.pretrained:
        return network, None, None
    if preset.frozen:
        if run.start:
            return network, None, dinov2.backbone_of(onnx.load(run.start), 2 * preset.cell_px)
        return network, None, dinov2.backbone_graph(published_weights("dinov2", run.backbone), 2 * preset.cell_px)
    backbone = network.get_submodule("backbone")
    if not run.start:
        load_mobilenetv4(backbone, published_weights("mobilenetv4", run.backbone))
    return network, backbone, None


def _batches(
    run: Run, preset: Preset, sets: Sequence[Sequence[LabelledImage]], pool: Pool, frozen: onnx.ModelProto | None
) -> Callable[[int], Batch]:
    if isinstance(preset, RimPreset):
        return lambda step: rim_batch(pool, preset, np.random.default_rng([run.seed, step]))
    if isinstance(preset, ReaderPreset):
        lessons = Lessons(sets)
        return lambda step: reader_batch(lessons, preset, np.random.default_rng([run.seed, step]))
    if preset.job == "detector":
        return lambda step: detector_batch(pool, preset, np.random.default_rng([run.seed, step]))
    return Batches(Pictures(pool, preset, run.seed), preset, run.steps, frozen, torch.get_num_threads()).__getitem__


def _loss(network: nn.Module, preset: Preset, batch: Batch, device: torch.device) -> tuple[Tensor, float]:
    inputs = [given for given in (batch.images, getattr(batch, "tokens", None)) if given is not None]
    # Boxes need no more than bfloat16's precision, but a CPU that must emulate it is slower in it.
    halved = isinstance(preset, DetectorPreset) and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.autocast("cpu", torch.bfloat16, enabled=halved):
        outputs = network(*(torch.as_tensor(given).to(device, memory_format=torch.channels_last) for given in inputs))
    if isinstance(batch, ReaderBatch):
        return reader_loss(outputs, batch)
    if isinstance(batch, RimBatch):
        assert isinstance(preset, RimPreset)
        return rim_loss(outputs, batch, preset)
    assert isinstance(preset, DetectorPreset)
    return detector_loss([head.float() for head in outputs], batch, preset)
