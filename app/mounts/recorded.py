"""A session's recording: what its header must say, and reading it back."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from cranepilot.app.config import Config
from cranepilot.controller.mounts.steps import Checklist
from cranepilot.controller.recording.reader import Recording
from cranepilot.core.errors import InputError


class SessionFacts(BaseModel):
    """The `source` of the recording's header."""

    delays_s: dict[str, float]  # that were taken off the frames' arrival, so that solving twice adds nothing twice
    skew: bool
    rehearsed: bool = False


def read_session(path: Path, config: Config, skew: bool) -> tuple[Checklist, SessionFacts]:
    with Recording(path) as recording:
        try:
            facts = SessionFacts.model_validate_json(recording.header.source)
        except ValidationError:
            raise InputError(f"{path}: it is not of a calibration; give a file that `calibrate mount` wrote") from None
        then, now = ({name: each.lens.size_px for name, each in rig.items()} for rig in (recording.rig, config.rig))
        if then != now:
            raise InputError(
                f"{path}: its cameras ({', '.join(then)}) differ from the rig's in name or resolution; "
                "give the settings that it was recorded with"
            )
        checklist = Checklist(config.rig, config.settings.pilot.crane, skew and facts.skew)
        for moment in recording:
            checklist.note(moment.tick.inputs)
    return checklist, facts
