"""Faults as a user names them, and what they do to the packets."""

import tomllib

import pytest

from cranepilot.core.errors import InputError
from cranepilot.hal.codec import Sender
from cranepilot.hal.messages import Command, Job, State, Status
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.campaign.scenario_file import load_scenario
from cranepilot.sim.campaign.scenario_text import commented_toml
from cranepilot.sim.faults.link import FaultyLink
from cranepilot.sim.faults.schedule import Schedule
from cranepilot.sim.faults.table import Fault
from cranepilot.sim.world import MemoryLink

TABLES = '[[faults]]\nname = "link-cut"\nstate = "land"\nfor_s = 0.5\n[[faults]]\nname = "camera-late"\nafter_s = 0.0\n'


def test_faults_can_be_added_to_a_commented_copy_and_survive_another(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(commented_toml(load_scenario("pick"), "A copy") + TABLES)
    first = load_scenario(str(path))
    path.write_text(commented_toml(first, "A copy of that"))
    assert tomllib.loads(path.read_text())["faults"] == tomllib.loads(TABLES)["faults"]
    assert load_scenario(str(path)) == first


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('name = "gremlins"', "faults #1 name: no fault 'gremlins'; choose from frames-dropped"),
        ('name = "link-cut"\nstate = "falling"', "no state 'falling'"),
        ('name = "link-cut"\nevery = 2', "every: it means nothing to link-cut"),
        ('name = "link-cut"\nfor_s = 2\nfor_good = true', "contradict"),
        ('name = "camera-black"\ncamera = "top"', "no camera 'top'"),
        ('name = "pin-stuck-on"\ncorner = "top"', "no corner 'top'"),
    ],
)
def test_a_bad_fault_is_named(tmp_path, keys, message):
    (path := tmp_path / "bad.toml").write_text(f"[[faults]]\n{keys}")
    with pytest.raises(InputError, match=message):
        Campaign(str(path), sensor="model")


def test_a_campaign_takes_a_fault_by_name(cranepilot):
    done = cranepilot("campaign", "pick", "--sensor", "model", "--runs", 1, "--fault", "link-cut", "--json")
    (row,) = done.rows
    assert (done.returncode, row["outcome"], row["states"][3:5]) == (0, "refused", ["descend", "fault"])
    assert 0 < row["stop_ms"] <= 200
    assert "--fault link-cut" in done.stderr


@pytest.mark.parametrize(
    ("fault", "arrivals"),
    [
        ({"name": "link-cut"}, ""),
        ({"name": "frames-dropped", "every": 2}, "0?2?"),
        ({"name": "frames-corrupted", "every": 4}, "012?"),
        ({"name": "frames-repeated", "every": 2}, "0022"),
        ({"name": "frames-reordered"}, "1032"),
        ({"name": "frames-delayed", "delay_s": 0.15}, "01"),
        ({"name": "babbling-node"}, "?0?1?2?3"),
    ],
)
def test_what_a_fault_does_to_four_cycles(fault, arrivals):
    class Far:
        def send(self, packets):
            arrived.append(str(cycles.index(packets)) if packets in cycles else "?")

    schedule, sender, arrived, now_s = Schedule([Fault(after_s=0, **fault)]), Sender(Status), [], 0.0
    schedule.hear(State.IDLE, Job.PICK, 0)
    link, cycles = FaultyLink(Far(), schedule, lambda: now_s, 0), [sender.pack(Status(), 0) for _ in range(4)]
    for cycle in cycles:
        link.send(cycle)
        now_s += 0.1
    assert "".join(arrived) == arrivals


def test_a_cycle_that_arrives_in_two_scans_is_one_cycle():
    pilot, plc = MemoryLink.pair()
    link, cycle = FaultyLink(plc, Schedule([]), lambda: 0.0, 0), Sender(Command).pack(Command(), 0)
    heard = []
    for part in (cycle[:1], [], cycle[1:]):
        pilot.send(part)
        heard.append(link.receive())
    assert heard == [[], [], cycle]
