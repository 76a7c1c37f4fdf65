"""The physics against theory, and the referee's verdicts on a crane that is driven by script."""

import gc
import math
import sys
from dataclasses import replace

import numpy as np
import pytest

from cranepilot.controller.crane import Crane
from cranepilot.core.transforms import rotation_zyx, transform, yaw_of
from cranepilot.hal.codec import Sender
from cranepilot.hal.messages import STOPPED, Command, Locks, Status
from cranepilot.sim.desk import Desk
from cranepilot.sim.physics import rigging
from cranepilot.sim.physics.bodies import add_spreader, add_target
from cranepilot.sim.physics.bullet import Bullet
from cranepilot.sim.physics.drive import Drive, Wear
from cranepilot.sim.physics.site import Site
from cranepilot.sim.physics.wind import Wind
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.referee import Referee
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import Container


def box(x_m=0.0, y_m=0.0, top_m=2.591, size_ft=20):
    return Container(transform((x_m, y_m, top_m)), size_ft, 0)


def site(*containers, **changes):
    containers = containers or (box(),)
    return replace(Site(Crane(), containers[0].size_ft, containers, Wind(0, np.random.default_rng(0))), **changes)


def referee_of(yard, job="pick"):
    return Referee(yard, Desk(yard, Scenario(job=job)))


def steps_until(yard, end_s):
    """Or until the next scan or tick, which end a stride in a move."""
    now = round(yard.time_s / yard.step_s)
    return min(round(end_s / yard.step_s) - now, 4 - now % 4, 10 - now % 10)


def hang(yard, seconds):
    """Rows of x, y and yaw, one for each `step_s`. It strides where it can, as it does in a move."""
    rows, start_s = [], yard.time_s
    while yard.time_s < start_s + seconds - yard.step_s / 2:
        yard.step(STOPPED, most_steps=steps_until(yard, start_s + seconds))
        pose = yard.snapshot().world_from_spreader
        rows.append((yard.time_s, pose[0, 3], pose[1, 3], yaw_of(pose)))
    times_s, *columns = np.transpose(rows)
    every_s = np.arange(times_s[0], times_s[-1] + yard.step_s / 2, yard.step_s)
    return np.transpose([np.interp(every_s, times_s, column) for column in columns])


def period_s(values, step_s):
    crossings = np.flatnonzero(np.diff(np.sign(values)))
    return 2 * np.diff(crossings).mean() * step_s


def drive(yard, referee, seconds, hoist_mps=0.0, turn=False, open_locks=False):
    end_s = yard.time_s + seconds
    while yard.time_s < end_s - yard.step_s / 2:
        slack = hoist_mps < 0 and yard.slack_rope
        yard.step((0, 0, 0 if slack else hoist_mps, 0), turn, open_locks, steps_until(yard, end_s))
        referee.watch()


def test_sway_has_a_pendulums_period_and_the_stated_damping():
    with Yard(site(swing_m=(0.0, 0.1))) as yard:
        y_m = hang(yard, 13)[:, 1]
    assert period_s(y_m, yard.step_s) == pytest.approx(math.tau * math.sqrt(9 / 9.81), rel=0.005)
    assert math.log(0.1 / y_m[-400:].max()) / (2 * math.tau) == pytest.approx(0.005, rel=0.15)


@pytest.mark.parametrize(("size_ft", "gyration_m"), [(20, 2.2), (40, 3.2)])
def test_twist_has_a_four_rope_pendulums_period(size_ft, gyration_m):
    with Yard(site(box(size_ft=size_ft))) as yard:
        yard.rigging.drives[3].position = 0.01
        yaw_rad = hang(yard, 10)[:, 2] - 0.01
    theory_s = math.tau * math.sqrt(9 / 9.81) * gyration_m / math.hypot(2.5, 0.8)
    assert period_s(yaw_rad, yard.step_s) == pytest.approx(theory_s, rel=0.005)


