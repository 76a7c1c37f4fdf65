"""The networks' sizes for each job. A model file carries its preset, so that it can be rebuilt and run."""

from typing import Literal

from cranepilot.core.settings import Settings

DetectorJob = Literal["detector", "number", "damage", "tanker"]  # `detector` is the lockholes'
ReaderJob = Literal["spotter", "characters"]  # these two read a located number
Job = Literal[DetectorJob, ReaderJob, "rim"]
LOCKHOLE_JOBS: tuple[Job, ...] = ("detector", "rim")
READER_JOBS: tuple[Job, ...] = ("spotter", "characters")
Backbone = Literal["tiny", "darknet53", "cspdarknet53", "mobilenetv4", "dinov2"]
Preprocess = Literal["log", "colour", "otsu"]
BoxLoss = Literal["ciou", "squares"]  # `squares` is YOLOv3's squared error of the centre and the log of the size
Head = Literal["single", "parallel"]  # `parallel` runs one 3 × 3 convolution beside two stacked ones
AnchorMethod = Literal["k-means", "k-means++"]


class Augmentation(Settings):
    """How the pictures for numbers, damage and tankers are varied. Each share is of the pictures."""

    mosaic_share: float = 0.0
    zoom: tuple[float, float] = (0.8, 1.3)
    stretch: float = 0.1  # sigma of the log of the aspect ratio
    mirror_share: float = 0.5
    turn_share: float = 0.0  # by one, two or three quarters
    light: float = 0.2  # sigma of the logs of brightness, contrast and saturation
    speckle_share: float = 0.0  # salt-and-pepper noise
    least_shown: float = 0.35  # of a box at the picture's edge, for it to count
    margin_px: int = 0  # of context round the box that a cut is chosen to hold
    rare_boxes: bool = False  # whether that box is more often one of a rare class


class DetectorPreset(Settings):
    """One of the YOLO family: a backbone, a neck, and a head with three anchors at each stride."""

    job: DetectorJob = "detector"
    backbone: Backbone = "tiny"
    stem_channels: int = 32  # the width of `tiny` and the Darknets
    stage_channels: tuple[int, ...] = ()  # of `tiny`: each stage is a CSP block and a pooling
    neck_channels: int = 64  # at the finest stride, on a pretrained backbone
    pretrained: bool = False  # whether training starts from the backbone's published weights
    preprocess: Preprocess = "log"
    input_px: int | None = None  # the longer side that frames are scaled to; None searches a pyramid
    anchors_px: tuple[tuple[float, float], ...] = ((9, 6), (6, 9), (16, 12), (14, 22), (34, 22), (42, 46))
    fit_anchors: bool = True
    anchor_method: AnchorMethod = "k-means"
    head: Head = "single"
    box_loss: BoxLoss = "ciou"
    classes: tuple[str, ...] = ()  # none: no class output and no class loss
    focal_gamma: float = 0.0
    focal_alphas: tuple[float, ...] = ()  # by class; if none are given, 2 for a rare class and 1 for the rest
    score_is_iou: bool = False  # a box is taught its own IoU as its score, in place of 1
    class_by_vote: bool = False  # all the cells that see a thing settle its class, in place of the boldest one
    least_score: float = 0.5
    most_overlap: float = 0.5  # the IoU above which the weaker of two boxes of a class is suppressed
    cell_px: int  # half the side of a training picture, which is a quarter of a mosaic
    batch: int
    rate: float = 0.01  # the share of its length that a filter moves in a step, at first
    augmentation: Augmentation = Augmentation()
    hole_range_px: tuple[float, float] = (6.5, 48)  # the lockhole sizes that it is trained to see
    knows_inboard: bool = False

    @property
    def strides_px(self) -> tuple[int, ...]:
        if self.backbone == "tiny":
            fine = 2 ** (len(self.stage_channels) + 1)
            return fine, 2 * fine
        return (14, 28, 56) if self.backbone == "dinov2" else (8, 16, 32)

    @property
    def fields(self) -> int:
        """For each anchor: a box, a score, and then a lockhole's inboard direction or a logit for each class."""
        return 5 + (2 if self.job == "detector" else len(self.classes))

    @property
    def frozen(self) -> bool:
        """Whether the backbone is a fixed graph that takes one square size, to which pictures are stretched."""
        return self.backbone == "dinov2"


class RimPreset(Settings):
    """U-Net. With a stride of 2 it starts and ends at half the input's size, which suffices for soft masks."""

    job: Literal["rim"] = "rim"
    channels: tuple[int, ...]
    input_px: int
    stride: Literal[1, 2]
    batch: int


class ReaderPreset(Settings):
    """The spotter finds a number's eleven characters in a strip, and `characters` names each."""

    job: ReaderJob
    channels: tuple[int, int, int, int]
    batch: int
    rate: float = 0.02
    owners: tuple[str, ...] = ()  # the owner codes of the real containers that `characters` learnt from


class RecogniserPreset(Settings):
    """PP-OCR's recogniser of lines of text. It is cut down, not trained."""

    job: Literal["recogniser"] = "recogniser"


Preset = DetectorPreset | RimPreset | ReaderPreset

