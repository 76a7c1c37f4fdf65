"""A scenario as a user names it or writes it: with pass thresholds, and a wind that may sweep a range."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import (
    Field,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from cranepilot.core.errors import InputError
from cranepilot.core.files import named_in
from cranepilot.core.settings import read_toml, validate
from cranepilot.sim.campaign.thresholds import Thresholds, built_in_thresholds
from cranepilot.sim.ranges import Range, draw, ends
from cranepilot.sim.scenario import BUILT_IN, Scenario
from cranepilot.vision.rig import BUILT_IN_RIGS

_WIND_STREAM = 1  # apart from the numbers that the move itself draws from the seed
_ONE_WIND = TypeAdapter[float](Annotated[float, *Scenario.model_fields["wind_mps"].metadata])


class ScenarioFile(Scenario):
    wind_mps: Range = Field(  # type: ignore[assignment]  # `for_seed` narrows it again
        default=0.0, description="The mean wind, or [least, most] to draw from; its direction is drawn from the seed"
    )
    thresholds: Thresholds = Field(
        default=Thresholds(), description="What a campaign must reach. One unsafe move always fails it"
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_tables(cls, given: object) -> object:
        """A table that sets one key keeps the scenario's defaults for the rest, which differ from a real crane's."""
        return _laid_over(Scenario().model_dump(), given)

    @field_validator("wind_mps", mode="wrap")
    @classmethod
    def _is_a_wind(cls, given: object, parse: ValidatorFunctionWrapHandler) -> Range:
        try:
            wind: Range = parse(given)
        except ValidationError:
            raise ValueError("give a speed in m/s, or a range: [0, 20] in a file, 0:20 in an option") from None
        low, high = ends(wind)
        if low > high:
            raise ValueError("give the weaker wind first")
        for end in (low, high):
            _ONE_WIND.validate_python(end)
        return wind

    def wind_for(self, seed: int) -> float:
        """A drawn wind is rounded, so that a command can repeat it exactly."""
        if not isinstance(self.wind_mps, tuple):
            return self.wind_mps
        return round(draw(self.wind_mps, np.random.default_rng([seed, _WIND_STREAM])), 2)

    def for_seed(self, seed: int) -> Scenario:
        return self.model_copy(update={"wind_mps": self.wind_for(seed)})


def _laid_over(defaults: object, given: object) -> object:
    if isinstance(defaults, dict) and isinstance(given, dict):
        return defaults | {key: _laid_over(defaults.get(key), value) for key, value in given.items()}
    return given


def load_scenario(name_or_file: str, wind: Range | str | None = None, rig: str | None = None) -> ScenarioFile:
    """`wind` and `rig` replace the scenario's own. A file keeps its thresholds; a built-in's follow the wind."""
    path = Path(name_or_file)
    if name_or_file not in BUILT_IN and not path.suffix and not path.is_file():
        raise InputError(f"{name_or_file}: no such scenario; give a TOML file or one of {', '.join(BUILT_IN)}")
    given = BUILT_IN[name_or_file] if name_or_file in BUILT_IN else read_toml(ScenarioFile, path)
    fields = given.model_dump()
    fields["rig"] = _find_rig(given.rig, path.parent) if rig is None else _find_rig(rig, Path())
    if wind is not None:
        fields["wind_mps"] = wind.split(":") if isinstance(wind, str) and ":" in wind else wind
    scenario = validate(ScenarioFile, fields, name_or_file if wind is None else f"--wind {wind}")
    if name_or_file not in BUILT_IN:
        return scenario
    thresholds = built_in_thresholds(name_or_file, ends(scenario.wind_mps)[1])
    return scenario.model_copy(update={"thresholds": thresholds})


def _find_rig(rig: str, folder: Path) -> str:
    """A rig file's path is made absolute, since a worker may run in another folder."""
    path = named_in(folder, rig).absolute()
    return str(path) if rig not in BUILT_IN_RIGS and (path.suffix or path.is_file()) else rig
