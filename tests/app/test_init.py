import re
from pathlib import Path

import numpy as np
import pytest

from cranepilot.app.config import read_config
from cranepilot.app.starter import write_starter
from cranepilot.core.errors import InputError
from cranepilot.vision.rig import BUILT_IN_RIGS, load_rig

EXAMPLE = Path(__file__).parents[2] / "examples" / "crane.toml"
MEDIA = {"modbus": "Modbus TCP", "modbus-rtu": "Modbus RTU", "can": "CAN", "serial": "serial"}


@pytest.mark.parametrize(("rig", "link"), list(zip(BUILT_IN_RIGS, [*MEDIA, "modbus"], strict=True)))
def test_the_files_open_and_hold_the_chosen_rig_as_a_rough_one(tmp_path, rig, link):
    write_starter(tmp_path, rig, link)
    config = read_config(tmp_path / "crane.toml")
    assert (config.settings.link.medium, config.settings.pilot.mode) == (MEDIA[link], "advisory")
    text = (tmp_path / "rig.toml").read_text()
    (tmp_path / "angles.toml").write_text(re.sub(r"\nrotation_xyzw.*\n# ", "\n", text))
    for name, camera in load_rig(rig).items():
        for written in (config.rig[name], load_rig(tmp_path / "angles.toml")[name]):
            assert written.mount_from_camera == pytest.approx(camera.mount_from_camera, abs=1e-6)
            assert np.array_equal(written.lens.matrix, camera.lens.matrix)
            assert written.is_rough and not camera.is_rough


def test_it_is_the_example_and_keeps_its_passwords_private(tmp_path):
    write_starter(tmp_path, "diagonal", "modbus")
    text, example = (tmp_path / "crane.toml").read_text(), EXAMPLE.read_text()
    assert text[text.index("\n[pilot]") :] == example[example.index("\n[pilot]") :]
    assert (tmp_path / "crane.toml").stat().st_mode & 0o077 == 0


def test_it_replaces_nothing_and_leaves_nothing(cranepilot, tmp_path):
    (tmp_path / "rear_left.yaml").write_text("mine")
    done = cranepilot("init")
    assert (done.returncode, "rear_left.yaml: File exists" in done.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_files_as_windows_saves_them_mean_the_same(tmp_path):
    write_starter(tmp_path / "clean", "corners", "can")
    site = tmp_path / "Grúa nº 1" / "mis cámaras"
    site.mkdir(parents=True)
    for path in (tmp_path / "clean").iterdir():
        text = re.sub(r"(?<=\d)\.0(?=[,\]\n])", "", path.read_text()).replace('"rig.toml"', r"'mis cámaras\rig.toml'")
        folder = site.parent if path.name == "crane.toml" else site
        (folder / path.name).write_text(text, "utf-8-sig", newline="\r\n")
    clean, saved = read_config(tmp_path / "clean" / "crane.toml"), read_config(site.parent / "crane.toml")
    assert saved.settings.model_copy(update={"rig": "rig.toml"}) == clean.settings
    for name, camera in clean.rig.items():
        assert np.array_equal(saved.rig[name].mount_from_camera, camera.mount_from_camera)
        assert np.array_equal(saved.rig[name].lens.distortion, camera.lens.distortion)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("delay_s", "dealy_s", "camera #1 dealy_s: unknown key; did you mean delay_s?"),
        ("delay_s = 0.18", "delay = 80", "did you mean delay_s, in seconds?"),
        ("delay_s = 0.18", "delay_ms = 80", "delay_ms: unknown key; it is given in seconds, so write delay_s = 0.08"),
        ("= 0.18", '= "80 ms"', "delay_s: should be a number of seconds; write it with no unit or quotes: 0.08"),
        ("= 0.18", "= 80 ms", "delay_s: write the number alone"),
        ("= 0.18", "= 0,18", "delay_s: write a decimal point"),
        ("= 0.18", "= 180", "delay_s: should be at most 2 seconds; if 180 is in milliseconds, write 0.18"),
        ("= 0.18", "= -1", "delay_s: should be at least 0 seconds"),
        ("= 0.18", "= 0.18\ndelay_s = 0.2", "delay_s: it is given twice"),
        (
            "\n[pilot]",
            "\n[pilot]\nhover_m = 320",
            "pilot hover_m: should be at most 20 metres; if 320 is in millimetres",
        ),
        ("timeout_s = 8", "timeout_s = 8000", "if 8000 is in milliseconds, write 8"),
        ("\n[pilot]", "\n[pilot]\nmove_timeout_s = 110000", "if 110000 is in milliseconds, write 110"),
        ("\n[pilot]", "\n[pilot.crane]\nhoist_mps = 45\n[pilot]", "if 45 is in m/min, write 0.75"),
        ("\n[pilot]", "\n[pilot.crane]\nspreader_kg = 9\n[pilot]", "if 9 is in tonnes, write 9000"),
        ("\n[pilot]", "\n[pilot]\nspreader_kg = 9000", "unknown key; move it under [pilot.crane]"),
        ("\n[pilot]", "\n[pilot]\nmodels = 'm'", "move it to the top"),
        ("\n[pilot]", "\n[pilto]", "pilto: unknown key; did you mean pilot?"),
        ('mode = "advisory"', 'mode = "Auto"', "did you mean 'auto'?"),
        ('mode = "advisory"', "mode = advisory", "mode: put text in quotes"),
        ('mode = "advisory"', "mode = “advisory”", "mode: use straight quotes"),
        ('"rig.toml"', r'"C:\Users\rig.toml"', "rig: in a path, write /"),
        ('source = "', "source = ", "source: put text in quotes"),
        ("source = ", "source =\xa0", "source: its line has a no-break space"),
        ("source =", "url =", "url: unknown key"),
    ],
)
def test_a_mistake_names_the_file_the_field_and_the_cure(tmp_path, old, new, words):
    path, *_ = write_starter(tmp_path, "diagonal", "modbus")
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError) as refusal:
        read_config(path)
    assert str(refusal.value).startswith(f"{path}: ")
    assert words in str(refusal.value)
    assert "PASSWORD" not in str(refusal.value)
