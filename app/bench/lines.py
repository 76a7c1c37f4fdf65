"""What `bench commands` times: a line for every command, and for each entry point of the Python API."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Peer(NamedTuple):
    name: str
    words: str
    most: float = float("inf")  # the largest size to run it on


@dataclass(frozen=True)
class Line:
    """In `words`, {n} is the size, and any other {name} is what that maker in `inputs` makes for the size."""

    name: str
    words: str
    peer: Peer | None = None
    unit: str = ""
    sizes: Sequence[float] = (1,)
    large: Sequence[float] = ()
    until: str = ""  # what a server prints when it is ready
    may_say_no: bool = False  # with status 1


def _decoding(made: str) -> Peer:
    return Peer("imports and OpenCV's decoding alone", f"peer decode {made}")


def _alone(words: str) -> Peer:
    return Peer("one process", f"{words} --jobs 1", most=100)


def _scans(command: str, images: str, picture: str, most_images: int) -> list[Line]:
    counts, words = [count for count in (100, 1000, 10_000) if count <= most_images], f"cranepilot {command} --json"
    return [
        Line(f"{command}, VGA", f"{words} {images}", _decoding(images), "images", (1, 10), counts),
        Line(f"{command}, photograph", f"{words} {picture}", _decoding(picture), "megapixels", (2.4,), (24,)),
    ]


def _api(code: str) -> str:
    return f'python -c "import pathlib, sys; from cranepilot import api; given = pathlib.Path(sys.argv[-1])\n{code}"'


_PYTHON = Peer("Python alone", "python -c pass")
_SETTINGS = Peer("importing NumPy and pydantic", "python -c 'import numpy; from pydantic import BaseModel'")
_VISION = Peer("importing NumPy, OpenCV and ONNX Runtime", "python -c 'import numpy, cv2, onnxruntime'")
_MCAP = Peer("the mcap library reading each tick", "peer read_ticks {recording}")
_RECIPE = Peer("OpenCV's recipe", "peer calibrate {boards}")
_PICKS = "cranepilot campaign pick --seed 90000 --runs {n} --report report.html --junit junit.xml --no-recordings"
_MODELLED = f"{_PICKS} --sensor model"
_CALIBRATE = "cranepilot calibrate {} --board 9x6 --square-mm 25 --out {}".format
_TANKERS = "cranepilot tanker check {tankers}"
_ASK = "cranepilot tanker ask status --tries 1 --timeout-s 0.01"
_REPLAY = "cranepilot replay {recording}"
_LOCATE = _api("for path in given.glob('*.jpg'): api.locate(path)")
_ALIGN = _api("assert api.align({v.stem: v for v in given.glob('*.jpg')}, rig=given / 'rig.toml', size_ft=40).valid")
_LINK = _api("with api.open_link(given, 'pilot') as link: link.send(api.Command())")

LINES = [
    Line("--help", "cranepilot --help", _PYTHON),
    *_scans("locate", "{roofs}", "{large_roof}", 10_000),
    *_scans("inspect number", "{numbers}", "{large_number}", 1000),
    *_scans("inspect damage", "{roofs}", "{large_roof}", 1000),
    *(
        Line(f"inspect {job}, video", f"cranepilot inspect {job} {options}", _decoding("{video}"), "s", (6,), (60, 600))
        for job, options in (("number", "{video} --report page.html"), ("damage", "{video} --csv table.csv"))
    ),
    Line("tanker check", _TANKERS, _decoding("{tankers}"), "images", (1, 10), (100,), may_say_no=True),
    Line("tanker serve, until it listens", "cranepilot tanker serve {bay}", _VISION, until="Listening"),
    Line("tanker ask, unanswered", f"{_ASK} {{deaf_port}}", _SETTINGS, may_say_no=True),
    Line("tanker demo, in real time", "cranepilot tanker demo", may_say_no=True),
    Line("align", "cranepilot align --size 40 {named_views}", _decoding("{views}"), "cameras", (2, 8)),
    Line("campaign, modelled", _MODELLED, _alone(_MODELLED), "runs", (10,), (100, 1000), may_say_no=True),
    Line("campaign, cameras", _PICKS, _alone(_PICKS), "runs", (2,), may_say_no=True),
    Line("replay, until the HUD is up", f"{_REPLAY} --no-browser", _MCAP, "minutes", (1,), (6, 60), until="HUD is at"),
    Line("replay --headless", f"{_REPLAY} --headless", _MCAP, "minutes", (1,), (6, 60)),
    Line("replay --csv", f"{_REPLAY} --csv ticks.csv", _MCAP, "minutes", (1,), (10,)),
    Line("replay --check", f"{_REPLAY} --check", _MCAP, "minutes", (0.2,), (2,)),
    Line("replay --video", f"{_REPLAY} --video move.mp4", _MCAP, "minutes", (0.2,), (2,)),
    Line("demo", "cranepilot demo --headless"),
    Line("hil, in real time", "cranepilot hil --headless", may_say_no=True),
    Line("run, until it has started", "cranepilot run {crane}", _VISION, until="Running in"),
    Line("doctor, watching for 1 s", "cranepilot doctor {crane} --seconds 1", _VISION, may_say_no=True),
    Line("init", "cranepilot init", _SETTINGS),
    Line("plan", "cranepilot plan", _SETTINGS),
    Line("scenario", "cranepilot scenario pick", _SETTINGS),
    Line("plc export", "cranepilot plc export", _SETTINGS),
    Line("plc monitor, until it listens", "cranepilot plc monitor {crane} --json", _SETTINGS, until="Listening"),
    Line("plc pattern, until it sends", "cranepilot plc pattern {crane}", _SETTINGS, until="Sending"),
    Line("calibrate board", _CALIBRATE("board", "board.pdf"), _SETTINGS),
    Line("calibrate lens", _CALIBRATE("lens {boards}", "lens.yaml"), _RECIPE, "views", (13,), (130,)),
    Line("calibrate stereo", _CALIBRATE("stereo {board_pairs}", "rig.toml"), None, "pairs", (13,)),
    Line("calibrate mount, rehearsed", "cranepilot calibrate mount --rehearse --sensor model --landings 0"),
    Line("synth", "cranepilot synth --out made --count {n}", None, "images", (20,), (200,)),
    Line("prelabel", "cranepilot prelabel {roofs}", _decoding("{roofs}"), "images", (10,), (100,)),
    Line("evaluate", "cranepilot evaluate {labelled} --split all", _VISION, "images", (20,), (200,)),
    Line("train, two steps", "cranepilot train {labelled} --out made --network rim --steps 2", None, "images", (20,)),
    Line("api, importing it", _api(""), _PYTHON),
    Line("api.locate", _LOCATE + " {roofs}", _decoding("{roofs}"), "calls", (1, 10), (100,)),
    Line("api.align", _ALIGN + " {views}", _decoding("{views}"), "cameras", (2, 8)),
    Line("api.run_scenario, modelled", _api("api.run_scenario(seed=90000, sensor='model')"), _SETTINGS),
    Line("api.open_link", _LINK + " {crane}", _SETTINGS),
]
