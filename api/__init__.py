"""cranepilot from Python: `locate`, `align`, `run_scenario` and `open_link`. Bad input raises `InputError`.

Each name is imported when first used, so a program that only talks to a PLC loads neither OpenCV nor the simulator.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cranepilot.api.link import Link as Link
    from cranepilot.api.link import open_link as open_link
    from cranepilot.api.simulator import run_scenario as run_scenario
    from cranepilot.app.aligning import NoOffset as NoOffset
    from cranepilot.app.aligning import Offset as Offset
    from cranepilot.app.aligning import align as align
    from cranepilot.app.locating import Hole as Hole
    from cranepilot.app.locating import locate as locate
    from cranepilot.core.errors import InputError as InputError
    from cranepilot.hal.links.settings import LinkSettings as LinkSettings
    from cranepilot.hal.messages import Command as Command
    from cranepilot.hal.messages import Status as Status
    from cranepilot.sim.move import MoveResult as MoveResult
else:
    _HOMES = {
        **dict.fromkeys(("Link", "open_link"), "api.link"),
        "run_scenario": "api.simulator",
        **dict.fromkeys(("NoOffset", "Offset", "align"), "app.aligning"),
        **dict.fromkeys(("Hole", "locate"), "app.locating"),
        "InputError": "core.errors",
        "LinkSettings": "hal.links.settings",
        **dict.fromkeys(("Command", "Status"), "hal.messages"),
        "MoveResult": "sim.move",
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"cranepilot.api has no {name!r}; it has {', '.join(__all__)}")
        return getattr(import_module(f"cranepilot.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
