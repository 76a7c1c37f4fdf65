import csv
import threading
import time
from contextlib import contextmanager

import pytest

from cranepilot.hal.codec import Receiver
from cranepilot.hal.links.settings import LinkSettings, open_link
from cranepilot.hal.links.terminals import NullModem
from cranepilot.hal.messages import STOPPED, Command, Job, Locks, Quality, Status
from cranepilot.hal.plc.pattern import STEPS
from cranepilot.sim.plc import SCAN_S, Io, VirtualPlc

WILLING = Status(size_ft=40, rope_m=12.345, locks=Locks.UNLOCKED, job=Job.PICK, consent=True)


@pytest.fixture
def modem(tmp_path):
    (tmp_path / "crane.toml").write_text('[link]\nkind = "serial"\ndevice = "pilot"\ntimeout_s = 1\n[other]\nkey = 1\n')
    with NullModem(tmp_path) as cable:
        yield cable


@contextmanager
def virtual_plc(modem):
    """Yields the commands that it hears and the speeds that it sets."""
    commands, speeds, stop = set(), set(), threading.Event()

    def run(link):
        plc, receiver = VirtualPlc(), Receiver(Command, 1)
        while not stop.wait(SCAN_S):
            io, packets = Io(time.monotonic(), WILLING), link.receive()
            link.send(plc.scan(io, packets))
            speeds.add(io.speeds)
            if received := receiver.poll(packets, io.time_s):
                commands.add(received.message)

    with open_link(LinkSettings(kind="serial", device=str(modem.plc), timeout_s=1), "plc") as link:
        thread = threading.Thread(target=run, args=[link])
        thread.start()
        try:
            yield commands, speeds
        finally:
            stop.set()
            thread.join()


def test_export_follows_the_settings_and_keeps_edited_files(cranepilot, tmp_path):
    (tmp_path / "crane.toml").write_text('[link]\nkind = "modbus"\ncommand_register = 500\ntimeout_s = 0.3\n')
    done = cranepilot("plc", "export", "--config", "crane.toml", "--json")
    assert (done.returncode, len(done.rows)) == (0, 6)
    assert "TIMEOUT_MS : DINT := 300;" in (tmp_path / "plc/cranepilot.st").read_text()
    rows = csv.DictReader((tmp_path / "plc/signals.csv").read_text().splitlines())
    assert {row["Signal"]: row["Register"] for row in rows}["offset_x_mm"] == "501"
    again = cranepilot("plc", "export")
    assert (again.returncode, "--force" in again.stderr) == (2, True)


@pytest.mark.realtime
def test_monitor_decodes_the_plc_and_sends_nothing(cranepilot, modem):
    with virtual_plc(modem) as (commands, _):
        done = cranepilot("plc", "monitor", "--config", "crane.toml", "--seconds", 0.7, "--json")
    heard = next(row for row in done.rows if row["alive"])
    assert (done.returncode, heard["source"], commands) == (0, "plc", set())
    assert heard["values"].items() >= {"size_ft": 40, "rope_mm": 12345, "locks": "UNLOCKED", "consent": 1}.items()


def test_monitor_says_no_and_why_when_nothing_is_heard(cranepilot, modem):
    done = cranepilot("plc", "monitor", "--config", "crane.toml", "--seconds", 0.1)
    assert (done.returncode, done.stdout.split(maxsplit=2)[2]) == (
        1,
        "plc: serial on pilot: nothing new from the PLC\n",
    )


@pytest.mark.realtime
def test_the_pattern_arrives_as_printed_and_moves_nothing(cranepilot, modem):
    with virtual_plc(modem) as (commands, speeds):
        done = cranepilot("plc", "pattern", "--config", "crane.toml", "--step", 4, "--seconds", 0.7, "--json")
    (command,) = commands
    assert (done.returncode, done.rows[-1]["y_mm"], speeds) == (0, 56.7, {STOPPED})
    assert (command.test_pattern, command.offset_y_m) == (True, pytest.approx(0.0567))


def test_no_step_of_the_pattern_could_move_a_plc_that_ignores_the_mark():
    for command in (step.command for step in STEPS):
        assert (command.quality, command.speeds) == (Quality.NONE, STOPPED)
        assert not (command.drive or command.lock or command.unlock)


@pytest.mark.parametrize(
    ("settings", "words"),
    [("", "crane.toml: link: missing"), ('[link]\nkind = "can"\ninterface = "slcan"\ndevice = "gone"', "CAN on gone")],
)
def test_bad_settings_are_one_message(cranepilot, tmp_path, settings, words):
    (tmp_path / "crane.toml").write_text(settings)
    done = cranepilot("plc", "pattern", "--config", "crane.toml")
    assert (done.returncode, done.stderr.count("\n"), words in done.stderr) == (2, 1, True)
