"""What `cranepilot replay` tells of a recording, short of checking it."""

import json

from cranepilot.app.hud.settings import AS_DRAWN, Facing, HudSettings
from cranepilot.controller.recording.reader import Recording

Report = tuple[dict[str, object], str]  # a row, and the same for a person


def summary(recording: Recording, whole: bool = True) -> Report:
    """Only the `whole` file shows all damage to it, and how many ticks lost their pixels."""
    blind = sum(moment.mark.lost_pixels for moment in recording) if whole else None
    states: list[str] = []
    lines, lost_ticks, first_s = [], 0, recording.times_s[0]
    for landmark in recording.landmarks:
        said = []
        if lost := landmark.lost_ticks:
            lost_ticks += lost
            said.append(f"({lost} ticks were not recorded)")
        if landmark.new_state:
            states.append(landmark.new_state.name.lower())
            said.append(states[-1])
        said += [f"  {notice.text}" for notice in landmark.events]
        lines += [f"{landmark.time_s - first_s:7.2f} s  {text}" for text in said]
    if blind:
        lines.append(f"The pixels of {blind} ticks were dropped, as the disk did not take them in time")
    row, title = facts(recording)
    row |= {"differences": None, "states": states, "lost_ticks": lost_ticks, "ticks_with_lost_pixels": blind}
    return row, shown([title, *lines])


def recorded_cab(recording: Recording, facing: Facing | None, port: int) -> HudSettings:
    """Facing as the operator did, which only a recording of `run` holds."""
    with recording.reading("in its settings"):
        hud = json.loads(recording.header.source or "{}").get("hud", {})
        facing = facing or hud.get("facing") or AS_DRAWN
        return HudSettings(facing=facing, cab_slews=hud.get("cab_slews", True), port=port)


def facts(recording: Recording) -> Report:
    first_s, last_s = recording.times_s[[0, -1]].tolist()
    began = recording.date(0).isoformat(timespec="seconds")
    version, mode, duration_s = recording.header.version, recording.settings.mode, round(last_s - first_s, 2)
    row = {"ticks": len(recording), "began": began, "duration_s": duration_s, "finished": recording.finished}
    text = f"{recording.path}: {len(recording)} ticks in {duration_s:.1f} s from {began}, {mode}, cranepilot {version}"
    return row | {"version": version}, text + ("" if recording.finished else "; it was cut short")


def shown(lines: list[str]) -> str:
    """A file's text must not steer the terminal."""
    return "\n".join("".join(letter if letter.isprintable() else "\ufffd" for letter in line) for line in lines)
