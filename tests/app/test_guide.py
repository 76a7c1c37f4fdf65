"""docs/commissioning.md, command by command, from an empty folder to offsets at a PLC, with H.264 cameras over RTSP."""

import itertools
import json
import re
import shlex
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from cranepilot.app.commissioning import read_link
from cranepilot.app.config import read_config
from cranepilot.app.mounts.prompts import Prompter
from cranepilot.app.mounts.recorded import SessionFacts
from cranepilot.controller.mounts.session import Session
from cranepilot.controller.recording.contents import Header
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.core.container import hole_centres_m
from cranepilot.core.errors import InputError
from cranepilot.core.transforms import apply, invert
from cranepilot.hal.cameras.frame import whole
from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.settings import open_link
from cranepilot.hal.messages import Command, Quality, Status
from cranepilot.sim.rehearsal import Truth, drive_session
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.sim.synth.boards import BoardStudio
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.calibration.board import parse_board
from cranepilot.vision.lens import Lens
from cranepilot.vision.rig import load_rig

GUIDE = (Path(__file__).parents[2] / "docs" / "commissioning.md").read_text()
# Small pictures are quick, and nothing like those of the stand-in lens, with which no offset could be right.
LENS = Lens((640, 360), np.array([[430.0, 0, 317], [0, 430, 184], [0, 0, 1]]), np.array([-0.2, 0.06, *[0] * 6]))
PATIENCE_S = 120


class Site:
    """Cameras that each show a few pictures in turn, and a PLC that sends its heartbeat and the size."""

    def __init__(self, stack, server):
        self.showing, self.commands, self._stack, self._server = {}, [], stack, server
        self._done = threading.Event()

    def start(self, work, *arguments):
        thread = threading.Thread(target=work, args=arguments)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(self._done.set)

    def camera(self, name):
        url, started_s = f"rtsp://{self._server.place}/{name}", time.monotonic()
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10", "threads": "1", "qp": "14"}
        while not self._done.wait(0.1):
            with (
                suppress(av.FFmpegError),
                av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as out,
            ):
                stream = out.add_stream("libx264", rate=20, options=options)
                stream.codec_context.width, stream.codec_context.height = LENS.size_px
                for count in itertools.count():
                    if self._done.wait(0.05 - (time.monotonic() - started_s) % 0.05):
                        return
                    if pictures := self.showing.get(name):
                        frame = av.VideoFrame.from_ndarray(pictures[count % len(pictures)], format="bgr24")
                        frame.pts, frame.time_base = int((time.monotonic() - started_s) * 20), Fraction(1, 20)
                        out.mux(stream.encode(frame))

    def plc(self, settings):
        sender, receiver = Sender(Status), Receiver(Command, settings.timeout_s)
        while not self._done.wait(0.1):
            with suppress(InputError), open_link(settings, "plc") as link:
                while not self._done.wait(0.02):
                    link.send(sender.pack(Status(size_ft=40), time.monotonic()))
                    if received := receiver.poll(link.receive(), time.monotonic()):
                        self.commands.append(received.message)


@contextmanager
def started(words, folder):
    command = [sys.executable, "-m", "cranepilot.app", *words]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def enter_addresses(path, server):
    with socket.create_server(("127.0.0.1", 0)) as link, socket.create_server(("127.0.0.1", 0)) as hud:
        text = path.read_text().replace("5020", str(link.getsockname()[1]))
        text = text.replace("\n[hud]\n", f"\n[hud]\nport = {hud.getsockname()[1]}\n")
    for host, name in (("11", "front_left"), ("12", "rear_right")):
        text = text.replace(f"viewer:PASSWORD@192.0.2.{host}/stream1", f"{server.login}@{server.place}/{name}")
    text = text.replace("# facing =", "facing =")
    text = re.sub(r"192\.0\.2\.\d+", "127.0.0.1", text)
    # A test machine may be too busy for a crane's time limits.
    text = text.replace("[link]\n", "[link]\ntimeout_s = 2\n").replace("stale_vision_s = 0.25", "stale_vision_s = 0.8")
    path.write_text(text.replace("[[camera]]\n", "[[camera]]\nmax_late_s = 2\ntimeout_s = 10\n"))


