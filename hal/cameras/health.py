"""A wrapper round any camera that withholds frames unfit to steer by, and says why. It has no thread and no I/O."""

from collections.abc import Callable, Mapping

from cranepilot.hal.cameras.frame import Camera, Frame, whole
from cranepilot.hal.cameras.freeze import FreezeWatch
from cranepilot.hal.cameras.picture import contrast, sharpness, thumbnail
from cranepilot.hal.cameras.settings import HealthSettings
from cranepilot.hal.clock import Clock

LATE = "frames arrive late; check the network and this computer's load"
_SILENT_S = 0.25
_BLACK_LEVEL = 50


def problems_text(problems: Mapping[str, str]) -> str:
    """One line for the operator, from each camera's problem by its name; empty when all are well."""
    return "; ".join(f"{name}: {problem}" for name, problem in problems.items() if problem)


def size_problem(size_px: tuple[int, int], calibrated_px: tuple[int, int]) -> str:
    if size_px == calibrated_px:
        return ""
    got, wanted = ("{} × {}".format(*size) for size in (size_px, calibrated_px))
    return f"the picture is {got} but the calibration is for {wanted}; set the camera to that, or calibrate again"


class CheckedCamera:
    def __init__(
        self,
        camera: Camera,
        settings: HealthSettings,
        size_px: tuple[int, int] | None,
        clock: Clock,
        source_problem: Callable[[], str] = lambda: "",
    ) -> None:
        """`size_px` is the calibration's, if any. `source_problem` tells why no frames come, where that is known."""
        self._camera, self._settings, self._size_px, self._clock = camera, settings, size_px, clock
        self._source_problem = source_problem
        self._freeze = FreezeWatch()
        self._seen_s: float | None = None
        self._verdict = ""

    @property
    def problem(self) -> str:
        """What is wrong, as of the last `latest()`; empty when well. The words stay the same while a fault lasts."""
        if self._seen_s is None:
            return self._source_problem() or "no frame has arrived yet"
        if self._clock.now_s() - self._seen_s > _SILENT_S:
            return self._source_problem() or "frames have stopped coming; check the camera and its cable"
        return self._verdict

    def latest(self) -> Frame | None:
        frame = self._camera.latest()
        if frame is None:
            return None
        self._seen_s = self._clock.now_s()
        self._verdict = self._misfit(frame, self._seen_s)
        if self._verdict:
            return None
        settings, small = self._settings, thumbnail(frame.read(whole(frame)))
        live = not settings.check_frozen or self._freeze.is_live(small, frame.time_s)
        if contrast(small) < settings.min_contrast:
            look = "black" if small.mean() < _BLACK_LEVEL else "blank"
            self._verdict = f"the picture is {look}; check the lens and the lighting"
        elif sharpness(small) < settings.min_sharpness:
            self._verdict = "the picture is blurred; clean the lens and check its focus"
        elif self._freeze.frozen:
            self._verdict = "the picture is frozen; restart the camera, or raise its bit rate if the scene is still"
        return frame if live and not self._verdict else None

    def _misfit(self, frame: Frame, now_s: float) -> str:
        if self._size_px and (problem := size_problem(frame.size_px, self._size_px)):
            return problem
        return LATE if now_s - frame.time_s > self._settings.delay_s + self._settings.max_late_s else ""
