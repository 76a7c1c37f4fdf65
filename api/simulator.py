"""One simulated move."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from pathlib import Path
from typing import Literal

from cranepilot.core.errors import InputError
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.move import MoveResult

# Each thread that draws keeps an OpenGL context for good, and a server may start a thread for every call.
_SIDE_THREAD = ThreadPoolExecutor(1, "cranepilot moves")


def run_scenario(
    scenario: str | Path = "pick",
    *,
    seed: int = 0,
    wind_mps: float | None = None,
    rig: str | Path | None = None,
    sensor: Literal["cameras", "model"] = "cameras",
    controller: str = "mpc",
    plc: str | None = None,
    faults: Sequence[str] = (),
    models: str | Path | None = None,
) -> MoveResult:
    """The referee's verdict on one move, as `cranepilot campaign` runs it with this seed and these options.

    `scenario` is a built-in one's name or a TOML file. A move that goes wrong is an `outcome`, not an exception.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed is {seed!r}; give a whole number from 0")
    if isinstance(faults, str):
        raise InputError(f"faults is one string; give a list, as in faults=[{faults!r}]")
    for name, code in (("controller", controller), ("plc", plc or "")):
        if not isinstance(code, str):
            raise InputError(f"{name} is {code!r}; give its name as text, such as 'my_module:MyClass'")
    rig, folder = None if rig is None else str(rig), None if models is None else Path(models)
    campaign = Campaign(str(scenario), wind_mps, rig, sensor, folder, controller, plc, faults=faults)
    if threading.current_thread() is threading.main_thread():
        return campaign.run(int(seed))
    return _SIDE_THREAD.submit(campaign.run, int(seed)).result()
