"""A user's planner or PLC, named as MODULE:FACTORY. Whatever goes wrong in it becomes one message."""

import importlib
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.planners.planner import Plan, Sway
from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.hal.links.link import Packet
from cranepilot.sim.plc import Io


@dataclass(frozen=True)
class UserCode:
    name: str  # MODULE:FACTORY
    folder: Path  # searched before the installed packages

    def make(self, method: str, *arguments: object) -> Callable[..., Any]:
        """Call the factory, and return that method of what it makes."""
        if str(self.folder) not in sys.path:
            sys.path.insert(0, str(self.folder))
        made = self.call(self.call(resolve_name, self.name), *arguments)
        if not callable(found := getattr(made, method, None)):
            raise InputError(f"{self.name}: it returned {type(made).__name__}; return an object with a {method} method")
        return found  # type: ignore[no-any-return]

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            with redirect_stdout(sys.stderr):  # what it prints must not land among the JSON rows
                return function(*arguments)
        except (Exception, SystemExit) as error:  # their code may raise anything
            frames = traceback.extract_tb(error.__traceback__)
            module = sys.modules.get(self.name.partition(":")[0])
            own = [frame for frame in frames if frame.filename == getattr(module, "__file__", None)]
            # A module that fails as it loads is not in sys.modules, but its top level is in the traceback.
            own = own or [frame for frame in frames if frame.name == "<module>"]
            place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
            raise InputError(f"{self.name}: {type(error).__name__}: {error}{place}") from error

    def forget(self) -> None:
        """A cluster's workers outlive a campaign, and would go on running the code as it was before an edit."""
        package = self.name.partition(":")[0].partition(".")[0]
        if package != "cranepilot":
            for name in [name for name in sys.modules if name.partition(".")[0] == package]:
                del sys.modules[name]
        importlib.invalidate_caches()


class UserPlanner:
    def __init__(self, code: UserCode, crane: Crane) -> None:
        self._code, self._plan = code, code.make("plan", crane)

    def plan(self, sway: Sway) -> Plan:
        plan = self._code.call(self._plan, sway)
        if not isinstance(plan, Plan):
            raise InputError(f"{self._code.name}: plan returned {type(plan).__name__}; return a Plan")
        speeds, forecast = _finite(plan.speeds), _finite(plan.forecast)
        if speeds.shape != (3,):
            raise InputError(f"{self._code.name}: Plan.speeds is {plan.speeds}; give three finite numbers")
        if forecast.shape[1:] != (3,) or not forecast.size:
            raise InputError(f"{self._code.name}: Plan.forecast should be one or more rows of three finite numbers")
        return replace(plan, speeds=speeds, forecast=forecast)


class UserPlc:
    def __init__(self, code: UserCode) -> None:
        self._code, self._scan = code, code.make("scan")

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        packets = self._code.call(self._scan, io, messages)
        if not isinstance(packets, list) or not all(isinstance(packet, Packet) for packet in packets):
            raise InputError(f"{self._code.name}: scan returned {packets!r:.60}; return a list of Packet")
        if _finite(io.speeds).shape != (4,):
            raise InputError(f"{self._code.name}: scan set io.speeds to {io.speeds}; give four finite numbers")
        return packets


def _finite(numbers: Any) -> Floats:
    """Empty unless they are all finite numbers."""
    try:
        return np.asarray_chkfinite(numbers, dtype=np.float64)
    except (TypeError, ValueError):
        return np.empty(0)
