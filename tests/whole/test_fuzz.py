"""Spoilt input gives a result, an InputError or a dropped frame. CRANEPILOT_FUZZ sets the examples for each parser.

tests/hal/links/test_noise.py and tests/hal/test_codec.py send noise through the links as well, and
tests/app/depot/test_wire.py through the depot's datagrams.
"""

import io
import json
import math
import os
import socket
import struct
import threading
import tomllib
import zlib
from contextlib import closing, nullcontext, suppress
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PIL import Image
from pymodbus.framer import FramerRTU, FramerSocket
from starlette.requests import HTTPConnection
from stdnum import iso6346
from typer.testing import CliRunner

from cranepilot.app.cli.main import cli
from cranepilot.app.config import CraneFile, read_config
from cranepilot.app.depot.settings import BayFile, read_bay
from cranepilot.app.hud.access import Access
from cranepilot.app.hud.messages import read_messages
from cranepilot.app.hud.playback import ReplayPage
from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.hud.simulation import SimulationPage
from cranepilot.app.replaying import summary
from cranepilot.app.survey.inputs import video_frames
from cranepilot.app.training import Order, _varied
from cranepilot.controller.recording.reader import Recording
from cranepilot.core.errors import InputError
from cranepilot.core.settings import read_toml, validate
from cranepilot.hal.cameras.address import parse_url
from cranepilot.hal.cameras.files import image_size_px, read_image, read_values
from cranepilot.hal.cameras.opening import is_recording, source_key
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.cameras.sources.mjpeg import Mjpeg
from cranepilot.hal.cameras.sources.source import SourceError
from cranepilot.hal.clock import WallClock
from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.can import CanWire
from cranepilot.hal.links.modbus import Channel
from cranepilot.hal.links.modbus_server import Registers, RtuServer
from cranepilot.hal.links.serial import SerialWire, framed
from cranepilot.hal.links.slcan import SlcanBus
from cranepilot.hal.messages import Command, Status
from cranepilot.sim.campaign.regression import read_base
from cranepilot.sim.campaign.scenario_file import load_scenario
from cranepilot.sim.scenario import Scenario
from cranepilot.vision.calibration.board import parse_board
from cranepilot.vision.inspection.code import ALPHABET, decode
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.lens_file import read_lens
from cranepilot.vision.presets import PRESETS
from cranepilot.vision.rig import BUILT_IN_RIGS, lens_paths, load_rig

# A warning would be printed beside the one message. Pillow's are silenced by a filter that pytest undoes.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning:PIL.TiffImagePlugin")
fuzz = settings(
    max_examples=int(os.environ.get("CRANEPILOT_FUZZ", "15")),
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],  # the inputs are short, and shrinking them takes minutes
    suppress_health_check=list(HealthCheck),
)

ODD_TEXTS = ["", " ", "nan", "inf", "-1", "1e999", "9" * 5000, "\0", "é吊", "a\nb", "..", "/", "\\", "x" * 300, "²"]
ODD_NUMBERS = [0, -1, 0.5, 1e-300, 1e300, -1e300, 2**63, 10**400, math.nan, math.inf]
ODD_VALUES = [None, True, [], {}, [[]], [0], [1, 0], [[1, 2]], ["a"], {"a": 1}, *ODD_NUMBERS, *ODD_TEXTS]
SCRAPS = [
    *(text.encode() for text in ODD_TEXTS),
    *(bytes([byte]) for byte in b"\r\n\"'[]{}<>:,.=#&*!%@-\xff"),
    b"\xff" * 8,
]


@st.composite
def spoilt(draw, content):
    """With some bytes cut out, put in or overwritten, and perhaps the end missing."""
    for _ in range(draw(st.integers(1, 3))):
        at, scrap = draw(st.integers(0, len(content))), draw(st.sampled_from(SCRAPS) | st.binary(max_size=4))
        content = content[:at] + scrap + content[at + draw(st.sampled_from([len(scrap), 0, 1, 5, len(content)])) :]
    return content


def places_in(value, *keys):
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, part in parts:
        yield *keys, key
        yield from places_in(part, *keys, key)


@st.composite
def bent(draw, content):
    """Well formed, but with a value or two missing or of another kind."""
    content = deepcopy(content)
    for _ in range(draw(st.integers(1, 2))):
        if places := list(places_in(content)):
            *keys, key = draw(st.sampled_from(places))
            holder = reduce(getitem, keys, content)
            holder[key] = deepcopy(draw(st.sampled_from(ODD_VALUES)))
            if holder[key] is None and draw(st.booleans()):
                del holder[key]
    return content


