import shutil

import pytest

from cranepilot.core.errors import InputError
from cranepilot.sim.campaign.scenario_file import load_scenario
from cranepilot.sim.campaign.scenario_text import commented_toml
from cranepilot.sim.campaign.thresholds import Thresholds
from cranepilot.sim.scenario import BUILT_IN
from cranepilot.vision.rig import BUILT_IN_RIGS, load_rig


def load_text(folder, text, **options):
    (folder / "mine.toml").write_bytes(text.encode())
    return load_scenario(str(folder / "mine.toml"), **options)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_copy_is_the_built_in_scenario_and_explains_every_key(name, tmp_path):
    scenario = load_scenario(name)
    text = commented_toml(scenario, "A copy")
    assert load_text(tmp_path, text) == scenario
    assert scenario.for_seed(0).model_dump(exclude={"thresholds"}) == BUILT_IN[name].model_dump()
    assert all(f"# {field.description}\n" in text for field in type(scenario).model_fields.values())


@pytest.mark.parametrize(("wind", "percent"), [(0, 99), (5, 99), (5.1, 95), ("2:10", 95), (15, 30), ("0:20", None)])
def test_built_in_thresholds_follow_the_strongest_wind(wind, percent):
    assert load_scenario("pick", wind).thresholds.first_attempt_percent == percent


def test_a_file_keeps_its_thresholds_in_any_wind(tmp_path):
    scenario = load_text(tmp_path, "\ufeff[thresholds]\r\ndone_percent = 80\r\n", wind="20")
    assert (scenario.wind_mps, scenario.thresholds) == (20, Thresholds(done_percent=80))


def test_changing_one_pilot_setting_leaves_it_driving(tmp_path):
    pilot = load_text(tmp_path, "[pilot.crane]\nhoist_mps = 0.7").pilot
    assert (pilot.mode, pilot.crane.hoist_mps) == ("auto", 0.7)


def test_a_rig_is_found_beside_the_file_but_an_option_in_the_current_folder(tmp_path, monkeypatch):
    shutil.copytree(BUILT_IN_RIGS["diagonal"].parent, tmp_path / "site" / "rigs")
    monkeypatch.chdir(tmp_path)
    assert len(load_rig(load_text(tmp_path / "site", 'rig = "rigs/diagonal.toml"').rig)) == 2
    assert len(load_rig(load_scenario("site/mine.toml", rig="site/rigs/end-mono.toml").rig)) == 1


def test_a_sweep_covers_its_range_and_gives_each_seed_one_wind():
    winds_mps = [load_scenario("pick", "4:12").for_seed(seed).wind_mps for seed in range(100)]
    assert 4 <= min(winds_mps) < 5 and 11 < max(winds_mps) <= 12
    assert load_scenario("pick", (4, 12)).wind_for(7) == winds_mps[7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wind = 5", "mine.toml: wind: unknown key"),
        ("wind_mps = [9, 3]", "mine.toml: wind_mps: give the weaker wind first"),
        ("wind_mps = [0, 99]", "mine.toml: wind_mps: .* 30"),
        ('wind_mps = "gale"', "mine.toml: wind_mps: give a speed"),
        ("[thresholds]\ndone_percent = 120", "mine.toml: thresholds done_percent: .* 100"),
        ("pilot = 3", "mine.toml: pilot: should hold keys"),
        ("wind_mps = 5,5", "mine.toml: not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_by_its_field(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, text)