def test_a_steady_wind_holds_the_spreader_at_its_lean():
    wind = Wind(10, np.random.default_rng(1), intensity=0)
    with Yard(site(wind=wind, wind_centre_m=(0.3, 0.0))) as yard:
        places = hang(yard, 4)
        lean_m = places[-1, :2] - [each.position for each in yard.rigging.drives[:2]]
    assert lean_m == pytest.approx(0.5 * 1.225 * 10 * np.multiply(wind.mean_mps, [3, 10]) / (9000 * 9.81) * 9, abs=5e-4)
    assert np.abs(places).max() < 5e-4


def test_a_carried_box_changes_the_twist_period_and_the_lean_as_theory_says():
    wind = Wind(6, np.random.default_rng(1), intensity=0)
    with Yard(site(box(size_ft=40), wind=wind, carried=box(top_m=0, size_ft=40), box_kg=21000)) as yard:
        yard.rigging.drives[3].position = 0.01
        places = hang(yard, 12)
        lean_m = places[:, :2].mean(axis=0) - [each.position for each in yard.rigging.drives[:2]]
        assert yard.load_kg == pytest.approx(30000, rel=0.005)
    gyration_m = math.sqrt((9 * 3.2**2 + 21 * (12.188**2 + 2.437**2) / 12) / 30)
    theory_s = math.tau * math.sqrt(9 / 9.81) * gyration_m / math.hypot(2.5, 0.8)
    assert period_s(places[:, 2] - 0.01, yard.step_s) == pytest.approx(theory_s, rel=0.01)
    assert lean_m == pytest.approx(
        0.5 * 1.225 * 6 * np.multiply(wind.mean_mps, [10, 45]) / (30000 * 9.81) * 9, abs=1e-3
    )


@pytest.mark.parametrize("carried", [None, box(top_m=0)])
def test_without_damping_a_swing_keeps_its_energy(carried, monkeypatch):
    monkeypatch.setattr(rigging, "_SWAY_DAMPING_RATIO", 0)
    with Yard(site(swing_m=(0.2, 0.0), drag_share=0, carried=carried)) as yard:
        x_m = hang(yard, 20)[:, 0]
    energies = np.gradient(x_m, yard.step_s) ** 2 + 9.81 / 9 * x_m**2
    assert energies[-1200:].mean() == pytest.approx(energies[:1200].mean(), rel=0.005)


def test_bullet_takes_torques_in_the_worlds_axes_and_its_margins_add_nothing():
    """Older releases took WORLD_FRAME for the body's own."""
    bullet = Bullet()
    parts = add_target(bullet, box(top_m=0))
    above = add_spreader(bullet, 20, 9000, 2.2, [], basePosition=(0, 0.06, 0.12))
    gaps_m = [min(p[8] for part in parts for p in bullet.getClosestPoints(above, part, 1, link)) for link in (-1, 0)]
    assert gaps_m == pytest.approx([0.12, 0.01], abs=1e-6)  # of the steel, and of a twistlock's tip

    quarter_turn = bullet.getQuaternionFromEuler((0, 0, math.pi / 2))
    turned = add_spreader(bullet, 20, 9000, 2.2, [], basePosition=(0, 0, 9), baseOrientation=quarter_turn)
    bullet.setTimeStep(0.01)
    bullet.applyExternalTorque(turned, -1, (9000 * 2.2**2, 0, 0), bullet.WORLD_FRAME)
    bullet.stepSimulation()
    assert bullet.getBaseVelocity(turned)[1] == pytest.approx((0.01, 0, 0), abs=1e-6)
    bullet.disconnect()


def test_a_closed_yard_leaves_next_to_nothing_behind():
    def blocks_after_a_yard():
        with Yard(site()):
            pass
        gc.collect()
        return sys.getallocatedblocks()

    blocks = [blocks_after_a_yard() for _ in range(3)]
    assert blocks[2] - blocks[1] < 300  # the hulls' points alone are 2,500


