"""Recordings of the moves that were not done. Each is run again with the recorder on, so the rest pay nothing."""

import re
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.recording.retention import Shelf
from cranepilot.core.errors import InputError
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.move import MoveResult

_MOST = 10  # unsafe moves, and as many others
_BUDGET_BYTES = 1e9
_MOST_OF_BUDGET = 0.5  # for one campaign, which must not push out its own
_NAME = re.compile(r"seed-\d+-[0-9a-f]{8}(?:\.\d+)?\.mcap")


class Failures:
    """Whatever goes wrong with a recording is told, and the campaign goes on without it."""

    def __init__(self, campaign: Campaign, folder: Path, tell: Callable[[str], None]) -> None:
        self._campaign, self._folder, self._tell = campaign, folder, tell
        self._counts, self._size_bytes, self._stopped = Counter[bool](), 0, False

    def keep(self, move: MoveResult) -> Path | None:
        unsafe = move.outcome == "unsafe"
        if move.outcome == "done" or self._stopped or self._counts[unsafe] >= _MOST:
            return None
        self._counts[unsafe] += 1
        try:
            return self._record(move)
        except (InputError, OSError) as error:
            self._stopped = True
            self._tell(f"No more failures are recorded: {error}")
            return None

    def _record(self, move: MoveResult) -> Path | None:
        campaign = self._campaign
        # The same move always gets the same name, so that a campaign's rows repeat.
        which = f"{campaign.scenario.for_seed(move.seed).model_dump_json()} {campaign.command(move.seed)}"
        path = self._folder / f"seed-{move.seed}-{zlib.crc32(which.encode(errors='replace')):08x}.mcap"
        recorder = Recorder(OneFile(path), real_time=False)
        again = campaign.run(move.seed, recorder)
        if recorder.problem:
            raise InputError(recorder.problem)
        if replace(again, wall_s=move.wall_s) != move:
            path.unlink(missing_ok=True)
            self._tell(f"Seed {move.seed} went differently when it was run again, so it has no recording")
            return None
        self._size_bytes += path.stat().st_size
        self._stopped = self._size_bytes > _MOST_OF_BUDGET * _BUDGET_BYTES
        Shelf(self._folder, _NAME, max(_BUDGET_BYTES, self._size_bytes)).make_room(0)
        return path
