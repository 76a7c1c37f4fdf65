import json
import random
import select
import signal
import socket
import threading
import time
from contextlib import contextmanager
from itertools import cycle, islice, repeat

import numpy as np
import pytest

from cranepilot.app.depot.client import Client, NoAnswer
from cranepilot.app.depot.messages import Doubt, Kind, Outcome, Request, State, Trouble
from cranepilot.app.depot.stage import StagedCamera, exposures, staged_service
from cranepilot.app.depot.wire import pack_request, unpack_reply
from cranepilot.hal.cameras.files import read_image, write_image
from cranepilot.sim.synth.tankers import staged_bay


@pytest.fixture(scope="module")
def right():
    return staged_bay(wrong=False)


def udp(host="127.0.0.1"):
    line = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    line.bind((host, 0))
    line.settimeout(20)
    return line


@contextmanager
def relay(service, mangle):
    """Passes on each datagram, either way, as many times as `mangle` says."""
    closing = threading.Event()

    def run():
        while not closing.is_set():
            if select.select([line], [], [], 0.02)[0]:
                datagram, sender = line.recvfrom(2000)
                if sender != service:
                    client = sender
                for _ in range(mangle(datagram)):
                    line.sendto(datagram, client if sender == service else service)

    with udp() as line:
        (thread := threading.Thread(target=run)).start()
        try:
            yield line.getsockname()
        finally:
            closing.set()
            thread.join()


@pytest.mark.realtime
def test_the_service_through_lost_repeated_and_random_packets_and_a_camera_outage(right, tmp_path, cranepilot):
    order, empty, _, hooked = right
    pairs, showing, dice, heard = tuple(order.compartment_by_arm.items()), exposures(hooked), random.Random(0), []

    def mangle(datagram):
        heard.append(datagram)
        return dice.choice([0, 1, 3])

    def show(jpegs, reason, words=""):
        camera.showing, deadline_s = jpegs, time.monotonic() + 60
        while (reply := client.result(7)).result.reason != reason or words not in reply.text:
            assert time.monotonic() < deadline_s, reply
            time.sleep(0.02)
        return reply

    with (
        StagedCamera() as camera,
        staged_service(camera, tmp_path) as (process, host, port),
        relay((host, port), mangle) as lossy,
        Client(*lossy, timeout_s=0.03, tries=1000) as client,
        udp() as peer,
        udp("127.0.0.2") as stranger,
    ):
        camera.showing = showing
        assert client.sync(1_000_000_000_000).outcome is Outcome.DONE
        assert [client.start(7, None).state, client.command(Kind.STOP, 7).state] == [State.DETECTING, State.IDLE]
        old = [datagram for datagram in heard if datagram[5] in (Kind.START, Kind.STOP)]
        assert client.start(7, pairs, order.compartments).state is State.DETECTING
        reply = show(showing, 0)
        assert reply.result.verdict == "correct"
        assert {each.arm: each.compartment for each in reply.result.connections} == {0: None, **dict(pairs)}
        assert reply.time_ms == pytest.approx(1_000_000_000_000, abs=200_000)

        def exchange(datagram):
            peer.sendto(datagram, (host, port))
            return unpack_reply(peer.recv(2000))

        # The next reply is always the status's, so nothing before it was answered.
        for number in range(20):
            stranger.sendto(pack_request(Request(Kind.STATUS, number)), (host, port))
            for size in (0, 9000, *dice.choices(range(1, 200), k=8)):
                peer.sendto(dice.randbytes(size), (host, port))
            assert (status := exchange(pack_request(Request(Kind.STATUS, number)))).id == number
        assert (status.counts.malformed, status.counts.foreign, status.counts.repeated > 0) == (200, 20, True)
        assert not select.select([stranger], [], [], 0)[0]
        for datagram in reversed(old):
            exchange(datagram)
        show(showing, 0)

        for number, (jpegs, words) in enumerate(
            [
                (iter(()), "stopped coming"),
                (repeat(next(exposures(hooked))), "frozen"),
                (cycle(islice(exposures(hooked), 3)), "repeats earlier"),
                (exposures(np.zeros_like(hooked)), "black"),
            ]
        ):
            question = pack_request(Request(Kind.RESULT, number, load=7))
            exchange(question)
            assert Trouble.CAMERA in show(jpegs, Doubt.CAMERA, words).trouble
            assert exchange(question).result.verdict == "unknown"
            show(showing, 0)

        show(exposures(empty), Doubt.TRUCK_LEFT)
        camera.showing = showing
        asked = cranepilot("tanker", "ask", "result", "--load", 7, "--port", port, "--timeout-s", 4, "--json")
        assert (asked.returncode, asked.rows[0]["verdict"], asked.rows[0]["reason"]) == (1, "unknown", "truck_left")

        process.send_signal(signal.SIGINT)
        rows = [json.loads(line) for line in process.stdout]
        assert process.wait() == 0
    commands = [row["event"] for row in rows if row["event"] in ("sync", "start", "stop", "refused")]
    assert commands == ["sync", "start", "stop", "start"]
    assert rows[-1]["counts"]["images_written"] == len([read_image(path) for path in tmp_path.iterdir()])
    assert list(tmp_path.glob("bay-*-20010909T*-load7-correct.jpg"))