def files_like(content, dumps=json.dumps):
    return bent(content).map(lambda odd: dumps(odd).encode()) | spoilt(dumps(content).encode())


def as_toml(value, top=True):
    """tomlkit takes a hundred times as long."""
    if isinstance(value, dict):
        pairs = [f"{json.dumps(key)} = {as_toml(part, False)}" for key, part in value.items() if part is not None]
        return "\n".join(pairs) if top else f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(as_toml(part, False) for part in value if part is not None)}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def as_xml(value, tag="annotation"):
    inside = "".join(as_xml(part, key) for key, part in value.items()) if isinstance(value, dict) else value
    return f"<{tag}>{inside}</{tag}>"


def saved(kind, mode="RGB", **options):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "maker", 0x011A: 72.0})
    Image.linear_gradient("L").resize((8, 8)).convert(mode).save(file := io.BytesIO(), kind, exif=exif, **options)
    return file.getvalue()


def filmed(kind):
    with av.open(file := io.BytesIO(), "w", kind, options={"fflags": "bitexact"}) as video:
        stream = video.add_stream("mpeg4", rate=25, width=16, height=16)
        for _ in range(3):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), format="bgr24")))
        video.mux(stream.encode())
    return file.getvalue()


def opencv_lens(suffix):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    matrix = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]])
    for key, value in {"image_width": 640, "image_height": 480, "K": matrix, "D": np.zeros((1, 5))}.items():
        storage.write(key, value)
    return storage.releaseAndGetString().encode()


def labels(job="detector"):
    return lambda path: [shape.centre_px for image in read_labelled(path.parent, job=job) for shape in image.shapes]


def picture(path):
    assert read_image(path).shape[1::-1] == read_image(path, grey=True).shape[::-1]
    return image_size_px(path), read_values(path)