# The anchors that YOLOv3 and YOLOv4 come with, from COCO.
_COCO_ANCHORS_PX = ((10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326))
_DAMAGE = DetectorPreset(
    job="damage",
    preprocess="colour",
    anchors_px=_COCO_ANCHORS_PX,
    classes=("dent", "hole", "rust"),
    focal_gamma=2,
    score_is_iou=True,
    least_score=0.25,
    most_overlap=0.4,
    input_px=416,
    cell_px=208,
    batch=8,
    augmentation=Augmentation(mosaic_share=0.2, zoom=(0.85, 1.6), stretch=0.15, turn_share=0.25),
)
_NUMBER = DetectorPreset(
    job="number",
    preprocess="colour",
    anchors_px=_COCO_ANCHORS_PX,
    score_is_iou=True,
    least_score=0.3,
    input_px=288,
    cell_px=96,
    batch=12,
    augmentation=Augmentation(zoom=(0.55, 1.3), stretch=0.15, mirror_share=0, turn_share=0.5, light=0.3),
)
_TANKER = DetectorPreset(
    job="tanker",
    preprocess="log",
    head="parallel",
    classes=("liquid_port", "vapour_port"),  # training takes all the labels' own
    class_by_vote=True,
    least_score=0.3,
    input_px=640,
    cell_px=96,
    batch=12,
    # Figures do not survive a mirror, and part of one may be part of another.
    augmentation=Augmentation(zoom=(0.85, 1.2), mirror_share=0, least_shown=0.85, margin_px=45, rare_boxes=True),
)
# As published by Xue, Xiang, Yang and Sun.
_TANKER_ANCHORS_PX = ((8, 23), (10, 27), (11, 27), (15, 30), (21, 39), (25, 44), (29, 49), (37, 63), (59, 161))


def _vary(preset: DetectorPreset, **changes: object) -> DetectorPreset:
    return DetectorPreset.model_validate(preset.model_dump() | changes)


_SHIPPED_NUMBER = _vary(
    _NUMBER, stem_channels=16, stage_channels=(24, 48, 64), anchors_px=_COCO_ANCHORS_PX[:6], rate=0.02
)
_TINY = {"stem_channels": 8, "stage_channels": (16, 24), "anchors_px": _COCO_ANCHORS_PX[:6], "batch": 8}

PRESETS: dict[str, dict[Job, Preset]] = {
    "shipped": {
        "detector": DetectorPreset(
            stem_channels=16, stage_channels=(32, 48), hole_range_px=(6.5, 48), cell_px=80, batch=12
        ),
        "rim": RimPreset(channels=(16, 32, 64, 96), input_px=64, stride=2, batch=48),
        "number": _SHIPPED_NUMBER,
        "spotter": ReaderPreset(job="spotter", channels=(16, 32, 48, 64), batch=24),
        "characters": ReaderPreset(job="characters", channels=(32, 48, 96, 128), batch=128),
        "damage": _vary(
            _DAMAGE, backbone="dinov2", pretrained=True, neck_channels=32, input_px=448, cell_px=224, rate=0.022
        ),
        "tanker": _vary(_TANKER, stem_channels=16, stage_channels=(48, 96), rate=0.015),
    },
    "paper": {
        "detector": DetectorPreset(
            stem_channels=32, stage_channels=(64, 128, 256), input_px=416, hole_range_px=(5, 110), cell_px=208, batch=8
        ),
        "rim": RimPreset(channels=(64, 128, 256, 512, 1024), input_px=256, stride=1, batch=2),
        "number": _vary(
            _NUMBER,
            backbone="darknet53",
            preprocess="otsu",
            score_is_iou=False,
            least_score=0.9,
            input_px=416,
            cell_px=208,
            batch=4,
            augmentation=Augmentation(zoom=(1, 1), stretch=0, speckle_share=0.3),
        ),
        "damage": _vary(_DAMAGE, backbone="cspdarknet53", batch=4, augmentation=Augmentation(mosaic_share=0.8)),
        "tanker": _vary(
            _TANKER, backbone="darknet53", anchors_px=_TANKER_ANCHORS_PX, fit_anchors=False, input_px=416, batch=4
        ),
    },
    "tiny": {
        "detector": DetectorPreset(
            stem_channels=8, stage_channels=(16, 24), hole_range_px=(6.5, 48), cell_px=48, batch=8
        ),
        "rim": RimPreset(channels=(8, 16, 24), input_px=32, stride=2, batch=32),
        "number": _vary(_NUMBER, **_TINY, input_px=192, cell_px=64),
        "spotter": ReaderPreset(job="spotter", channels=(8, 16, 16, 24), batch=8),
        "characters": ReaderPreset(job="characters", channels=(8, 16, 24, 32), batch=64),
        "damage": _vary(_DAMAGE, **_TINY, input_px=128, cell_px=64),
        "tanker": _vary(_TANKER, **_TINY, cell_px=64, rate=0.02),
    },
    "otsu": {"number": _vary(_SHIPPED_NUMBER, preprocess="otsu")},
    "imagenet": {
        "damage": _vary(
            _DAMAGE, backbone="mobilenetv4", pretrained=True, neck_channels=32, input_px=320, cell_px=160, rate=0.02
        )
    },
}
