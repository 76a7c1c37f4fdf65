"""Views of a board from live cameras, each taken when the board is held still in a new place."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import cv2

from cranepilot.app.config import CraneFile
from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.core.settings import read_toml, validate
from cranepilot.hal.cameras.files import write_image
from cranepilot.hal.cameras.frame import whole
from cranepilot.hal.cameras.opening import open_reader
from cranepilot.hal.cameras.reader import ENDED, Reader
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.clock import WallClock
from cranepilot.vision.calibration.board import Board
from cranepilot.vision.calibration.corners import BoardView, find_view
from cranepilot.vision.calibration.coverage import coverage_of
from cranepilot.vision.lens_file import read_lens
from cranepilot.vision.rig import BUILT_IN_RIGS, lens_paths

_USB_SIZE_PX = (1280, 720)
_STILL, _NEW = 0.0008, 0.04  # how far the corners moved, as shares of the picture's width
_STILL_FOR_S = 0.15  # also covers the time between two cameras' exposures
_SILENT_S, _REMIND_S, _POLL_S = 10.0, 4.0, 0.01


@dataclass(frozen=True)
class Feed:
    settings: CameraSettings
    size_px: tuple[int, int] = _USB_SIZE_PX
    folder: Path = Path()
    own_lens_file: Path | None = None  # where the rig expects this camera's lens, and no other's


def feed_of(camera: str, config: Path | None) -> Feed:
    """A camera of the crane's settings by its name, or without those, a source."""
    if config is None:
        return Feed(validate(CameraSettings, {"name": "live", "source": camera}, "--camera"))
    settings = read_toml(CraneFile, config)
    cameras, lenses = {one.name: one for one in settings.camera}, lens_paths(settings.rig_file(config.parent))
    if camera not in cameras or camera not in lenses:
        raise InputError(f"{config}: with --config, name one of its cameras: {', '.join(cameras)}")
    lens_file, size_px = lenses[camera], _USB_SIZE_PX
    with suppress(InputError):  # it is about to be written
        size_px = read_lens(lens_file).size_px
    is_own = settings.rig not in BUILT_IN_RIGS and list(lenses.values()).count(lens_file) == 1
    return Feed(cameras[camera], size_px, config.parent, lens_file if is_own else None)


def capture(
    board: Board, feeds: Sequence[Feed], count: int, seconds: float, save: Path | None, tell: Callable[[str], None]
) -> list[dict[str, BoardView]]:
    """Each camera's views of the same moments. It ends early at Ctrl-C, or when a camera falls silent."""
    if save and save.exists() and (not save.is_dir() or any(save.iterdir())):
        raise InputError(f"{save}: it is in use; give --save a new or empty folder")
    sides = [""] if len(feeds) == 1 else ["left/", "right/"]
    taken: list[list[BoardView]] = []
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        readers = [stack.enter_context(open_reader(f.settings, f.size_px, WallClock(), f.folder)) for f in feeds]
        tell(f"Show the board in {count} places, near and far, tilted every way, pausing at each. Ctrl-C ends early.")
        held: list[BoardView] = []
        started_s = held_s = told_s = time.monotonic()
        while len(taken) < count and (now_s := time.monotonic()) < started_s + seconds:
            if isinstance(greys := _next_greys(readers), str):
                if not taken:
                    raise InputError(f"--camera: {greys}")
                tell(greys)
                break
            found = [find_view(board, grey) for grey in greys]
            views = [view for view in found if isinstance(view, BoardView)]
            if len(views) < len(found):
                held, advice = [], next(view for view in found if isinstance(view, str))
            elif not held or _moved(board, views, held) > _STILL:
                held, held_s, advice = views, now_s, "hold the board still"
            elif any(_moved(board, views, earlier) < _NEW for earlier in taken):
                advice = "move or tilt the board further"
            elif now_s - held_s >= _STILL_FOR_S:
                taken.append(views)
                for side, grey in zip(sides, greys, strict=True):
                    if save:
                        write_image(save / f"{side}{len(taken):03}.png", grey)
                told_s = now_s
                tell(f"View {len(taken)} of {count}: {coverage_of([first for first, *_ in taken])}")
            if now_s - told_s > _REMIND_S:
                told_s = now_s
                tell(f"Waiting: {advice}")
    return [{f"{side}{n:03}": views[index] for n, views in enumerate(taken, 1)} for index, side in enumerate(sides)]


def _next_greys(readers: Sequence[Reader]) -> list[Image] | str:
    deadline_s, greys = time.monotonic() + _SILENT_S, []
    for reader in readers:
        while (frame := reader.latest()) is None:
            if time.monotonic() > deadline_s or reader.problem.endswith(ENDED):
                return reader.problem or "no frame arrives; check the camera and its cable"
            time.sleep(_POLL_S)
        greys.append(cv2.cvtColor(frame.read(whole(frame)), cv2.COLOR_BGR2GRAY))
    return greys


def _moved(board: Board, views: Sequence[BoardView], earlier: Sequence[BoardView]) -> float:
    return max(now.distance_px(then, board) / now.size_px[0] for now, then in zip(views, earlier, strict=True))