RIM = [[20, 10], [40, 8], [60, 10], [60, 30], [40, 32], [20, 30]]
VOC = {
    "size": {"width": 200, "height": 100},
    "object": {"name": "hole", "difficult": 0, "bndbox": {"xmin": 20, "ymin": 10, "xmax": 60, "ymax": 30}},
}
COCO = {
    "categories": [{"id": 1, "name": "hole"}],
    "images": [{"id": 7, "file_name": "a.png", "width": 200, "height": 100}],
    "annotations": [
        {"id": 1, "image_id": 7, "category_id": 1, "bbox": [20, 10, 40, 20], "iscrowd": 0},
        {"id": 2, "image_id": 7, "category_id": 1, "segmentation": [np.ravel(RIM).tolist()]},
    ],
}
LABELME = {
    "imageWidth": 200,
    "imageHeight": 100,
    "shapes": [
        {"label": "hole", "points": RIM, "shape_type": "polygon", "group_id": 0, "flags": {"difficult": False}},
        {"label": "inboard", "points": RIM[:2], "shape_type": "line", "group_id": 0},
        {"label": "hole", "points": RIM[::3], "shape_type": "rectangle"},
    ],
}
HOLES = {"image": "a.png", "split": "val", "holes_px": [[20, 20], [180, 20]]}
NUMBER = {"image": "a.png", "number": "CSQU3054383", "box_px": [1, 1, 90, 9], "characters_px": [[1, 1, 9, 9]] * 11}
DAMAGE = {"image": "a.png", "damage": [{"label": "dent", "box_px": [1, 1, 90, 9]}]}
MOVE = {"seed": 0, "outcome": "done", "attempts": 1, "touchdown_error_mm": 3.0, "duration_s": 9.0, "wind_mps": 5.0}
LENS = lens_paths("diagonal")["front_left"]
RIG = tomllib.loads(BUILT_IN_RIGS["diagonal"].read_text().replace(LENS.name, str(LENS)))
CRANE = read_toml(CraneFile, Path(__file__).parents[2] / "examples" / "crane.toml").model_dump(mode="json")
CRANE["link"] = {"kind": "modbus", "transport": "rtu", "device": "port", "baud": 115200, "command_register": 0}
BAY = read_toml(BayFile, Path(__file__).parents[2] / "examples" / "bay.toml").model_dump(mode="json")
BAY["camera"]["source"] = "."
MASK = cv2.imencode(".png", cv2.fillPoly(np.zeros((100, 200), np.uint8), [np.array(RIM)], 255))[1].tobytes()
SCENARIO = load_scenario("stack", "0:5").model_dump(mode="json") | {"faults": [{"name": "link-cut"}]}
YOLO = [[0, 0.2, 0.2, 0.2, 0.2], [0, *(np.divide(RIM, (200, 100)).ravel().tolist())]]
FILES = {
    "VOC": ("a.xml", labels(), VOC, as_xml),
    "YOLO": ("a.txt", labels(), YOLO, lambda rows: "\n".join(str(row).strip("[]").replace(",", "") for row in rows)),
    "YOLO's classes": ("data.yaml", labels(), {"names": {0: "hole", 1: "truck"}}, yaml.safe_dump),
    "a split": ("val.txt", labels(), b"images/a.png\r\nb\n", None),
    "mask": ("a_mask.png", labels(), MASK, None),
    "COCO": ("all.json", labels(), COCO, json.dumps),
    "LabelMe": ("a.json", labels(), LABELME, json.dumps),
    "holes": ("truth.jsonl", labels(), HOLES, json.dumps),
    "numbers": ("truth.jsonl", labels("number"), NUMBER, json.dumps),
    "damage": ("truth.jsonl", labels("damage"), DAMAGE, json.dumps),
    "rig": ("rig.toml", load_rig, RIG, as_toml),
    "lens": ("lens.yaml", read_lens, yaml.safe_load(LENS.read_text()), yaml.safe_dump),
    "crane": ("crane.toml", read_config, CRANE, as_toml),
    "bay": ("bay.toml", read_bay, BAY, as_toml),
    "scenario": ("pick.toml", lambda path: load_scenario(str(path)).for_seed(0), SCENARIO, as_toml),
    "base": ("base.jsonl", read_base, MOVE, json.dumps),
    "translations": ("words.toml", read_messages, {"English": {"de": "Deutsch"}}, as_toml),
    **{f"OpenCV's {kind}": ("lens.yaml", read_lens, opencv_lens(kind), None) for kind in (".yaml", ".xml", ".json")},
    **{kind: ("b.png", picture, saved(kind), None) for kind in ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")},
    **{
        kind: ("a.avi", lambda path: [*video_frames(path, 25)], filmed(kind), None)
        for kind in ("avi", "matroska", "mp4")
    },
    "deep PNG": ("b.png", picture, cv2.imencode(".png", np.full((4, 4, 3), 999, np.uint16))[1].tobytes(), None),
    "float TIFF": ("b.tif", picture, cv2.imencode(".tif", np.full((4, 4, 3), 0.5, np.float32))[1].tobytes(), None),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file(kind, tmp_path):
    name, read, sound, dumps = FILES[kind]
    Image.new("L", (200, 100)).save(tmp_path / "a.png")
    if kind in ("YOLO's classes", "a split"):
        (tmp_path / "a.txt").write_text("0 0.2 0.2 0.2 0.2")
    (path := tmp_path / name).write_bytes(dumps(sound).encode() if dumps else sound)
    assert read(path)

    @fuzz
    @given(files_like(sound, dumps) if dumps else spoilt(sound))
    def refused_or_read(content):
        path.write_bytes(content)
        with suppress(InputError):
            read(path)

    refused_or_read()


def test_a_recording(recording, tmp_path):
    @fuzz
    @given(spoilt(recording.read_bytes()))
    def refused_or_read(content):
        (tmp_path / "a.mcap").write_bytes(content)
        with suppress(InputError), Recording(tmp_path / "a.mcap") as read:
            assert summary(read)[0]["ticks"] == len([read.date(index) for index in range(len(read))])

    refused_or_read()


@fuzz
@given(spoilt(b"rtsp://user:sesame@127.0.0.1:554/a?b=c") | spoilt(b"http://[::1]:80/a") | spoilt(b"frames/left"))
def test_a_cameras_address(text):
    """Nothing here connects."""
    with suppress(InputError):
        camera = validate(CameraSettings, {"name": "a", "source": text.decode(errors="replace")}, "crane.toml")
        assert hash(source_key(camera, Path())) is not None and not (
            parse_url(camera.source.get_secret_value()) and is_recording(camera, Path())
        )
        if url := parse_url(camera.source.get_secret_value()):
            assert parse_url(url.reveal(with_login=False)).host == url.host
            assert str(camera.source) == f"{url.scheme}://{url.host}"


@fuzz
@given(spoilt(b"9x6"), st.sampled_from([25, *ODD_NUMBERS[:-3], math.nan]), st.none() | spoilt(b"5x5_100"))
def test_a_boards_size(size, square_mm, charuco):
    with suppress(InputError):
        board = parse_board(size.decode(errors="replace"), square_mm, charuco and charuco.decode(errors="replace"))
        assert np.isfinite(board.points_m).all()


OPTIONS = {
    "campaign pick --sensor model --against absent --wind": "0:20",
    "tanker check absent/ --rules rules.toml --models absent --order": "1=3,2=1",
}


@pytest.mark.parametrize("words", OPTIONS)
def test_an_options_value(words, tmp_path, monkeypatch):
    """A file that is absent ends each command once it has read the option."""
    monkeypatch.chdir(tmp_path)
    Path("rules.toml").write_text("[rules.arms]\n0 = 'vapour'\n1 = 'liquid'\n2 = 'liquid'")

    def refusal(value):
        error = CliRunner().invoke(cli, [*words.split(), value]).exception
        assert isinstance(error, InputError), error
        return str(error)

    @fuzz
    @given(spoilt(OPTIONS[words].encode()))
    def refused(value):
        assert refusal(value.decode(errors="replace"))

    assert refusal(OPTIONS[words]).startswith("absent")
    refused()


@fuzz
@given(spoilt(b"8x23,10x27,20x20,30x30,40x40,50.5x50"))
def test_a_detectors_anchors(text):
    order = Order(Path(), None, 1, None, "tiny", 0, 1, anchors=text.decode(errors="replace"))
    with suppress(InputError):
        assert np.min(_varied(PRESETS["tiny"]["detector"], order).anchors_px) > 0


PART = b"--frame\r\nContent-Type: image/jpeg\r\nX-Timestamp: 1.5\r\n"
JPEG = cv2.imencode(".jpg", np.zeros((8, 8), np.uint8), [cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1].tobytes()
STREAM = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
STREAM += PART + b"Content-Length: %d\r\n\r\n%s\r\n" % (len(JPEG), JPEG) + PART + b"\r\n" + JPEG + b"\r\n--frame--\r\n"
LOGIN = b'HTTP/1.0 401 No\r\nWWW-Authenticate: Digest realm="a", nonce="b", qop="auth", algorithm=MD5\r\n\r\n'


def test_an_mjpeg_stream():
    answers = [STREAM]

    def answer(server):
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection, suppress(OSError):
                    connection.recv(65536)
                    connection.sendall(answers[-1])

    def frames(content):
        answers.append(content)
        shown = []
        with suppress(SourceError), closing(Mjpeg(url, camera, WallClock()).pictures()) as pictures:
            shown.extend(picture.decode() for picture in pictures)
        return shown

    @fuzz
    @given(spoilt(STREAM) | spoilt(LOGIN))
    def dropped_or_read(content):
        assert all(frame is None or frame.ndim == 3 for frame in frames(content))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, args=[server], daemon=True).start()
        camera = CameraSettings(name="a", source=f"http://a:b@127.0.0.1:{server.getsockname()[1]}/", timeout_s=30)
        url = parse_url(camera.source.get_secret_value())
        assert [frame.shape for frame in frames(STREAM)] == [(8, 8, 3)] * 2
        dropped_or_read()
        server.shutdown(socket.SHUT_RDWR)


COMMAND, STATUS = Block(Command), Block(Status, 100)
CYCLE = Sender(Command).pack(Command(event=7), 0)


class Line:
    """Gives its bytes in pieces."""

    def __init__(self, data=b"", size=999):
        self.pieces, self.written = [data[at : at + size] for at in range(0, len(data), size)], []
        self.write = self.written.append

    def read(self, wait_s):
        return self.pieces.pop(0) if self.pieces else b""


def slcan(line):
    bus = SlcanBus("loop://")
    bus.stream = line
    return closing(CanWire(bus, STATUS.ids, COMMAND.ids))


FRAMINGS = {
    "slcan": (slcan, b"".join(b"t%03X8%s\r" % (packet.id, packet.data.hex().encode()) for packet in CYCLE)),
    "serial": (lambda line: nullcontext(SerialWire(line, STATUS, COMMAND)), framed(COMMAND.join(CYCLE)[0])),
}


@pytest.mark.parametrize("link", FRAMINGS)
@fuzz
@given(st.data(), st.integers(1, 200))
def test_a_cycle_after_noise_arrives_however_the_bytes_are_split(link, data, size):
    opened, sound = FRAMINGS[link]
    line, receiver, heard = Line(data.draw(spoilt(sound)) + sound, size), Receiver(Command), None
    with opened(line) as wire:
        while line.pieces:
            heard = receiver.poll(wire.receive(0), 0)
    assert heard.message == Command(event=7)


REQUESTS = [
    struct.pack(">BHH", 3, 100, 8),
    struct.pack(">BHHB", 16, 0, 16, 32) + bytes(32),
    struct.pack(">BHHHHB", 23, 100, 8, 0, 16, 32) + bytes(32),
]
ANY_FUNCTION = st.builds(bytes.__add__, st.integers(0, 45).map(lambda code: bytes([code])), st.binary(max_size=12))


@pytest.mark.parametrize("framer", [FramerSocket, FramerRTU])
@fuzz
@given(st.one_of(ANY_FUNCTION, *map(spoilt, REQUESTS)))
def test_a_well_framed_modbus_request(framer, request_bytes):
    line = Line()
    server = RtuServer(Channel(line, True, 0 if framer is FramerRTU else None), Registers(STATUS, COMMAND, 1), 1)
    for pdu in (request_bytes[:253], REQUESTS[0]):
        line.written.clear()
        line.pieces.append(framer(True, None).intern_encode(b"\x01" + pdu, 1))
        assert server.receive(0) + server.receive(1e-6) == []  # one write alone is no cycle
    assert bytes([1, 3, 16, *[0] * 16]) in line.written[-1]


@pytest.mark.parametrize("kind", [Command, Status])
@fuzz
@given(st.dictionaries(st.integers(0, 63), st.integers(0, 255), max_size=12))
def test_a_cycle_with_a_right_crc_and_any_content(kind, changes):
    block = Block(kind)
    data = bytearray(block.join(Sender(kind).pack(kind(), 0))[0])
    for at, byte in changes.items():
        data[at % len(data)] = byte
    data[-4:] = zlib.crc32(data[:-4]).to_bytes(4, "little")
    if received := Receiver(kind).poll(block.split(bytes(data)), 0):
        assert Receiver(kind).poll(Sender(kind).pack(received.message, 0), 0).message == received.message


def test_a_viewers_commands(recording, monkeypatch):
    move = {"mode": "auto", "weather": "sun", "wind_mps": 5}
    sound = {"move": move, "fault": "link-cut", "levers": {"right": 1, "up": -2, "lock": True}}
    with Recording(recording) as recorded:
        simulation = SimulationPage(HudSettings(), load_rig("corners"), Scenario())
        replay = ReplayPage(recorded, HudSettings())
        replay._go_to(0)

        @fuzz
        @given(files_like(sound), files_like({"play": True, "tick": 3}))
        def ignored_or_obeyed(order, seek):
            for page, text in ((simulation, order), (replay, seek)):
                monkeypatch.setattr(page.hud, "commands", [text.decode(errors="replace")].copy)
            simulation._listen()
            replay._obey()
            wanted, levers = simulation.next_move(stay=False), simulation.levers()
            assert not wanted or 0 <= wanted.applied_to(Scenario()).wind_mps <= 30
            assert max(abs(levers.gantry), abs(levers.trolley), abs(levers.hoist)) <= 2

        ignored_or_obeyed()


@fuzz
@given(spoilt(b"localhost:80"), spoilt(b"http://localhost:80"), spoilt(b"cranepilot-80=open"), spoilt(b"token=open"))
def test_a_request_without_the_token(host, origin, cookie, query):
    for headers in ([(b"host", host), (b"origin", origin)], [(b"host", b"localhost"), (b"cookie", cookie)]):
        request = HTTPConnection({"type": "http", "headers": headers, "query_string": query})
        assert Access(None, "sesame", [], 80)._refusal(request)


@fuzz
@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, len(ALPHABET)), st.floats(0, 1)), max_size=12))
def test_a_confirmed_container_code_is_a_valid_one(doubts):
    chances = np.eye(len(ALPHABET) + 1)[[*map(ALPHABET.index, "CSQU3054383")]]
    for place, other, share in doubts:
        chances[place] *= 1 - share
        chances[place, other] += share
    read = decode(chances.astype(np.float32), {"CSQU"})
    assert (len(read.number), 0 <= read.score <= 1) == (11, True)
    assert not read.confirmed or iso6346.is_valid(read.number)