def test_gusts_have_their_intensity_and_kaimals_slope():
    wind = Wind(10, np.random.default_rng(0))
    speeds_mps = np.array([math.hypot(*wind.velocity_mps((n + 0.5) * 0.05)) for n in range(8192)])
    assert (speeds_mps.mean(), speeds_mps.std()) == pytest.approx((10, 1.5))
    power = np.abs(np.fft.rfft(speeds_mps)) ** 2
    assert math.log2(power[2000] / power[1000]) == pytest.approx(-5 / 3, abs=0.02)


def test_a_drive_lags_and_keeps_to_its_limits():
    gentle, hard = Drive(0, 1.2, 0.5, 0.15), Drive(0, 1.2, 0.5, 0.15)
    for _ in range(30):
        gentle.step(0.01, 0.005)
        hard.step(9, 0.005)
    assert (gentle.speed, hard.speed) == pytest.approx((0.01 * (1 - 1 / math.e), 0.075))
    for _ in range(1000):
        hard.step(9, 0.005)
    assert hard.speed == pytest.approx(1.2)


def test_a_worn_drive_hears_late_waits_for_its_brake_and_ignores_a_creep():
    wear = Wear(dead_band=0.02, command_delay_s=0.2, brake_delay_s=0.3)

    def starts_after_s(set_point):
        return [wear.pass_on(set_point, 0.005) for _ in range(120)].index(set_point) * 0.005

    assert starts_after_s(0.1) == pytest.approx(0.5, abs=0.006)
    assert starts_after_s(0.2) == pytest.approx(0.2, abs=0.006)
    assert [wear.pass_on(0.019, 0.005) for _ in range(120)][-1] == 0


@pytest.mark.parametrize("rest_m", [(0.0, 0.003), (0.009, 0.0)])
def test_a_twistlock_within_its_clearance_enters_untouched(rest_m):
    with Yard(site(gap_m=0.2, rest_m=rest_m)) as yard:
        while yard.gap_m > 0.003:
            yard.step((0, 0, -0.2, 0))
            assert not yard.touching
        assert yard.corners().errors_m == pytest.approx([math.hypot(*rest_m)] * 4, abs=3e-4)


@pytest.mark.parametrize("rest_m", [(0.0, 0.022), (-0.045, 0.0), (0.02, -0.015)])
def test_the_cones_guide_it_in_and_the_referee_scores_it_from_before(rest_m):
    with Yard(site(gap_m=0.2, rest_m=rest_m)) as yard:
        referee = referee_of(yard)
        drive(yard, referee, 2.5, -0.2)
        assert yard.sensors().seated
        assert yard.rigging.load_n == 0
        assert (np.abs(yard.snapshot().world_from_spreader[:2, 3]) < [0.0115, 0.0045]).all()
        drive(yard, referee, 1.4, turn=True)
        assert (yard.locks, referee.outcome) == (Locks.NEITHER, "failed")
        drive(yard, referee, 0.11, turn=True)
        assert (referee.outcome, referee.attempts) == ("done", 1)
        assert referee.touchdown_error_m == pytest.approx(math.hypot(*rest_m), abs=5e-4)
        assert referee.touchdown_speed_mps == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("rest_m", [(0.0, 0.03), (0.056, 0.0)])
def test_beyond_the_cones_reach_it_stands_on_the_castings(rest_m):
    with Yard(site(gap_m=0.2, rest_m=rest_m)) as yard:
        referee = referee_of(yard)
        assert (referee.outcome, referee.touchdown_error_m) == ("refused", None)
        for attempt in (1, 2):
            drive(yard, referee, 2, -0.2)
            assert (yard.gap_m, yard.sensors().landed_pins) == (pytest.approx(0.11, abs=0.002), 0)
            assert (referee.outcome, referee.attempts) == ("failed", attempt)
            drive(yard, referee, 1.3, 0.2)


