import numpy as np
import pytest

from cranepilot.hal.cameras.timing import Timetable
from cranepilot.hal.clock import WallClock

EXPOSURES_S = np.arange(200) * 0.05


def due(arrivals_s, exposures_s, stamped):
    timetable = Timetable()
    stamps_s = [777 + time_s if stamped else None for time_s in exposures_s]
    return np.array([timetable.due_s(*pair) for pair in zip(arrivals_s, stamps_s, strict=True)])


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize("drain_gap_s", [0.0002, 0.03])
def test_a_backlog_keeps_its_age(stamped, drain_gap_s):
    arrivals_s = EXPOSURES_S.copy()
    arrivals_s[40:] = np.maximum(arrivals_s[40:], 3.0 + drain_gap_s * np.arange(160))
    due_s = due(arrivals_s, EXPOSURES_S, stamped)
    passed = arrivals_s - due_s <= 0.15
    assert (arrivals_s - EXPOSURES_S)[passed].max() < (0.18 if stamped else 0.4)
    assert due_s[-100:] == pytest.approx(EXPOSURES_S[-100:])


@pytest.mark.parametrize("stamped", [True, False])
def test_lost_frames_and_a_lower_rate_are_not_a_backlog_for_long(stamped):
    exposures_s = np.r_[EXPOSURES_S[:40], EXPOSURES_S[60:100], EXPOSURES_S[100::3]]
    late = exposures_s - due(exposures_s, exposures_s, stamped) > 0.15
    assert late.sum() <= (0 if stamped else 4)


@pytest.mark.parametrize("stamped", [True, False])
def test_jitter_and_a_slow_camera_clock_make_no_frame_late(stamped):
    arrivals_s = np.maximum.accumulate(1.005 * EXPOSURES_S + np.random.default_rng(0).uniform(0, 0.06, 200))
    due_s = due(arrivals_s, EXPOSURES_S, stamped)
    assert (arrivals_s - due_s).max() < 0.15
    assert np.std((due_s - 1.005 * EXPOSURES_S)[20:]) < (0.005 if stamped else 0.02)


@pytest.mark.parametrize("stamps_s", [np.zeros(200), EXPOSURES_S % 3, EXPOSURES_S + 1e6 * (EXPOSURES_S > 3)])
def test_stamps_that_stand_still_or_jump_do_no_harm(stamps_s):
    assert due(EXPOSURES_S, stamps_s, True) == pytest.approx(EXPOSURES_S)


@pytest.mark.parametrize("step_s", [-(2**32) / 90_000, -3600, -0.5, -0.03, 0.5, 3600], ids=str)
def test_no_frame_is_late_when_an_rtp_stamp_wraps_or_the_cameras_date_is_set(step_s):
    arrivals_s = EXPOSURES_S + np.random.default_rng(0).uniform(0, 0.02, 200)
    due_s = due(arrivals_s, EXPOSURES_S + step_s * (EXPOSURES_S > 3), True)
    assert due_s == pytest.approx(EXPOSURES_S, abs=0.03)


def test_the_wall_clock_waits_for_the_future_only():
    clock = WallClock()
    start_s = clock.now_s()
    clock.wait_until(start_s - 1000)
    clock.wait_until(start_s + 0.02)
    assert 0.02 <= clock.now_s() - start_s < 10
