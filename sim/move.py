"""One simulated move, from a scenario and a seed to the referee's verdict."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from cranepilot.controller.planners.mpc import MpcPlanner
from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import Camera, Frame
from cranepilot.hal.clock import Clock
from cranepilot.hal.messages import State
from cranepilot.sim.cameras import BlackCamera, Shutter
from cranepilot.sim.desk import Desk
from cranepilot.sim.driver import Driver
from cranepilot.sim.ending import Ending
from cranepilot.sim.faults.injector import Injector
from cranepilot.sim.faults.lockstep import LockstepBench, WatchedCamera, health_settings
from cranepilot.sim.faults.schedule import OnCall
from cranepilot.sim.inspection import LockstepInspector
from cranepilot.sim.modelled import ModelledPerception
from cranepilot.sim.onboard import Onboard
from cranepilot.sim.physics.yard import STEP_S, Yard
from cranepilot.sim.plc import Plc, VirtualPlc
from cranepilot.sim.recording import recording_move
from cranepilot.sim.referee import Outcome, Referee
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import Snapshot, Weather
from cranepilot.sim.sensors import MakeSensors, Shoot, camera_sensors
from cranepilot.sim.setup import Setup
from cranepilot.sim.world import MemoryLink, World
from cranepilot.vision.device import on_cpu
from cranepilot.vision.rig import Rig

if TYPE_CHECKING:
    from cranepilot.controller.mounts.watch import RigWatch
    from cranepilot.controller.recording.recorder import Recorder
    from cranepilot.vision.lockholes.networks import Networks

# Gets each tick, the frames that were new in it, and the yard at the tick's time.
OnTick = Callable[[Tick, Sequence[Frame], Snapshot], None]

_AT_REST = 0.002  # m/s or rad/s
# A load that is left hanging less than this far above every box is watched for a whole swing on the longest rope.
_LEFT_CLEAR_M, _LEFT_SWINGING_S = 0.3, 13.0
_HEARD_S = 0.1  # for the PLC to hear the last state, which may be a fault's cue, or the pilot that a person has locked
_HANDOVER_S = 0.2  # between jobs: long enough for the PLC to listen to a new pilot's counter


@dataclass(frozen=True)
class MoveResult:
    seed: int
    outcome: Outcome
    attempts: int
    touchdown_error_mm: float | None
    touchdown_speed_mps: float | None
    duration_s: float
    wall_s: float
    states: tuple[str, ...]
    reason: str  # empty when done
    weather: Weather
    size_ft: int
    touchdown_x_mm: float | None = None  # the touchdown error, along and across
    touchdown_y_mm: float | None = None
    stop_ms: int | None = None  # from a fault's start until the PLC's outputs fell, if it led to a stop
    faults_not_begun: tuple[str, ...] = ()  # the move ended before their cue, so it did not test them


@on_cpu()
def run_move(
    scenario: Scenario,
    seed: int,
    make_sensors: MakeSensors = camera_sensors,
    on_tick: OnTick | None = None,
    networks: "Networks | None" = None,
    make_plc: Callable[[], Plc] = VirtualPlc,
    make_planner: MakePlanner = MpcPlanner,
    step_s: float = STEP_S,
    recorder: "Recorder | None" = None,
    on_call: OnCall | None = None,
    setup: Setup | None = None,
    watch: "RigWatch | None" = None,
) -> MoveResult:
    """A `setup` replaces the one that the seed would draw. A `watch` on the rig may go on from move to move."""
    started_s = time.perf_counter()
    setup = setup or Setup.draw(scenario, seed)
    rig, faulty = setup.rig, bool(scenario.faults or on_call)
    with ExitStack() as stack:
        yard = stack.enter_context(setup.yard(step_s))
        expose, perception = make_sensors(Shoot(rig, seed, setup.weather, networks))
        pilot_link, plc_link = MemoryLink.pair()
        shutters = setup.shutters(expose, yard)
        desk, bench = Desk(yard, scenario), LockstepBench(pilot_link)
        if scenario.driver.enabled:
            make_plc = partial(Driver, scenario.driver, seed)
        injector = Injector(scenario.faults, yard, make_plc, plc_link, bench, list(rig), seed, on_call=on_call)
        world = World(yard, desk, injector, injector.link, shutters)
        rendered = not isinstance(perception, ModelledPerception)
        cameras = _cameras(scenario, rig, shutters, injector, world, rendered)
        if recorder:
            perception = stack.enter_context(recording_move(recorder, setup, make_planner, perception, networks))
        inspector = None
        if scenario.inspection.enabled:
            inspector = LockstepInspector(scenario.inspection, yard.snapshot, seed, setup.weather)
        onboard = Onboard(
            setup,
            scenario.pilot,
            make_planner,
            world,
            cameras,
            perception,
            link=bench if faulty else pilot_link,
            bench=bench if faulty else None,
            inspector=inspector,
            recorder=recorder,
            watch=watch,
        )

        referee, states = world.referee, ["idle"]
        while True:
            ending = _run_job(scenario, onboard, yard, referee, injector, states, on_tick)
            broken_off = injector.began and ending.state is not State.DONE
            if broken_off or not (desk.has_more and referee.outcome == "done"):
                break
            desk.next_job()
            world.wait_until(yard.time_s + _HANDOVER_S)
        return conclude(setup, yard, world, referee, desk, injector, ending.since_s, started_s, states, ending.reason)


def _cameras(
    scenario: Scenario, rig: Rig, shutters: Sequence[Shutter], injector: Injector, clock: Clock, rendered: bool
) -> dict[str, Camera]:
    """Each with the scenario's faults, and with the checks that should catch them."""
    health, cameras = health_settings(scenario.ip_cameras, rendered), {}
    for name, shutter in zip(rig, shutters, strict=True):
        camera = BlackCamera(shutter, scenario.black_from_s) if name in scenario.black_cameras else shutter
        cameras[name] = injector.camera(name, camera)
        if spells := injector.camera_spells(name):
            cameras[name] = WatchedCamera(cameras[name], spells, health, rig[name].lens.size_px, clock)
    return cameras