@pytest.mark.parametrize(
    ("where", "cameras_m", "script", "harm"),
    [
        (site(gap_m=0.2, rest_m=(0.0, 0.3)), [], [(2, -0.2)], "Struck the roof"),
        (site(box(), box(0, 2.838), gap_m=0.2, rest_m=(0.0, 0.6)), [], [(2, -0.2)], "Struck a neighbour"),
        (site(box(), box(6.456, 0, 3.0), gap_m=0.3), [(3.4, 1.0, 0.35)], [(2, -0.2)], "Struck a neighbour"),
        (site(gap_m=0.4), [], [(2, -0.35)], "Touched down at 0.35"),
        (site(gap_m=0.15), [], [(0.6, -0.1), (1, -1)], "Touched down at 0.3"),
        (site(gap_m=0.4), [], [(0.1, 0, True)], "Turned a twistlock outside"),
        (site(gap_m=0.2), [], [(2, -0.2), (0.5, 0, True), (2, 0.2)], "Hoisted partly locked"),
    ],
)
def test_harm_makes_a_move_unsafe(where, cameras_m, script, harm):
    with Yard(where, cameras_m) as yard:
        referee = referee_of(yard)
        for step in script:
            drive(yard, referee, *step)
        assert referee.outcome == "unsafe"
        assert referee.harm.startswith(harm)


@pytest.mark.parametrize(
    ("rest_m", "outcome"), [((0.035, 0.0), "done"), ((0.0, 0.022), "done"), ((0.0, 0.028), "failed")]
)
def test_a_stack_is_done_when_released_within_tolerance(rest_m, outcome):
    with Yard(site(carried=box(top_m=0), gap_m=0.1, rest_m=rest_m)) as yard:
        referee = referee_of(yard, "stack")
        drive(yard, referee, 1.5, -0.2)
        assert (referee.outcome, yard.sensors().seated) == ("failed", True)
        drive(yard, referee, 1.6, open_locks=True)
        drive(yard, referee, 1.5, 0.2)
        assert (referee.outcome, referee.attempts) == (outcome, 1)
        assert referee.touchdown_error_m == pytest.approx(math.hypot(*rest_m), abs=5e-4)
        assert yard.load_kg == pytest.approx(9000, rel=0.02)


@pytest.mark.parametrize(("locked_down", "harm"), [(False, ""), (True, "Tore at a box that was still locked down")])
def test_a_locked_box_rises_with_the_spreader_unless_it_is_locked_down(locked_down, harm):
    with Yard(site(box(), box(0, 2.838), gap_m=0.15, box_kg=30000, locked_down=locked_down)) as yard:
        referee, before = referee_of(yard, "lift"), yard.snapshot()
        for step in [(1.5, -0.2), (1.6, 0, True), (1.3 if locked_down else 3, 0.2)]:
            drive(yard, referee, *step)
        after = yard.snapshot()
    assert referee.harm == harm
    assert after.containers[1] is before.containers[1]
    assert after.containers[0].top_m == pytest.approx(after.world_from_spreader[2, 3], abs=0.001)
    assert (after.containers[0].top_m > 2.6) != locked_down


@pytest.mark.parametrize(
    ("rest_m", "script", "harm"),
    [
        ((0.0, 0.0), (0.1, 0, False, True), "Turned the twistlocks under a hanging box"),
        ((0.0, 0.0), (2, -0.35), "Touched down at 0.3"),
        ((0.0, 0.6), (3, -0.2), "Struck a neighbour"),
    ],
)
def test_a_carried_box_can_do_harm_too(rest_m, script, harm):
    with Yard(site(box(), box(0, 2.838, 2.7), carried=box(top_m=0), gap_m=0.3, rest_m=rest_m)) as yard:
        referee = referee_of(yard, "stack")
        drive(yard, referee, *script)
        assert referee.harm.startswith(harm)


