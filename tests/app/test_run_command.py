"""`cranepilot run` as a process, between a PLC and cameras of the test's own."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader

from cranepilot.app.config import read_config
from cranepilot.core.container import hole_centres_m
from cranepilot.core.transforms import apply, invert
from cranepilot.hal.cameras.frame import whole
from cranepilot.hal.cameras.jpeg import encoded
from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.settings import LinkSettings, open_link
from cranepilot.hal.links.terminals import NullModem
from cranepilot.hal.messages import STOPPED, Command, Quality, State, Status
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.streams import StreamServer
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.rig import load_rig

EXAMPLE = Path(__file__).parents[2] / "examples" / "crane.toml"
SHUTTING_DOWN = 48


def keep_publishing(server, jpegs, done):
    while not done.is_set():
        for pictures in jpegs:
            done.wait(0.05)
            for name, jpeg in pictures.items():
                server.publish_jpeg(name, jpeg, time.monotonic())


@pytest.fixture(scope="module")
def advised(tmp_path_factory):
    """One whole run, over a still spreader, with a PLC that sends only its heartbeat and the size."""
    folder, rig = tmp_path_factory.mktemp("run"), load_rig("diagonal")
    snapshot, studio = draw_snapshot(np.random.default_rng(5), 40, 1.2), Studio(5, "overcast")
    takes = [{name: studio.frame(camera, snapshot, index) for name, camera in rig.items()} for index in range(3)]
    jpegs = [{name: encoded(frame.read(whole(frame)), 90) for name, frame in take.items()} for take in takes]
    with ExitStack() as stack:
        modem, server = stack.enter_context(NullModem(folder)), stack.enter_context(StreamServer(rig))
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK))
        systemd.bind(f"\0cranepilot-test-{os.getpid()}")
        text = f'rig = "diagonal"\n[link]\nkind = "serial"\ndevice = "{modem.pilot}"\ntimeout_s = 2\n'
        for name in rig:
            url = server.url(name).replace("://", "://viewer:sesame@")
            text += f'[[camera]]\nname = "{name}"\nsource = "{url}?key=sesame"\nmax_late_s = 2\ntimeout_s = 0.5\n'
        (folder / "crane.toml").write_text(f"{text}[hud]\nport = 0\n[pilot]\nstale_vision_s = 0.7\n")
        link = stack.enter_context(open_link(LinkSettings(kind="serial", device=str(modem.plc), timeout_s=2), "plc"))
        process = subprocess.Popen(
            [sys.executable, "-m", "cranepilot.app", "run", "--config", folder / "crane.toml", "--json"],
            env=os.environ | {"NOTIFY_SOCKET": f"@cranepilot-test-{os.getpid()}"},
            stdout=stack.enter_context((folder / "rows").open("w")),
            stderr=subprocess.STDOUT,
        )
        stack.callback(process.wait)
        stack.callback(process.kill)
        sender, receiver, commands, notices = Sender(Status), Receiver(Command, 2), [], []

        def be_plc_until(condition):
            deadline_s = time.monotonic() + 90
            while not condition():
                assert time.monotonic() < deadline_s, (folder / "rows").read_text()
                time.sleep(0.02)
                link.send(sender.pack(Status(size_ft=40), time.monotonic()))
                if received := receiver.poll(link.receive(), time.monotonic()):
                    commands.append(received.message)
                with suppress(BlockingIOError):
                    notices.append(systemd.recv(100))

        # The cameras come late, so that the rows name their addresses.
        be_plc_until(lambda: server.url("rear_right").split("/")[2] in (folder / "rows").read_text())
        stack.callback((done := threading.Event()).set)
        threading.Thread(target=keep_publishing, args=(server, jpegs, done)).start()
        be_plc_until(lambda: sum(command.quality is Quality.MEASURED for command in commands) > 25)
        process.send_signal(signal.SIGTERM)
        be_plc_until(
            lambda: process.poll() is not None and b"STOPPING=1" in notices and commands[-1].event == SHUTTING_DOWN
        )
    target_m = apply(
        invert(snapshot.world_from_spreader) @ snapshot.containers[0].world_from_container, hole_centres_m(40)
    )
    return process.returncode, (folder / "rows").read_text(), commands, notices, folder, target_m.mean(axis=0)


@pytest.mark.realtime
def test_it_advises_by_default_from_a_heartbeat_and_the_size(advised):
    *_, commands, _, _, target_m = advised
    last = [command for command in commands if command.quality is Quality.MEASURED][-1]
    assert (last.offset_x_m, last.offset_y_m) == pytest.approx(target_m[:2], abs=0.01)
    assert last.offset_z_m == pytest.approx(target_m[2], abs=0.05)
    assert not any(command.drive or command.lock or any(command.speeds) for command in commands)


@pytest.mark.realtime
def test_sigterm_sends_a_stop_and_ends_with_the_timings(advised):
    status, text, commands, *_ = advised
    rows, last = [json.loads(line) for line in text.splitlines()], commands[-1]
    assert status == 0
    assert (last.state, last.speeds, last.quality) == (State.FAULT, STOPPED, Quality.NONE)
    assert all({"time", "state", "event", "text"} <= set(row) for row in rows)
    assert (rows[0]["event"], rows[-1]["event"]) == ("started", "stopped")
    assert (rows[1]["event"], "simulator's calibration" in rows[1]["text"]) == ("warning", True)
    for figures_ms in (rows[-1]["tick_ms"], rows[-1]["latency_ms"]):
        assert 0 < figures_ms["p50"] <= figures_ms["p99"] <= figures_ms["max"]


@pytest.mark.realtime
def test_systemd_hears_ready_then_the_watchdog_then_stopping(advised):
    first, *middle, last = advised[3]
    assert (first, set(middle), last) == (b"READY=1", {b"WATCHDOG=1"}, b"STOPPING=1")


@pytest.mark.realtime
def test_no_row_holds_a_password(advised):
    assert "http://127.0.0.1" in advised[1]
    assert "sesame" not in advised[1]


@pytest.mark.realtime
def test_the_move_is_recorded_by_default_with_no_password_and_replays(advised, cranepilot):
    (path,) = (advised[4] / "recordings").iterdir()
    with path.open("rb") as file:
        content = b"".join(message.data for *_, message in make_reader(file).iter_messages()) + path.read_bytes()
    assert (b"http://127.0.0.1" in content, b"sesame" in content) == (True, False)
    done = cranepilot("replay", path, "--check", "--json")
    (row,) = done.rows
    assert (done.returncode, row["differences"], row["unchecked_ticks"]) == (0, 0, 0), row
    assert min(row["looks"], row["compared_ticks"]) > 5


def test_the_example_is_valid_and_advisory():
    assert read_config(EXAMPLE).settings.pilot.mode == "advisory"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('mode = "advisory"', 'mode = "automatic"', "crane.toml: pilot mode"),
        ('name = "rear_right"', 'name = "rear_left"', "the rig has no camera 'rear_left'"),
        ('name = "rear_right"', 'name = "front_left"', "there are 2 named 'front_left'"),
        ("viewer:PASSWORD@192.0.2.12/", "admin:PASSWORD2@192.0.2.11:554/", "have the same source"),
        ('mode = "advisory"', 'mode = "auto"', "data sheet in [pilot.crane]"),
        ("rtsp://", "rtps://", "unknown kind of URL"),
        ('stream1"', "stream1", "not valid TOML"),
    ],
)
def test_bad_settings_get_one_message_with_no_password(cranepilot, tmp_path, old, new, words):
    (tmp_path / "crane.toml").write_text(EXAMPLE.read_text().replace(old, new).replace("192.0.2.", "127.0.0."))
    done = cranepilot("run", "--config", "crane.toml", "--json")
    assert (done.returncode, done.rows, len(done.stderr.splitlines())) == (2, [], 1)
    assert words in done.stderr
    assert "PASSWORD" not in done.stderr


def test_a_missing_adapter_is_named(cranepilot, tmp_path):
    with StreamServer(["front_left", "rear_right"]) as server:
        cameras = (f'[[camera]]\nname = "{name}"\nsource = "{server.url(name)}"\n' for name in load_rig("diagonal"))
        link = 'rig = "diagonal"\n[link]\nkind = "serial"\ndevice = "no-adapter"\n'
        (tmp_path / "crane.toml").write_text(link + "".join(cameras))
        done = cranepilot("run", "--config", "crane.toml")
    assert done.returncode == 2
    assert "cannot open serial on no-adapter" in done.stderr
