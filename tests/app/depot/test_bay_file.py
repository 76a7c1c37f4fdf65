from pathlib import Path

import pytest

from cranepilot.app.depot.settings import BayFile, ListenSettings, VerdictSettings, read_bay, read_rules
from cranepilot.core.errors import InputError
from cranepilot.core.settings import read_toml
from cranepilot.vision.inspection.hookup import Rules

EXAMPLE = Path(__file__).parents[3] / "examples/bay.toml"


def test_the_example_shows_the_defaults_which_listen_only_on_this_computer():
    bay = read_toml(BayFile, EXAMPLE)
    assert (bay.listen.model_dump(), bay.verdict) == (ListenSettings().model_dump(), VerdictSettings())
    assert [str(each) for each in (bay.listen.host, *bay.listen.peers)] == ["127.0.0.1"] * 2
    assert read_rules(EXAMPLE) == bay.rules == Rules()
    with pytest.raises(InputError, match="only the example"):
        read_bay(EXAMPLE)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ('[listen]\nhost = "192.0.2.30"', "listen: peers: other computers"),
        ('[listen]\npeers = ["192.0.2.10"]', "listen: host: the peers cannot reach"),
        ('[listen]\nhost = "0.0.0.0"\npeers = ["192.0.2.10"]', "one computer's address"),
        ('[listen]\nhost = "192.0.2.30"\npeers = ["192.0.2.10"]', "it is a recording"),
        ("[verdict]\nframes = 1", "frames: should be at least 2"),
        ("delay_s = 1", "fresh_s: .* at least 1.3"),
        ('name = "../bay"', "name: give 1 to 24 letters"),
    ],
)
def test_unsafe_settings_are_refused(tmp_path, more, words):
    (path := tmp_path / "bay.toml").write_text(f'[camera]\nsource = "."\n{more}')
    with pytest.raises(InputError, match=words):
        read_bay(path)


def test_a_rules_file_with_its_arms_in_another_table_is_refused(tmp_path):
    (path := tmp_path / "rules.toml").write_text('[rules]\n[arms]\n0 = "liquid"')
    with pytest.raises(InputError, match="names no arm"):
        read_rules(path)
