"""The `[recording]` table of crane.toml."""

import os
from pathlib import Path

from pydantic import Field

from cranepilot.controller.recording.places import MoveFolder
from cranepilot.core.settings import Settings


class RecordingSettings(Settings):
    enabled: bool = Field(default=True, description="Keep a recording of each move")
    folder: Path | None = Field(
        default=None, description="Left out, `recordings` in the service's state directory, or else beside this file"
    )
    budget_mb: float = Field(default=10_000, ge=1, description="Beyond this, old good moves go, then old faulted ones")

    def place(self, config_folder: Path) -> MoveFolder | None:
        # systemd names each StateDirectory= there.
        home = Path(os.environ.get("STATE_DIRECTORY", "").partition(":")[0] or config_folder)
        folder = home / "recordings" if self.folder is None else config_folder / self.folder
        return MoveFolder(folder, self.budget_mb * 1e6) if self.enabled else None
