"""`calibrate lens` beside OpenCV's own recipe, from the same JPEG files to a lens."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from cranepilot.app.bench import peers
from cranepilot.app.bench.figure import Figure, median_ms
from cranepilot.app.bench.inputs import BOARD, boards
from cranepilot.app.calibration.pictures import views_in
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import list_images
from cranepilot.vision.calibration.lens import fit_lens

_VIEWS = 13


def figures(_models: Path | None) -> Iterator[Figure]:
    for size_px, rounds in (((640, 480), 5), ((3840, 2160), 1)):
        with TemporaryDirectory() as folder:
            boards(Path(folder), _VIEWS, size_px)
            our_ms, their_ms = (median_ms(way, [(folder,)], rounds) for way in (_our_focal_px, peers.calibrate))
        name = "calibrate lens, {} views {} x {}".format(_VIEWS, *size_px)
        yield Figure(name, our_ms, "ms").beside("plain OpenCV", their_ms)


def _our_focal_px(folder: str) -> float:
    def stop(_: Path, error: InputError) -> None:
        raise error

    return float(fit_lens(BOARD, views_in(BOARD, list_images([Path(folder)]), stop), "auto", {}).lens.matrix[0, 0])
