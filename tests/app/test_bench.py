import shlex

import pytest
from typer.main import get_command

from cranepilot import api
from cranepilot.app.bench import commands, inputs, peers
from cranepilot.app.bench.lines import LINES, Line, Peer
from cranepilot.app.cli.main import cli
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.core.errors import InputError
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors


def leaves(command, name):
    if not hasattr(command, "commands"):
        yield f"{name} ", command
    for word, inner in getattr(command, "commands", {}).items():
        yield from leaves(inner, f"{name} {word}")


def test_every_command_and_entry_point_has_a_line_whose_options_and_inputs_exist():
    for name, command in leaves(get_command(cli), "cranepilot"):
        own = [line for line in LINES if f"{line.words} ".startswith(name)]
        assert own or name == "cranepilot bench ", f"add a line for {name}to app/bench/lines.py"
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for line in own for word in shlex.split(line.words) if word.startswith("--")} <= options
    for name in dir(api):
        assert name[0].isupper() or any(f"api.{name}(" in line.words for line in LINES)
    for words in (shlex.split(each.words) for line in LINES for each in (line, line.peer) if each):
        assert all(hasattr(inputs, word[1:-1]) for word in words if word[0] == "{" and word != "{n}")
        assert words[0] != "peer" or hasattr(peers, words[1])


def test_a_line_gives_the_childs_own_memory_its_peers_and_the_growth():
    words = "python -S -c 'b\"x\" * {n} * 10**6'"
    line = Line("fill", words, Peer("nothing", "python -S -c pass", most=4), "MB", (4,), (40,))
    small, large = commands.figures([line], large=True)
    assert (small.name, small.peer, small.time_growth, large.peer) == ("fill, 4 MB", "nothing", None, None)
    assert small.peer_peak_mb < 30 and 30 < large.peak_mb - small.peak_mb < 40
    assert large.memory_growth == pytest.approx(large.peak_mb / small.peak_mb, rel=0.1)
    assert small.ratio == pytest.approx(small.peer_value / small.value, rel=0.01)


def test_a_server_is_stopped_once_ready_and_a_failure_is_never_a_figure():
    server = Line("server", "python -S -uc 'import signal; print(\"ready\"); signal.pause()'", until="ready")
    assert [figure.name for figure in commands.figures([server], large=False)] == ["server"]
    with pytest.raises(InputError, match="ZeroDivisionError"):
        list(commands.figures([Line("crash", "python -S -c 1/0", may_say_no=True)], large=False))


def test_a_long_recording_is_a_short_one_repeated(tmp_path):
    recorder = Recorder(OneFile(tmp_path / "pick.mcap"), real_time=False)
    run_move(Scenario(time_limit_s=1), 0, modelled_sensors, recorder=recorder)
    (tmp_path / "long").mkdir()
    with Recording(*inputs.recording(tmp_path / "long", 0.1)) as long, Recording(tmp_path / "pick.mcap") as short:
        assert (len(long), long.finished) == (120, True)
        assert long.times_s[-1] - long.times_s[0] == pytest.approx(5.95)
        assert long[len(short) + 3].tick.command == short[3].tick.command
