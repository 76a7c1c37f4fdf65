import sys

import pytest

from cranepilot.core.errors import InputError
from cranepilot.sim.campaign.campaign import Campaign

THEIRS = """\
from cranepilot.controller.planners.planner import Plan
class Planner:
    def __init__(self, crane): pass
    def plan(self, sway): return {}
class Plc:
    def scan(self, io, messages): {}
"""


@pytest.fixture
def campaign(tmp_path, monkeypatch):
    def make(source, **options):
        (tmp_path / "theirs.py").write_text(source)
        return Campaign("pick", sensor="model", folder=tmp_path, **options)

    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield make
    sys.modules.pop("theirs", None)


@pytest.mark.parametrize(
    ("source", "controller", "message"),
    [
        ("", "pid", "give mpc, baseline or MODULE:FACTORY"),
        ("", "absent:make", "No module named 'absent'"),
        ("", "theirs:make", "has no attribute 'make'"),
        ("\n1 / 0", "theirs:make", r"ZeroDivisionError.*theirs.py, line 2"),
        ("def make(:", "theirs:make", r"SyntaxError.*theirs.py, line 1\)$"),
        ("raise SystemExit(0)", "theirs:make", "SystemExit"),
        ("def make(): pass", "theirs:make", "takes 0 positional arguments"),
        ("def make(crane): pass", "theirs:make", "returned NoneType; return an object with a plan method"),
    ],
)
def test_a_bad_factory_is_refused_before_any_move(campaign, source, controller, message):
    with pytest.raises(InputError, match=message):
        campaign(source, controller=controller)


@pytest.mark.parametrize(
    ("plan", "scan", "message"),
    [
        ("{}['gain']", "", r"theirs:Planner: KeyError: 'gain' \(.*theirs.py, line 4\)"),
        ("sway.place", "", "plan returned ndarray; return a Plan"),
        ("Plan(sway.place * float('nan'), [sway.place])", "", "give three finite numbers"),
        ("Plan(sway.place, sway.place)", "", "Plan.forecast should be one or more rows"),
        ("", "pass", "theirs:Plc: scan returned None"),
        ("", "io.speeds = 0, 0; return []", "give four finite numbers"),
    ],
)
def test_a_fault_during_a_move_names_the_code_and_the_command(campaign, plan, scan, message):
    options = {"controller": "theirs:Planner"} if plan else {"plc": "theirs:Plc"}
    made = campaign(THEIRS.format(plan, scan or "pass"), **options)
    with pytest.raises(InputError, match=f"{message}.*To repeat it: cranepilot campaign pick --seed 4 --runs 1"):
        made.run(4)


def test_the_referee_judges_a_plc_as_it_judges_ours(campaign):
    source = THEIRS.format("", "io.speeds = 0, 0, -1, 0; return []")
    assert campaign(source, plc="theirs:Plc").run(0).outcome == "unsafe"