def show_the_board(site, name, process):
    """In a new place each time that the command has taken a view, or asks for something."""
    studio = BoardStudio(parse_board("9x6", 25), LENS, seed=len(site.showing))
    for pose in studio.poses():
        site.showing[name] = [cv2.cvtColor(studio.photograph(pose), cv2.COLOR_GRAY2BGR)]
        while "hold the board still" in (line := process.stderr.readline()):
            pass
        if not line:
            site.showing[name] = []
            return


def drive_by_hand(config, truth, path):
    """The mounts' session takes minutes of a moving crane, so it is recorded in the simulator, with no pictures."""
    delays_s, pilot = {camera.name: camera.delay_s for camera in config.settings.camera}, config.settings.pilot
    session, recorder = Session(config.rig, pilot.crane, skew=True), Recorder(OneFile(path), real_time=False)
    setup, prompter = truth.setup(Scenario(rig="diagonal"), 1, config.rig, delays_s), Prompter(session.checklist, str)
    with recorder.recording(
        Header(config.rig, pilot, source=SessionFacts(delays_s=delays_s, skew=True).model_dump_json())
    ):
        for tick in drive_session(setup, session, modelled_sensors):
            recorder.note(tick)
            if prompter.follow(tick):
                break


def test_the_guide_leads_to_valid_offsets_at_the_plc(cranepilot, tmp_path, rtsp_server):
    lines = [line for block in re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL) for line in block.splitlines()]
    commands = [shlex.split(line)[1:] for line in lines if "--rehearse" not in line]
    init, plan, board, *lenses, export, mount, doctor, run = commands
    truth = Truth.draw({name: replace(camera, lens=LENS) for name, camera in load_rig("diagonal").items()}, 1)
    rig = truth.rig
    snapshot, studio = draw_snapshot(np.random.default_rng(5), 40, 1.0), Studio(5, "overcast")

    assert cranepilot(*init).returncode == 0
    enter_addresses(tmp_path / "crane.toml", rtsp_server)
    for words in (plan, board, export):
        assert cranepilot(*words).returncode == 0
    with ExitStack() as stack:
        site = Site(stack, rtsp_server)
        for name, words in zip(rig, lenses, strict=True):
            site.start(site.camera, name)
            with started([*words, "--views", "12", "--seconds", str(PATIENCE_S), "--json"], tmp_path) as process:
                show_the_board(site, name, process)
                row = json.loads(process.stdout.read())
            assert row.get("fx") == pytest.approx(430, rel=0.005), row

        drive_by_hand(read_config(tmp_path / "crane.toml"), truth, tmp_path / "mount.mcap")
        assert (solved := cranepilot(*mount, "mount.mcap")).returncode == 0, solved.stdout + solved.stderr
        for name, camera in rig.items():
            frames = [studio.frame(camera, snapshot, index) for index in range(3)]
            site.showing[name] = [frame.read(whole(frame)) for frame in frames]
        site.start(site.plc, read_link(tmp_path / "crane.toml"))

        # The other checks depend on how busy this machine is.
        steady = {"focus", "exposure", "protocol", "size", "lens", "mount", "offset"}
        rows = cranepilot(*doctor, "--seconds", 1.5, "--json").rows
        assert {row["check"] for row in rows if row["verdict"] == "pass"} >= steady, rows
        assert not [row for row in rows if row["verdict"] == "fail" and row["check"] in {*steady, "facing"}]
        assert "sesame" not in str(rows)
        assert not site.commands

        with started(run, tmp_path) as process:
            deadline_s = time.monotonic() + PATIENCE_S
            while len(valid := [one for one in site.commands if one.quality is Quality.MEASURED]) < 40:
                if time.monotonic() > deadline_s or process.poll() is not None:
                    process.terminate()
                    pytest.fail(str(process.communicate()))
                time.sleep(0.1)
    target = invert(snapshot.world_from_spreader) @ snapshot.containers[0].world_from_container
    centre_m, last = apply(target, hole_centres_m(40)).mean(axis=0), valid[-1]
    assert (last.offset_x_m, last.offset_y_m) == pytest.approx(centre_m[:2], abs=0.01)
    assert last.offset_z_m == pytest.approx(centre_m[2], abs=0.03)
    assert not any(command.drive for command in site.commands)
