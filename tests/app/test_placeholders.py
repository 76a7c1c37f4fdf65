"""No command opens the example's addresses. The openers are replaced, so none could even if a check were missing."""

from pathlib import Path

import pytest

from cranepilot.app.cli.main import cli
from cranepilot.app.config import read_config
from cranepilot.app.placeholders import refuse_example_crane
from cranepilot.core.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "examples" / "crane.toml"
OPENERS = (
    "app.running.run_crane",
    "app.mounts.live.drive_live",
    "hal.links.settings.open_link",
    "app.commissioning.open_link",
)


@pytest.mark.parametrize("words", ["run", "calibrate mount --dry-run", "plc monitor", "plc pattern", "hil --plc-only"])
def test_the_example_is_refused_before_anything_is_opened(monkeypatch, words):
    for opener in OPENERS:
        monkeypatch.setattr(f"cranepilot.{opener}", lambda *_: pytest.fail("it would have connected"))
    with pytest.raises(InputError, match=r"crane\.toml: link.*only examples; enter the real ones"):
        cli([*words.split(), "--config", str(EXAMPLE)], standalone_mode=False)


def test_each_part_that_is_left_is_named_and_no_password(tmp_path):
    (path := tmp_path / "crane.toml").write_text(EXAMPLE.read_text().replace("192.0.2.", "127.0.0.", 3))
    with pytest.raises(InputError, match="toml: camera rear_right: the") as refusal:
        refuse_example_crane(path, read_config(path).settings)
    assert "PASSWORD" not in str(refusal.value)
    path.write_text(EXAMPLE.read_text().replace("192.0.2.", "127.0.0."))
    refuse_example_crane(path, read_config(path).settings)