def _run_job(
    scenario: Scenario,
    onboard: Onboard,
    yard: Yard,
    referee: Referee,
    injector: Injector,
    states: list[str],
    on_tick: OnTick | None,
) -> Ending:
    """Until it is over, does harm or runs out of time. Adds each state that it enters to `states`."""
    ending, by_hand = Ending(), scenario.pilot.mode == "advisory"
    heard_s = _HEARD_S if onboard.bench or by_hand else 0.0
    for tick, frames in onboard.ticks():
        if tick and (state := tick.state.name.lower()) != states[-1]:
            states.append(state)
        if tick and on_tick:
            on_tick(tick, frames, yard.snapshot())
        ending.note(tick, is_at_rest(yard), yard.time_s, injector.began, onboard.restarted)
        if by_hand:
            ending.note_person(referee.outcome == "done", referee.attempts > scenario.pilot.attempts, yard.time_s)
        referee.harm = referee.harm or injector.harm
        over = ending.since_s is not None and yard.time_s - ending.since_s >= heard_s and injector.settled
        if over or referee.harm or yard.time_s >= scenario.time_limit_s:
            break
    return ending


def is_at_rest(yard: Yard) -> bool:
    """A crane that is still braking can still hit something."""
    return all(abs(drive.speed) < _AT_REST for drive in yard.rigging.drives)


def conclude(
    setup: Setup,
    yard: Yard,
    clock: Clock,
    referee: Referee,
    desk: Desk,
    injector: Injector,
    ended_s: float | None,
    started_s: float,
    states: Sequence[str],
    reason: str,
) -> MoveResult:
    """The verdict, once a load left hanging has swung. `ended_s` is the yard's time, and `started_s` the wall's."""
    duration_s = yard.time_s if ended_s is None else ended_s
    if referee.outcome in ("refused", "failed") and not yard.stays_clear(0.0, _LEFT_CLEAR_M):
        clock.wait_until(yard.time_s + _LEFT_SWINGING_S)
        referee.harm = referee.harm or injector.harm  # in real time the pilot is still there
    outcome, error_m = referee.outcome, referee.touchdown_error_m
    x_mm, y_mm = [round(metres * 1000, 2) for metres in referee.touchdown_offset_m] or (None, None)
    if outcome == "done" and desk.has_more:  # only the lift of a cycle is
        outcome = "failed"
    return MoveResult(
        setup.seed,
        outcome,
        referee.attempts,
        None if error_m is None else round(error_m * 1000, 2),
        None if referee.touchdown_speed_mps is None else round(referee.touchdown_speed_mps, 3),
        round(duration_s, 2),
        round(time.perf_counter() - started_s, 2),
        tuple(states),
        "" if outcome == "done" else referee.harm or reason,
        setup.weather,
        setup.site.size_ft,
        x_mm,
        y_mm,
        injector.stop.stop_ms,
        injector.not_begun,
    )
