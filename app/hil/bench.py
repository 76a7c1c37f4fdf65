"""Starts the parts of a bench in order, runs moves on them, and stops them again."""

import gc
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from cranepilot.app.commissioning import open_plc_end
from cranepilot.app.hil.controller import Controller
from cranepilot.app.hil.plan import Plan
from cranepilot.app.hil.settings_file import link_toml, pilot_toml
from cranepilot.core.children import child
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.hal.links.link import Link
from cranepilot.hal.links.live import LiveLink
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.hal.messages import Command
from cranepilot.sim.faults.link import CuttableLink
from cranepilot.sim.hil.cabinet import Cabinet
from cranepilot.sim.hil.cable import LOOPBACK, Cable, free_port, own_cable
from cranepilot.sim.hil.feeds import Brief, Look, open_feeds
from cranepilot.sim.hil.io_map import IO_PORT
from cranepilot.sim.hil.io_module import IoModule, serve_io
from cranepilot.sim.hil.punctuality import Punctuality
from cranepilot.sim.hil.realtime import RealTimeMove
from cranepilot.sim.move import MoveResult
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.plc import Plc, VirtualPlc
from cranepilot.sim.ranges import draw
from cranepilot.sim.setup import Setup

_JPEG_QUALITY = 95
_DELAY_S = 0.04  # frames then leave between one drawing and the next, when the controller has a core to itself
_SWITCH_S = 0.0005  # how long the link's threads and the scan may keep each other waiting
_START_S = 120.0  # for processes of our own to come up
_REMIND_S, _POLL_S = 10.0, 0.05

OnStep = Callable[[Yard, Command | None], None]


class Timing(NamedTuple):
    """The controller's own figures, as its last row names them."""

    tick_ms: dict[str, float] | None = None
    latency_ms: dict[str, float] | None = None
    ticks: int | None = None
    late_ticks: int | None = None


@dataclass(frozen=True)
class BenchResult:
    move: MoveResult
    link: LinkSettings
    punctuality: Punctuality


