"""Inspection as `cranepilot run` does it: its settings, its process and its rows."""

import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from cranepilot.app.config import read_config
from cranepilot.app.inspecting import BackgroundInspector
from cranepilot.app.journal import Journal
from cranepilot.controller.inspection import Damage, Inspection, Verdict
from cranepilot.controller.tick import Inputs, Tick
from cranepilot.core.errors import InputError
from cranepilot.core.transforms import transform
from cranepilot.hal.cameras.frame import StillFrame, whole
from cranepilot.hal.messages import Command, Quality, State
from cranepilot.sim.inspection import CAMERA
from cranepilot.sim.markings import number_of
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scene import Container, Snapshot

EXAMPLE = Path(__file__).parents[2] / "examples" / "crane.toml"


def test_the_examples_table_is_the_simulators_camera_and_a_missing_key_is_named(tmp_path):
    text = EXAMPLE.read_text()
    table = text[text.index("# [inspection]") :].split("\n\n")[0]
    path, uncommented = tmp_path / "crane.toml", "\n".join(line[2:] for line in table.splitlines())
    path.write_text(text.replace(table, uncommented))
    assert CAMERA.model_dump().items() <= read_config(path).settings.inspection.model_dump().items()
    path.write_text(text.replace(table, uncommented.replace("mount =", "# mount =")))
    with pytest.raises(InputError, match="inspection mount"):
        read_config(path)


def test_another_process_reads_the_roof_and_is_started_again_if_it_dies(monkeypatch):
    monkeypatch.setattr("cranepilot.app.inspecting._RESTART_S", 0.3)
    mounted, yard = (
        CAMERA.rig_camera(),
        Snapshot(0, transform((0, 0, 5.6)), 20, (Container(transform((0, 0, 2.6)), 20, 1),)),
    )
    rendered = Studio(0, "overcast", numbered=True).frame(mounted, yard, 0)
    frame, pose = StillFrame(rendered.read(whole(rendered)), time_s=7.0), np.array([0, 0, -3.0, *[0] * 6])
    problems, deadline_s, others = set(), time.monotonic() + 240, set(psutil.Process().children())
    with BackgroundInspector(SimpleNamespace(latest=lambda: frame, problem=""), mounted, None) as inspector:
        (first,) = set(psutil.Process().children()) - others
        first.kill()
        while not (finding := inspector.inspect(20, lambda _: pose)):
            assert time.monotonic() < deadline_s
            problems.add(inspector.problem)
            time.sleep(0.05)
        assert (finding.number, finding.time_s, inspector.problem) == (number_of(1), 7.0, "")
    assert any("has ended" in problem for problem in problems)
    assert set(psutil.Process().children()) <= others


def test_a_process_that_dies_as_it_starts_gets_one_clear_error(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os\nos._exit(9)\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    inspector = BackgroundInspector(SimpleNamespace(problem=""), CAMERA.rig_camera(), None)
    with pytest.raises(InputError, match="process ended as it started"), inspector:
        pass


def test_the_journal_has_a_row_for_the_photograph_and_for_each_verdict():
    pending = Inspection(expected="CSQU3054383", verdict=Verdict.PENDING)
    damage = (Damage("dent", (1, 2, 3, 4), 0.5),)
    wrong = replace(pending, time_s=1, number="MSKU9070323", photo_jpeg=b"x", damage=damage, verdict=Verdict.MISMATCH)
    tick, rows = Tick(Inputs(0, None), State.IDLE, Quality.NONE, None, None, (), (), "", Command()), []
    with Journal(rows.append) as journal:
        for inspection in (None, pending, wrong, wrong, replace(wrong, verdict=Verdict.OVERRIDDEN)):
            journal.note(replace(tick, inspection=inspection), {})
    assert [row["verdict"] for row in rows] == ["mismatch", "overridden"]
    assert rows[0]["text"] == "Number MSKU9070323; expected CSQU3054383: mismatch; suspected damage: dent"
    assert rows[0]["damage"] == [{"label": "dent", "box_px": (1, 2, 3, 4), "score": 0.5}]


def test_the_journal_never_calls_a_container_sound():
    unread = Inspection(expected="CSQU3054383", verdict=Verdict.UNREAD)
    tick, rows = Tick(Inputs(0, None), State.IDLE, Quality.NONE, None, None, (), (), "", Command()), []
    with Journal(rows.append) as journal:
        for inspection in (unread, replace(unread, time_s=1, photo_jpeg=b"x")):
            journal.note(replace(tick, inspection=inspection), {})
    assert [(row["text"].split("; ")[-1], row["damage"]) for row in rows] == [
        ("no photograph", None),
        ("damage not ruled out", []),
    ]
