"""Batches of numbers, damage or tankers. A step's batch is always the same, so a stopped run resumes exactly."""

import math

import numpy as np
import onnx

from cranepilot.core.arrays import Floats
from cranepilot.vision.preprocess import detector_input
from cranepilot.vision.presets import DetectorPreset
from cranepilot.vision.runtime import session
from cranepilot.vision.training.dinov2 import IMAGES
from cranepilot.vision.training.pictures import Pictures
from cranepilot.vision.training.samples import DetectorBatch

# A frozen backbone costs several times what learns on top of it, so its tokens are kept and shown again.
_SHOWINGS = 4
_MOST_KEPT = 20_000  # of 0.3 MB each


class Batches:
    def __init__(
        self, pictures: Pictures, preset: DetectorPreset, steps: int, frozen: onnx.ModelProto | None, threads: int
    ) -> None:
        self._pictures, self._preset = pictures, preset
        self._backbone = session(frozen.SerializeToString(), threads) if frozen else None
        self._kept: dict[int, Floats] = {}
        shown = steps * preset.batch
        distinct = min(shown / _SHOWINGS, _MOST_KEPT) if frozen else shown
        distinct = pictures.per_round * math.ceil(distinct / pictures.per_round)
        random = np.random.default_rng(pictures.seed)
        self._order = np.concatenate([random.permutation(distinct) for _ in range(math.ceil(shown / distinct))])

    def __getitem__(self, step: int) -> DetectorBatch:
        indices = self._order[step * self._preset.batch :][: self._preset.batch].tolist()
        pictures, boxes = zip(*(self._pictures[index] for index in indices), strict=True)
        images = detector_input(pictures, self._preset.preprocess)
        rows = np.vstack([np.insert(own, 0, place, axis=1) for place, own in enumerate(boxes)]).astype(np.float32)
        return DetectorBatch(
            images, rows, np.stack(list(map(self._tokens, indices, images))) if self._backbone else None
        )

    def _tokens(self, index: int, image: Floats) -> Floats:
        if index in self._kept:
            return self._kept[index]
        assert self._backbone
        tokens: Floats = self._backbone.run(None, {IMAGES: image[None]})[0][0]
        if len(self._kept) < _MOST_KEPT:
            self._kept[index] = tokens.copy()
        return tokens
