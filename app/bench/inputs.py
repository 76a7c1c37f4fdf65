"""Generated inputs. Each maker fills an empty folder for a size, and returns the words that name it to a command."""

import socket
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from itertools import count, cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
import tomlkit
from mcap.reader import make_reader
from mcap.writer import Writer

from cranepilot.controller.recording.contents import TICK
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.settings import TICK_S
from cranepilot.core.arrays import Image
from cranepilot.core.transforms import transform
from cranepilot.hal.cameras.files import write_image
from cranepilot.hal.cameras.frame import whole
from cranepilot.sim.hil.cable import LOOPBACK, free_port
from cranepilot.sim.move import run_move
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.synth.boards import BoardStudio
from cranepilot.sim.synth.lettering import random_number
from cranepilot.sim.synth.lockholes import write_sample
from cranepilot.sim.synth.numbers import photograph
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.sim.synth.tankers import staged_bay
from cranepilot.vision.calibration.board import Board
from cranepilot.vision.rig import BUILT_IN_RIGS, RigCamera, load_rig

Words = Sequence[object]
BOARD = Board(9, 6, 0.025)
_SEED = 90_210  # none that anything was tuned on
_VGA_PX, _KINDS = (640, 480), 10
_VIDEO_HZ, _CHUNK_TICKS = 25, 10


def roofs(folder: Path, images: float) -> Words:
    return _copies(folder, images, _roof)


def numbers(folder: Path, images: float) -> Words:
    return _copies(folder, images, _number)


def tankers(folder: Path, images: float) -> Words:
    return _copies(folder, images, _tanker)


def large_roof(folder: Path, megapixels: float) -> Words:
    return _enlarged(folder, megapixels, _roof(0))


def large_number(folder: Path, megapixels: float) -> Words:
    return _enlarged(folder, megapixels, _number(0))


def labelled(folder: Path, images: float) -> Words:
    for index in range(int(images)):
        write_sample(folder, _SEED, index, None)
    return [folder]


def video(folder: Path, seconds: float) -> Words:
    """A number that slides past, again each second. Raw H.264 can be repeated without encoding it again."""
    with av.open(clip := BytesIO(), "w", "h264") as container:
        stream = container.add_stream("libx264", _VIDEO_HZ, {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = _VGA_PX
        for shift_px in range(_VIDEO_HZ):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(_number(0), shift_px, 0), "bgr24")))
        container.mux(stream.encode())
    (path := folder / "gate.h264").write_bytes(clip.getvalue() * int(seconds))
    return [path]