def test_the_client_returns_no_correct_that_lapsed_on_its_way(depot):
    depot.show("correct", 5)
    depot.wait(0.95)

    def answer_slowly():
        for _ in range(2):
            datagram, sender = line.recvfrom(2000)
            time.sleep(0.05)
            line.sendto(depot.desk.answer(datagram, sender[0]), sender)

    with udp() as line, Client(*line.getsockname(), timeout_s=10, tries=2) as client:
        threading.Thread(target=answer_slowly).start()
        with pytest.raises(NoAnswer, match="lapse"):
            client.result(7)


def test_ask_says_no_when_nobody_answers(cranepilot):
    with udp() as deaf:
        done = cranepilot("tanker", "ask", "status", "--port", deaf.getsockname()[1], "--timeout-s", 0.02, "--tries", 2)
        assert deaf.recv(100) == deaf.recv(100)
    assert (done.returncode, "no answer" in done.stderr, "with 127.0.0.1 among" in done.stderr) == (1, True, True)


@pytest.mark.realtime
def test_the_demo_plays_both_hook_ups_and_leaves_their_images(cranepilot, tmp_path):
    done = cranepilot("tanker", "demo", "--json")
    assert done.returncode == 0, done.stdout
    hooked = [row for row in done.rows if "hooks up" in row["scene"]]
    assert [(row["load"], row["verdict"]) for row in hooked] == [(1, "correct"), (2, "wrong")]
    assert all(read_image(tmp_path / "tanker-demo" / row["image"]).shape[1] == 960 for row in hooked)


def test_check_gives_a_row_for_each_still(right, cranepilot, tmp_path):
    order, empty, _, hooked = right
    write_image(tmp_path / "hooked.png", hooked)
    write_image(tmp_path / "empty.png", empty)
    (tmp_path / "broken.png").write_text("not a picture")
    wanted = ",".join(f"{arm}={compartment}" for arm, compartment in order.compartment_by_arm.items())
    options = "--order", wanted, "--compartments", order.compartments, "--json"
    done = cranepilot("tanker", "check", "hooked.png", *options, "--overlay", "marked")
    assert (done.returncode, done.rows[0]["image"], done.rows[0]["verdict"]) == (0, "hooked.png", "correct")
    assert {each["arm"]: (each["port"], each["compartment"]) for each in done.rows[0]["connections"]} == {
        0: ("vapour", None),
        **{arm: ("liquid", compartment) for arm, compartment in order.compartment_by_arm.items()},
    }
    assert (tmp_path / "marked/hooked.png.overlay.jpg").exists()

    (tmp_path / "rules.toml").write_text('[rules.arms]\n0 = "liquid"\n1 = "vapour"\n2 = "liquid"')
    done = cranepilot("tanker", "check", "hooked.png", "empty.png", "--rules", "rules.toml", "--json")
    assert (done.returncode, [row["verdict"] for row in done.rows]) == (1, ["wrong", "unknown"])
    assert done.rows[0]["reason"] == "wrong_kind_of_port"

    done = cranepilot("tanker", "check", "broken.png", "empty.png", "--json")
    assert (done.returncode, "error" in done.rows[0], done.rows[1]["verdict"]) == (2, True, "unknown")