class Bench:
    """Its parts run while it is entered as a context. It is also the hands that faults need."""

    def __init__(self, plan: Plan, setup: Setup, tell: Callable[[str], None], show: Callable[[str], None]) -> None:
        """`tell` takes a line of the log, and `show` the settings for a controller elsewhere."""
        self._plan, self._setup, self._tell, self._show = plan, setup, tell, show
        self._controller: Controller | None = None
        self._started_s = self._reminded_s = time.monotonic()
        self.hud = plan.hud()
        self.recorded_mb = 0.0  # what the controller left on the disk, known once it has stopped

    def __enter__(self) -> Self:
        plan, real_link = self._plan, self._plan.real_link()
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="cranepilot-")))
            self._cable = (
                Cable(real_link, real_link)
                if real_link
                else stack.enter_context(own_cable(plan.kind, plan.own_timeout_s, folder))
            )
            self._feeds = stack.enter_context(open_feeds(self._brief()))
            stack.callback(self._weigh_recordings, folder)
            self._start_controller(stack, folder)
            make_plc, self._link, self._end = self._start_plc(stack, folder)
            self._cabinet = Cabinet(make_plc, self._cable.plc.timeout_s)
            if self._controller:
                stack.callback(self._controller.stop)  # first, so that it does not report the rest going away
            sys.setswitchinterval(_SWITCH_S)
            gc.freeze()  # a full collection would take longer than a scan
            self._parts = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    @property
    def timing(self) -> Timing:
        """Known once a controller that ran here has stopped."""
        last_row = self._controller.last_row if self._controller else {}
        return Timing(*map(last_row.get, Timing._fields))

    @property
    def troubles(self) -> list[str]:
        """What the controller has reported of its search, its recorder and its HUD."""
        return list(self._controller.troubles.values()) if self._controller else []

    def move(self, setup: Setup, on_step: OnStep) -> BenchResult:
        """In a fresh yard. The operator lets go, and asks once the controller stands idle."""
        with setup.yard() as yard:
            realtime = RealTimeMove(setup, yard, self._feeds, self._cabinet, self._link, self)
            realtime.await_pilot(self._waiting)
            if self._controller:
                self._controller.take_rows()
            self._tell("The operator gives the job and holds consent")
            move = realtime.run(on_step)
        self._started_s = self._reminded_s = time.monotonic()
        return BenchResult(self._explained(move, realtime.punctuality), self._cable.plc, realtime.punctuality)

    def kill(self, dead: bool) -> None:
        assert self._controller
        self._controller.kill(dead)

    def freeze(self, frozen: bool) -> None:
        assert self._controller
        self._controller.freeze(frozen)

    def unplug(self, out: bool) -> None:
        """Only a terminal of our own can really be taken away. Any other link falls silent instead."""
        if (modem := self._cable.modem) is None:
            self._plc_end.unplug(out)
        elif out:
            modem.unplug(modem.pilot)
        else:
            modem.restore()

    def _brief(self) -> Brief:
        setup, stream = self._setup, self._setup.scenario.ip_cameras
        delay_s, quality = _DELAY_S, _JPEG_QUALITY
        if stream.enabled:
            delay_s, quality = max(delay_s, round(draw(stream.latency_s, setup.stream_rng), 3)), stream.jpeg_quality
        address = self._plan.host, self._plan.port
        with setup.yard() as yard:
            return Brief(setup.true_rig, Look(setup.seed, setup.weather), yard.snapshot(), address, delay_s, quality)

    def _weigh_recordings(self, folder: Path) -> None:
        paths = [self._plan.record] if self._plan.record else folder.rglob("*.mcap")
        self.recorded_mb = sum(path.stat().st_size for path in paths if path.is_file()) / 1e6

    def _start_controller(self, stack: ExitStack, folder: Path) -> None:
        plan, link, feeds = self._plan, self._cable.pilot, self._feeds
        text = pilot_toml(self._setup.scenario, link, feeds.urls, feeds.delay_s, self.hud, plan.recording(folder))
        if plan.yard_only and plan.config and link.device and not plan.io:
            text = f"# Set the link's device to the adapter on the controller's computer.\n{text}"
        with replacing(config := plan.pilot_config or folder / "crane.toml") as scratch:
            scratch.write_text(text, encoding="utf-8")
        if plan.yard_only:
            self._show(f"# For: cranepilot run --config FILE\n{text}")
            return
        log = "{state:8} {text}".format_map
        self._controller = controller = stack.enter_context(
            Controller(config, lambda row: self._tell(log(row)), plan.record)
        )
        while not controller.last_row:
            self._check_start("say that it runs")
            time.sleep(_POLL_S)

    def _start_plc(self, stack: ExitStack, folder: Path) -> tuple[Callable[[], Plc], Link, LiveLink | IoModule]:
        """How to make what the yard scans, its link, and what knows of any problem with that."""
        plan, settings = self._plan, self._cable.plc
        if not plan.io:
            self._plc_end = CuttableLink(end := open_plc_end(stack, settings, self._tell))
            return partial(VirtualPlc, settings.timeout_s), self._plc_end, end
        port = plan.io_port or (free_port() if plan.starts_plc else IO_PORT)
        plc_address = plan.plc_address or (plan.host if plan.starts_plc else LOOPBACK)
        module = stack.enter_context(serve_io((plan.host, port), plc_address, settings.timeout_s))
        self._tell(f"The yard's I/O is at {plan.host}:{port}, for {plc_address} alone")
        if plan.starts_plc:
            (config := folder / "plc.toml").write_text(link_toml(settings), encoding="utf-8")
            words = "hil", "--plc-only", "--config", config, "--host", plan.host, "--io-port", port
            stack.enter_context(child("cranepilot.app", *words))
        elif not plan.config:
            self._tell(f"The PLC's end of the link is:\n{link_toml(settings)}")
        return lambda: module, module, module

    def _waiting(self, heard: bool) -> None:
        missing = "read every stream" if heard else f"stand idle on the link ({self._end.problem or 'it is busy'})"
        self._check_start(missing)
        if time.monotonic() - self._reminded_s > _REMIND_S:
            self._reminded_s = time.monotonic()
            self._tell(f"Waiting for the controller to {missing}")

    def _check_start(self, missing: str) -> None:
        if self._controller:
            self._controller.check()
            if not self._plan.config and time.monotonic() - self._started_s > _START_S:
                raise InputError(f"the controller did not {missing} within {_START_S:g} s; check this computer's load")

    def _explained(self, move: MoveResult, punctuality: Punctuality) -> MoveResult:
        """The controller's own rows say more than the link does, and go on when it is cut."""
        states, reason = move.states, move.reason
        if controller := self._controller:
            rows = controller.take_rows()
            states = tuple(state for state, _ in groupby(["idle", *(row["state"] for row in rows)]))
            faults = [row["reason"] for row in rows if (row["event"], row["state"]) == ("state", "fault")]
            if move.outcome in ("refused", "failed"):
                reason = controller.crash or next(iter(faults), reason)
        if move.outcome in ("refused", "failed") and punctuality.complaint:
            reason = f"{punctuality.complaint}. This ending says nothing about the controller: {reason}"
        return replace(move, states=states, reason=reason)
