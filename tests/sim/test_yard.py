"""The physics against theory, and the referee's verdicts on a crane that is driven by script."""

import math
from dataclasses import replace

import numpy as np
import pytest

from cranepilot.controller.crane import Crane
from cranepilot.core.transforms import transform, yaw_of
from cranepilot.hal.codec import Sender
from cranepilot.hal.messages import STOPPED, Command, Locks, Status
from cranepilot.sim.physics.drive import Drive
from cranepilot.sim.physics.site import Site
from cranepilot.sim.physics.wind import Wind
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.referee import Referee
from cranepilot.sim.scene import Container


def box(x_m=0.0, y_m=0.0, top_m=2.591, size_ft=20):
    return Container(transform((x_m, y_m, top_m)), size_ft, 0)


def site(*containers, **changes):
    return replace(Site(Crane(), containers or (box(),), Wind(0, np.random.default_rng(0))), **changes)


def hang(yard, seconds, speeds=STOPPED):
    """Rows of x, y and yaw."""
    rows = []
    for _ in range(round(seconds / yard.step_s)):
        yard.step(speeds)
        pose = yard.snapshot().world_from_spreader
        rows.append((pose[0, 3], pose[1, 3], yaw_of(pose)))
    return np.array(rows)


def period_s(values, step_s):
    crossings = np.flatnonzero(np.diff(np.sign(values)))
    return 2 * np.diff(crossings).mean() * step_s


def drive(yard, referee, seconds, hoist_mps=0.0, turn=False):
    for _ in range(round(seconds / yard.step_s)):
        slack = hoist_mps < 0 and yard.sensors().slack_rope
        yard.step((0, 0, 0 if slack else hoist_mps, 0), turn)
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


@pytest.mark.parametrize("rest_m", [(0.0, 0.003), (0.009, 0.0)])
def test_a_twistlock_within_its_clearance_enters_untouched(rest_m):
    with Yard(site(gap_m=0.2, rest_m=rest_m)) as yard:
        while yard.gap_m > 0.003:
            yard.step((0, 0, -0.2, 0))
            assert not yard.touching
        assert yard.corners().errors_m == pytest.approx(math.hypot(*rest_m), abs=3e-4)


@pytest.mark.parametrize("rest_m", [(0.0, 0.022), (-0.045, 0.0), (0.02, -0.015)])
def test_the_cones_guide_it_in_and_the_referee_scores_it_from_before(rest_m):
    with Yard(site(gap_m=0.2, rest_m=rest_m)) as yard:
        referee = Referee(yard)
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
        referee = Referee(yard)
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
        referee = Referee(yard)
        for step in script:
            drive(yard, referee, *step)
        assert referee.outcome == "unsafe"
        assert referee.harm.startswith(harm)


@pytest.mark.parametrize(("scans", "harm"), [(5, ""), (6, "Kept asking for travel while landed")])
def test_the_pilot_has_100_ms_to_heed_an_interlock(scans, harm):
    pilot, plc = Sender(Command), Sender(Status)
    with Yard(site()) as yard:
        referee = Referee(yard)
        for _ in range(scans):
            asked = pilot.pack(Command(trolley_mps=0.1, drive=True), yard.time_s)
            referee.listen(asked, plc.pack(Status(landed_pins=1, consent=True), yard.time_s))
            hang(yard, 0.02)
        assert referee.harm == harm
