"""Who may see the page, what they may do, and what they cannot do to the loop."""

import http.client
import json
import re
import socket
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from cranepilot.app.hud import PAGE_FOLDER, banner
from cranepilot.app.hud.hud import Hud
from cranepilot.app.hud.inspection import VERDICTS
from cranepilot.app.hud.messages import read_messages
from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.hud.simulation import OFFERED_FAULTS
from cranepilot.controller.events import RESPONSES
from cranepilot.core.errors import InputError
from cranepilot.core.settings import validate
from cranepilot.hal.messages import Advice, State
from tests.helpers import until

TOKEN = "correct-horse-battery"


@pytest.fixture(scope="module")
def private():
    with Hud(HudSettings(port=0)).serving() as hud:
        yield hud


@pytest.fixture(scope="module")
def guarded():
    with Hud(HudSettings(port=0, token=TOKEN, names=("Crane7",))).serving() as hud:
        yield hud


def get(hud, path="/", **headers):
    connection = http.client.HTTPConnection(urlsplit(hud.url).netloc, timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()
    finally:
        connection.close()


def viewer(hud, **options):
    return connect(f"ws://{urlsplit(hud.url).netloc}/live", proxy=None, open_timeout=60, **options)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "stranger.example"}, 403),
        ({"Host": "127.0.0.1.stranger.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://stranger.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_the_host_and_the_origin_must_be_its_own(private, headers, status):
    answer = get(private, **headers)
    assert answer.status == status
    assert "default-src 'self'" in answer.headers["Content-Security-Policy"]


def test_another_site_cannot_open_the_live_view(private):
    with pytest.raises(InvalidStatus, match="403"):
        viewer(private, origin="http://stranger.example")


def test_with_a_token_every_request_needs_it(guarded):
    for path in ("/", "/main.js", "/?token=wrong", "/?token=%C3%A9"):
        assert (get(guarded, path).status, get(guarded, path).headers["Set-Cookie"]) == (403, None)
    with pytest.raises(InvalidStatus, match="403"):
        viewer(guarded)
    cookie = get(guarded, f"/?token={TOKEN}").headers["Set-Cookie"].partition(";")[0]
    hosts = "192.0.2.1:80", "crane7:80", "crane8:80"
    assert [get(guarded, Cookie=cookie, Host=host).status for host in hosts] == [200, 200, 403]
    with viewer(guarded, additional_headers={"Cookie": cookie}) as socket_:
        assert TOKEN not in socket_.recv() + guarded.url
    assert TOKEN not in HudSettings(token=TOKEN).model_dump_json()  # as a recording holds it


@pytest.mark.parametrize(
    "table",
    [{"host": "0.0.0.0"}, {"host": "192.0.2.1"}, {"names": ["crane7"]}, {"token": "short"}, {"token": "a b" * 9}],
)
def test_settings_that_would_expose_the_page_are_refused(table):
    with pytest.raises(InputError, match=r"token.*make one with"):
        validate(HudSettings, table, "crane.toml")


def test_a_real_crane_takes_no_command(private):
    with viewer(private) as socket_:
        assert json.loads(socket_.recv())["greeting"].keys() == {"edition", "messages", "language"}
        socket_.send('{"levers": {"up": -2}}')
        with pytest.raises(ConnectionClosed, match="takes no commands"):
            socket_.recv()
    assert not list(private.commands())


def test_a_slow_viewer_skips_to_the_newest_view_and_holds_up_nobody(private):
    def number(socket_):
        socket_.send("next")
        return (json.loads(socket_.recv())["view"] or {}).get("number")

    with viewer(private) as slow, viewer(private) as quick, viewer(private, max_queue=1, close_timeout=0) as stuck:
        slow.recv(), quick.recv()
        for _ in range(100):  # and it never reads the answers, which fill every buffer
            stuck.send("next")
        for count in range(60):
            private.show(lambda count=count: {"number": count, "picture": "x" * 500_000})
            until(lambda count=count: number(quick) == count)
        assert number(slow) == 59


def test_nothing_is_drawn_for_nobody_and_a_drawing_that_fails_is_only_told():
    with Hud(HudSettings(port=0)).serving() as hud:
        hud.show(lambda: 1 / 0)
        with viewer(hud):
            until(lambda: hud.viewers)
            assert hud.problem == ""
            hud.show(lambda: 1 / 0)
            until(lambda: "ZeroDivisionError" in hud.problem)
            hud.show(dict)
            until(lambda: not hud.problem)


def test_a_port_that_is_taken_is_an_error_or_is_waited_for():
    with socket.create_server(("127.0.0.1", 0)) as other:
        settings = HudSettings(port=other.getsockname()[1])
        with pytest.raises(InputError, match="already in use"), Hud(settings).serving():
            pass
        with Hud(settings).serving(patient=True) as hud:
            assert "already in use" in hud.problem
            other.close()
            until(lambda: not hud.problem)
            assert get(hud).status == 200


def banners():
    lone = [value for value in vars(banner).values() if isinstance(value, banner.Banner)]
    return [*lone, *banner.ADVICE.values(), *banner.AUTOMATIC.values(), *banner.CAUTIONS.values()]


def test_every_text_has_its_chinese():
    page = (PAGE_FOLDER / "index.html").read_text()
    scripts = "".join(path.read_text() for path in PAGE_FOLDER.glob("*.js") if path.name != "tones.js")
    texts = {
        *(text for response in RESPONSES.values() for text in response[1:]),
        *(text for each in banners() for text in each[1:]),
        *(state.name.capitalize() for state in State),
        *OFFERED_FAULTS.values(),
        *VERDICTS.values(),
        *re.findall(r'data-(?:text|label)="([^"]+)"', page),
        *re.findall(r'"((?!Arrow|Key[A-Z])[A-Z][a-z][^"]*)"', scripts),
    }
    messages = read_messages()
    assert {text for text in texts if text and "zh" not in messages.get(text, {})} == set()


def test_every_advice_and_state_has_a_banner_and_none_says_safe():
    assert (set(banner.ADVICE), {*banner.AUTOMATIC, State.FAULT}) == (set(Advice), set(State))
    assert not re.search("safe|安全", json.dumps(read_messages(), ensure_ascii=False), re.IGNORECASE)


def test_a_site_adds_a_language_in_a_file_of_its_own(tmp_path):
    (path := tmp_path / "wörter.toml").write_bytes(
        'English = { de = "Deutsch" }\r\nWait = { de = "Warten" }'.encode("utf-8-sig")
    )
    assert read_messages(path, "de")["Wait"] == {"zh": "等待", "de": "Warten"}
    with pytest.raises(InputError, match="choose from en, zh"):
        read_messages(None, "de")
