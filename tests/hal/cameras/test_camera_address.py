import traceback
from urllib.parse import quote

import pytest

from cranepilot.core.errors import InputError
from cranepilot.core.settings import Settings, validate
from cranepilot.hal.cameras.address import parse_url
from cranepilot.hal.cameras.settings import CameraSettings


class Crane(Settings):
    camera: list[CameraSettings]


def load(source):
    return validate(Crane, {"camera": [{"name": "front", "source": source}]}, "crane.toml")


@pytest.mark.parametrize("middle", ["", "@", "/", "?", "#", ":", " ", "%", "[", "é", "\\", "&", "+", "\n"])
def test_a_password_is_taken_as_pasted_or_escaped(middle):
    password = f"sesame{middle}xyzzy"
    for written in (password, quote(password, safe="")):
        url = parse_url(f"rtsp://admin:{written}@127.0.0.1:8554/live?x=1")
        assert (url.password, url.host, url.path) == (password, "127.0.0.1:8554", "/live?x=1")


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:sesame@xyzzy@127.0.0.1/live",
        "http://127.0.0.1/video?user=admin&pwd=sesame#xyzzy",
        "rtsp://127.0.0.1/user=admin_password=sesame_channel=1",
        "rtsp:/admin:sesame@127.0.0.1/live",
        "admin:sesame@127.0.0.1/live",
        "127.0.0.1/video?pwd=sesame",
    ],
)
def test_settings_never_show_a_password(source):
    crane = load(source)
    shown = f"{crane} {crane!r} {crane.model_dump()} {crane.model_dump_json()} {parse_url(source)!r}"
    assert "sesame" not in shown
    assert "xyzzy" not in shown


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("rtps://admin:sesame@127.0.0.1/live", "unknown kind of URL"),
        ("rtsp://admin:sesame", "host or port"),
        ("rtsp://admin:sesame@127.0.0.1:99999/live", "host or port"),
        ("rtsp://admin:x@sesame/y@127.0.0.1/live", "%40"),
        ("http://127.0.0.1/video?pwd=x@sesame", "%40"),
        (" ", "empty"),
    ],
)
def test_a_bad_source_is_refused_without_being_quoted(source, words):
    with pytest.raises(InputError, match=f"crane.toml: camera #1 source: .*{words}") as caught:
        load(source)
    assert "sesame" not in "".join(traceback.format_exception(caught.value))


def test_a_mistyped_url_is_not_quoted_as_a_missing_file(kit):
    with pytest.raises(InputError, match=r"camera front: source \(hidden.*no such file") as caught:
        kit.open("rtsp:/admin:sesame@127.0.0.1/live")
    assert "sesame" not in str(caught.value)
