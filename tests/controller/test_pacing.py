import pytest

from cranepilot.controller.pacing import PacedClock


class Clock:
    time_s = 0.0

    def now_s(self):
        return self.time_s

    def wait_until(self, time_s):
        self.time_s = max(self.time_s, time_s)


def ticks_s(phase_s, period_s):
    """Each tick's time, and the age of the newest frame then."""
    clock, taken, ticks = Clock(), -1, []
    paced = PacedClock(clock, lambda: (clock.time_s - phase_s) // period_s > taken)
    for _ in range(200):
        paced.wait_until(0)
        taken, age_s = divmod(clock.time_s - phase_s, period_s)
        ticks.append((clock.time_s, age_s))
        clock.time_s += 0.008
    return ticks


@pytest.mark.parametrize("phase_s", [0.0005, 0.0125, 0.0255, 0.0405])
def test_ticks_fall_into_step_with_the_frames(phase_s):
    assert max(age_s for _, age_s in ticks_s(phase_s, 0.05)[50:]) < 0.002


def test_a_late_frame_does_not_leave_the_ticks_behind():
    clock, arrivals_s = Clock(), [0.05 * index + 0.036 * (index == 10) for index in range(1, 40)]
    arrivals_s[10:] = [arrival_s - 0.005 for arrival_s in arrivals_s[10:]]
    paced = PacedClock(clock, lambda: clock.time_s >= arrivals_s[0])
    while len(arrivals_s) > 1:
        paced.wait_until(0)
        if clock.time_s >= arrivals_s[0]:
            assert clock.time_s - arrivals_s.pop(0) < 0.002
        clock.time_s += 0.008


@pytest.mark.parametrize("period_s", [0.01, 1 / 30, 0.2, 1000])
def test_the_rate_stays_near_20_hz_whatever_the_cameras_do(period_s):
    assert ticks_s(0.0, period_s)[-1][0] == pytest.approx(10, abs=0.4 + 4 * 0.05)
