"""The `crane.toml` that matches a simulated yard."""

from collections.abc import Mapping

import tomlkit

from cranepilot.app.hud.settings import HudSettings
from cranepilot.controller.recording.settings import RecordingSettings
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.sim.scenario import Scenario

_AS_ON_A_CRANE = RecordingSettings()


def link_toml(link: LinkSettings) -> str:
    return tomlkit.dumps({"link": link.model_dump(mode="json", exclude_defaults=True)})


def pilot_toml(
    scenario: Scenario,
    link: LinkSettings,
    urls: Mapping[str, str],
    delay_s: float,
    hud: HudSettings,
    recording: RecordingSettings = _AS_ON_A_CRANE,
) -> str:
    crane = scenario.pilot.crane.model_dump(mode="json")  # whole, as auto mode takes no crane for granted
    return tomlkit.dumps(
        {
            "rig": scenario.rig,
            "link": link.model_dump(mode="json", exclude_defaults=True),
            "camera": [{"name": name, "source": url, "delay_s": delay_s} for name, url in urls.items()],
            "hud": hud.model_dump(mode="json", exclude_defaults=True),
            "recording": recording.model_dump(mode="json", exclude_defaults=True),
            "pilot": scenario.pilot.model_dump(mode="json", exclude_defaults=True) | {"crane": crane},
        }
    )