@pytest.mark.parametrize(
    ("where", "cameras_m", "steps"),
    [
        (site(gap_m=0.2), [], 4),
        (site(gap_m=0.15), [], 1),
        (site(box(), box(0, 2.838, 5.5)), [], 1),
        (site(gap_m=1.0), [(3.4, 1.0, -0.9)], 1),
        (site(carried=box(top_m=0), gap_m=0.08), [], 4),
        (site(carried=box(top_m=0), gap_m=0.04), [], 1),
        (site(mass_kg=3000), [], 2),
    ],
)
def test_it_strides_only_above_every_box_and_on_ropes_that_stay_stable(where, cameras_m, steps):
    with Yard(where, cameras_m) as yard:
        yard.step(STOPPED, most_steps=9)
        assert yard.time_s == pytest.approx(steps * yard.step_s)


@pytest.mark.parametrize("carried", [None, box(top_m=0)])
def test_strides_follow_the_path_of_single_steps(carried):
    def path_m(most_steps):
        wind = Wind(15, np.random.default_rng(0))
        with Yard(site(wind=wind, wind_centre_m=(0.3, 0.3), mass_kg=7650, carried=carried)) as yard:
            for second in range(1, 13):
                speeds = np.multiply((0.5, -0.8, 1.0, 0.01), (-1) ** (second // 2)).tolist()
                while steps := steps_until(yard, second):
                    yard.step(speeds, most_steps=min(steps, most_steps))
                yield np.column_stack([yard.corners().offsets_m, yard.corners().gaps_m])

    assert np.array(list(path_m(4))) == pytest.approx(np.array(list(path_m(1))), abs=0.002)


@pytest.mark.parametrize(("wind_mps", "sleeps"), [(10, True), (70, False)])
def test_a_seated_spreader_sleeps_until_the_ropes_or_a_gale_pull_on_it(wind_mps, sleeps):
    wind = Wind(0, np.random.default_rng(0))
    with Yard(site(gap_m=0.2, wind=wind)) as yard:
        referee = referee_of(yard)
        drive(yard, referee, 2.5, -0.2)
        wind.velocity_mps = lambda _: (0.0, wind_mps)
        assert (np.ptp(hang(yard, 0.2), axis=0).max() == 0) == sleeps
        assert yard.touching
        drive(yard, referee, 0 if wind_mps > 10 else 2, 0.2)
        assert (yard.gap_m > 0.2) == sleeps


def test_an_attempt_on_a_steep_target_begins_at_its_highest_casting():
    steep = Container(transform((0, 0, 2.591), rotation_zyx(0, math.radians(2.2))), 40, 0)
    with Yard(site(steep, gap_m=0.4)) as yard:
        referee = referee_of(yard)
        while min(yard.corners().gaps_m) > 0.11:
            drive(yard, referee, yard.step_s, -0.1)
        assert (referee.attempts, yard.touching) == (1, set())


def test_the_sway_sensor_is_late_noisy_and_biased():
    with Yard(site(carried=box(top_m=0), swing_m=(0.3, 0.0), sway_biases=(0.02, 0.0, 0.0))) as yard:
        x_m = hang(yard, 1.5)[:, 0]
        readings_m = [yard.sensors().sway_x_m for _ in range(400)]
    assert (np.mean(readings_m), np.std(readings_m)) == pytest.approx((x_m[-13] + 0.02, 0.003), abs=6e-4)


@pytest.mark.parametrize(("scans", "harm"), [(5, ""), (6, "Kept asking for travel while landed")])
def test_the_pilot_has_100_ms_to_heed_an_interlock(scans, harm):
    pilot, plc = Sender(Command), Sender(Status)
    with Yard(site()) as yard:
        referee = referee_of(yard)
        for _ in range(scans):
            asked = pilot.pack(Command(trolley_mps=0.1, drive=True), yard.time_s)
            referee.listen(asked, plc.pack(Status(landed_pins=1, consent=True), yard.time_s))
            hang(yard, 0.02)
        assert referee.harm == harm
