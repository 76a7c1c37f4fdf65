"""Settings that are either one value or a range to draw from."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

Range = float | tuple[float, float]


def draw(wanted: Range, rng: np.random.Generator) -> float:
    return float(rng.uniform(*ends(wanted)))


def ends(wanted: Range) -> tuple[float, float]:
    return wanted if isinstance(wanted, tuple) else (wanted, wanted)


def _within(least: float, most: float, given: object, parse: ValidatorFunctionWrapHandler) -> Range:
    cure = f"give a number from {least:g} to {most:g}, or [least, most] within that"
    try:
        wanted: Range = parse(given)
    except ValidationError:
        raise ValueError(cure) from None
    low, high = ends(wanted)
    if not least <= low <= high <= most:
        raise ValueError(cure)
    return wanted


RopeM = Annotated[Range, WrapValidator(partial(_within, 4, 40))]
LoadKg = Annotated[Range, WrapValidator(partial(_within, 1000, 40000))]
LatencyS = Annotated[Range, WrapValidator(partial(_within, 0, 1))]
