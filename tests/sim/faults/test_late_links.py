"""Links that are slow without timing out, and one that dies at the worst moment."""

import pytest

from cranepilot.hal.messages import ALL_PINS
from cranepilot.sim.faults.table import Fault
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors


@pytest.mark.parametrize("fault", [{"name": "frames-delayed", "delay_s": 0.04}, {"name": "frames-reordered"}])
def test_it_lands_over_a_link_that_is_always_late(fault):
    result = run_move(Scenario(wind_mps=3, faults=(Fault(state="idle", for_good=True, **fault),)), 0, modelled_sensors)
    assert (result.outcome, result.attempts) == ("done", 1)


def test_a_link_that_dies_as_the_spreader_seats_harms_nothing():
    ticks = []
    run_move(
        Scenario(faults=(Fault(name="link-cut", after_s=100),)),
        0,
        modelled_sensors,
        lambda tick, *_: ticks.append(tick),
    )
    seated_s = next(
        tick.time_s for tick in ticks if tick.inputs.status and tick.inputs.status.message.landed_pins == ALL_PINS
    )
    for cut_s in (seated_s - 0.04, seated_s, seated_s + 0.04, seated_s + 0.08):
        result = run_move(Scenario(faults=(Fault(name="link-cut", after_s=cut_s),)), 0, modelled_sensors)
        assert (result.outcome, result.states[-1]) == ("failed", "fault"), result.reason
