"""What the production loop refuses to start with, and how it meets an error of its own."""

import time
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
import time_machine

from cranepilot.app import running
from cranepilot.app.config import read_config
from cranepilot.app.hil.settings_file import pilot_toml
from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.journal import Journal
from cranepilot.controller.events import Event
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.hal.messages import Command, State, Status
from cranepilot.sim.campaign.scenario_file import load_scenario

AUTO, CRANE = "[pilot]\nmode = 'auto'\n", "[pilot.crane]\nspreader_kg = 8000\n"
LIVE = "rtsp://127.0.0.1/1", "rtsp://127.0.0.1/2"


@pytest.fixture
def config(tmp_path):
    (tmp_path / "stills").mkdir()
    (tmp_path / "clip.mp4").touch()
    (tmp_path / "by-id").symlink_to("clip.mp4")

    def read(sources=LIVE, more=""):
        text = "rig = 'diagonal'\n[link]\nkind = 'modbus'\ntimeout_s = 2\n"
        for name, source in zip(("front_left", "rear_right"), sources, strict=True):
            text += f"[[camera]]\nname = '{name}'\nsource = '{source}'\n"
        (tmp_path / "crane.toml").write_text(text + more)
        return read_config(tmp_path / "crane.toml")

    return read


@pytest.mark.parametrize(
    ("sources", "more", "words"),
    [
        (("stills", "./stills/"), "", "same source"),
        (("clip.mp4", "by-id"), "", "same source"),
        (("http://a:sesame@LOCALHOST/?key=sesame", "http://localhost:80/?key=sesame"), "", "same source"),
        ((LIVE[0], "stills"), AUTO + CRANE, "'rear_right' is a recording"),
        (("clip.mp4", LIVE[1]), AUTO + CRANE, "'front_left' is a recording"),
        (LIVE, AUTO, "data sheet"),
        (LIVE, AUTO + "[pilot.crane]\n", "data sheet"),
    ],
)
def test_settings_that_cannot_be_right_on_a_crane_are_refused(config, sources, more, words):
    with pytest.raises(InputError, match=words) as refusal:
        config(sources, more)
    assert "sesame" not in str(refusal.value)


def test_recordings_may_advise_and_live_cameras_may_drive(config):
    assert config(("stills", "clip.mp4")).settings.pilot.mode == "advisory"
    assert config(LIVE, AUTO + CRANE).settings.pilot.mode == "auto"


def test_the_settings_that_the_bench_writes_are_taken(tmp_path):
    scenario = load_scenario("pick", None, "diagonal").for_seed(0)
    urls = dict(zip(("front_left", "rear_right"), LIVE, strict=True))
    (tmp_path / "crane.toml").write_text(pilot_toml(scenario, LinkSettings(kind="modbus"), urls, 0.04, HudSettings()))
    assert read_config(tmp_path / "crane.toml").settings.pilot == scenario.pilot


class Plc:
    """A link whose far end sends the size, and keeps each command that counts."""

    name, problem = "a test's link", ""

    def __init__(self):
        self._sender, self._receiver, self.commands = Sender(Status), Receiver(Command, 60), []

    def receive(self):
        return self._sender.pack(Status(size_ft=40), time.monotonic())

    def send(self, packets):
        self.commands.append(self._receiver.poll(packets, time.monotonic()).message)


def broken(*_):
    raise np.linalg.LinAlgError("singular")


@pytest.fixture
def run(config, monkeypatch):
    """The loop with no hardware, and a search that always raises."""
    plc, rows = Plc(), []

    @contextmanager
    def open_camera(settings, *_):
        image = np.zeros((4, 4, 3), np.uint8)
        yield SimpleNamespace(
            problem="", has_news=True, latest=lambda: StillFrame(image, settings.name, time.monotonic())
        )

    monkeypatch.setattr(running, "open_camera", open_camera)
    monkeypatch.setattr(running, "open_link", lambda _: nullcontext(plc))
    monkeypatch.setattr(running, "Networks", lambda _: SimpleNamespace(detector=None, rim=None))
    monkeypatch.setattr(running, "LockholeTracker", lambda *_: SimpleNamespace(observe=broken, rims={}))
    for setting in ("sys.setswitchinterval", "cv2.setNumThreads", "gc.freeze"):  # they would outlast the test
        monkeypatch.setattr(setting, lambda *_: None)

    def until(should_stop):
        with Journal(rows.append) as journal:
            running.run_crane(config(more="[hud]\nport = 0\n"), journal, should_stop)

    return SimpleNamespace(until=until, rows=rows, commands=plc.commands)


def test_a_search_that_raises_is_logged_and_the_loop_goes_on(run):
    def logged():
        return any("LinAlgError in broken" in row["text"] and row.get("part") == "search" for row in run.rows)

    run.until(lambda: logged() or len(run.commands) > 200)
    assert logged()
    assert run.rows[-1]["event"] == "stopped"


@pytest.mark.parametrize("year", [1999, 2099])
def test_setting_the_date_moves_only_the_dates_in_the_log(run, year):
    def set_date_and_go_on():
        if len(run.commands) == 4:
            calendar.move_to(datetime(year, 6, 1, tzinfo=UTC))
        return len(run.commands) > 10

    began_s = time.monotonic()
    with time_machine.travel(datetime(2030, 6, 1, tzinfo=UTC)) as calendar:
        run.until(set_date_and_go_on)
    assert (run.rows[0]["time"][:4], run.rows[-1]["time"][:4]) == ("2030", str(year))
    assert [row["working"] for row in run.rows if row.get("part") == "link"] == [True]
    assert run.rows[-1]["ticks"] == len(run.commands) == 14
    assert time.monotonic() - began_s > 10 * 0.04  # the ticks did not race to catch up with the date


@pytest.mark.parametrize("part", ["Service.step", "Journal.note"])
def test_any_other_error_is_logged_and_the_plc_is_told_to_stop(run, monkeypatch, part):
    def break_soon():
        if len(run.commands) == 3:
            monkeypatch.setattr(f"cranepilot.app.running.{part}", broken)
        return False

    with pytest.raises(np.linalg.LinAlgError):
        run.until(break_soon)
    assert run.commands[-3:] == [Command(state=State.FAULT, event=Event.SHUTTING_DOWN)] * 3
    assert (run.rows[-1]["event"], run.rows[-1]["state"]) == ("crashed", "fault")
    assert "singular" in run.rows[-1]["text"]