def views(folder: Path, cameras: float) -> Words:
    """Two cameras at opposite corners, then one at each, then pairs."""
    corners = tomllib.loads(BUILT_IN_RIGS["corners"].read_text("utf-8"))["camera"]
    lens, entries = str(BUILT_IN_RIGS["corners"].with_name(corners[0]["intrinsics"])), []
    for index, corner in enumerate(islice(cycle(corners[place] for place in (0, 3, 1, 2)), int(cameras))):
        x_m, y_m, z_m = corner["position_m"]
        position_m = [x_m, y_m * (1 + 0.1 * (index // 4)), z_m]
        entries.append(corner | {"name": f"camera{index}", "intrinsics": lens, "position_m": position_m})
    (rig := folder / "rig.toml").write_text(tomlkit.dumps({"camera": entries}), "utf-8")
    for name, camera in load_rig(rig).items():
        write_image(folder / f"{name}.jpg", _rendered(camera))
    return [folder]


def named_views(folder: Path, cameras: float) -> Words:
    views(folder, cameras)
    return ["--rig", folder / "rig.toml", *(f"{path.stem}={path}" for path in folder.glob("*.jpg"))]


def boards(folder: Path, images: float, size_px: tuple[int, int] = _VGA_PX, beside_m: float = 0) -> Words:
    focal_px, (cx, cy) = 0.85 * size_px[0], np.divide(size_px, 2)
    matrix = np.array([[focal_px, 0, cx], [0, focal_px, cy], [0, 0, 1]])
    studio = BoardStudio(BOARD, replace(load_rig("corners")["front_left"].lens, size_px=size_px, matrix=matrix))
    for index, pose in enumerate(list(islice(studio.poses(), int(images)))):
        write_image(folder / f"{index}.jpg", studio.photograph(transform([-beside_m, 0, 0], np.eye(3)) @ pose))
    return [folder]


def board_pairs(folder: Path, pairs: float) -> Words:
    return ["--left", *boards(folder / "left", pairs), "--right", *boards(folder / "right", pairs, beside_m=0.03)]


def crane(folder: Path, _: float) -> Words:
    """Folders of pictures for cameras, and a port on this computer for a PLC that never comes."""
    cameras = []
    for name, camera in load_rig("diagonal").items():
        write_image(folder / name / "0.jpg", _rendered(camera))
        cameras.append({"name": name, "source": name, "loop": True})
    link = {"kind": "modbus", "tcp_port": free_port()}
    settings = {"rig": "diagonal", "link": link, "camera": cameras, "hud": {"port": 0}, "recording": {"folder": "kept"}}
    (path := folder / "crane.toml").write_text(tomlkit.dumps(settings), "utf-8")
    return ["--config", path]


def bay(folder: Path, _: float) -> Words:
    write_image(folder / "camera/0.jpg", _tanker(0))
    (path := folder / "bay.toml").write_text('camera = {source = "camera", loop = true}\nlisten = {port = 0}', "utf-8")
    return ["--config", path]


def deaf_port(_folder: Path, _: float) -> Words:
    return ["--port", _deaf_socket().getsockname()[1]]


def recording(folder: Path, minutes: float) -> Words:
    """One simulated pick with its pixels, again and again."""
    move, ticks = make_reader(BytesIO(_recorded_pick(folder))), round(60 * minutes / TICK_S)
    summary, messages = move.get_summary(), [message for *_, message in move.iter_messages(log_time_order=False)]
    assert summary
    length_ns = messages[-1].log_time - messages[0].log_time + round(TICK_S * 1e9)
    again = ((turn * length_ns + each.log_time, each) for turn in count() for each in messages)
    with (path := folder / "long.mcap").open("wb") as file:
        writer = Writer(file, chunk_size=1 << 40)  # flushed between ticks, as the recorder's
        writer.start()
        for facts in move.iter_metadata():
            writer.add_metadata(facts.name, facts.metadata)
        for schema in summary.schemas.values():
            writer.register_schema(schema.name, schema.encoding, schema.data)
        for channel in summary.channels.values():
            writer.register_channel(channel.topic, channel.message_encoding, channel.schema_id)
        while ticks:
            time_ns, message = next(again)
            writer.add_message(message.channel_id, time_ns, message.data, time_ns, message.sequence)
            if summary.channels[message.channel_id].topic == TICK and not (ticks := ticks - 1) % _CHUNK_TICKS:
                writer.flush()  # type: ignore[no-untyped-call]
        writer.finish()  # type: ignore[no-untyped-call]
    return [path]


def _recorded_pick(folder: Path) -> bytes:
    if not (path := folder.with_name("pick.mcap")).exists():
        run_move(Scenario(), _SEED, recorder=Recorder(OneFile(path), real_time=False))
    return path.read_bytes()


def _copies(folder: Path, images: float, draw: Callable[[int], Image]) -> Words:
    for index in range(int(images)):
        if index < _KINDS:
            write_image(folder / f"{index}.jpg", draw(index))
        else:
            (folder / f"{index}.jpg").hardlink_to(folder / f"{index % _KINDS}.jpg")
    return [folder]


def _enlarged(folder: Path, megapixels: float, image: Image) -> Words:
    """With a sensor's noise, without which it would decode too quickly."""
    scale = np.sqrt(1e6 * megapixels / np.prod(_VGA_PX))
    large = cv2.resize(image, None, fx=scale, fy=scale)
    noise = np.random.default_rng(0).integers(8, size=large.size, dtype=np.uint8).reshape(large.shape)
    write_image(folder / "0.jpg", cv2.add(large, noise))
    return [folder]


def _rendered(camera: RigCamera, seed: int = _SEED) -> Image:
    frame = Studio(seed, "overcast").frame(camera, draw_snapshot(np.random.default_rng(seed), 40, 1.2), 0)
    return frame.read(whole(frame))


@cache
def _roof(kind: int) -> Image:
    frame = _rendered(load_rig("corners")["front_left"], _SEED + kind)
    return cv2.resize(frame[:, 160:-160], _VGA_PX, interpolation=cv2.INTER_AREA)


@cache
def _tanker(kind: int) -> Image:
    return staged_bay(wrong=kind % 2 == 1, seed=_SEED + kind)[-1]


@cache
def _deaf_socket() -> socket.socket:
    line = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    line.bind((LOOPBACK, 0))
    return line


@cache
def _number(kind: int) -> Image:
    random = np.random.default_rng(_SEED + kind)
    square = cv2.resize(photograph(random_number(random), random)[0], _VGA_PX[1:] * 2)
    return cv2.copyMakeBorder(square, 0, 0, 0, _VGA_PX[0] - _VGA_PX[1], cv2.BORDER_REPLICATE)
