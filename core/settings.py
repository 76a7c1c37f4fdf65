"""Settings files: parsed by a library, checked by a pydantic model, and refused with the file and the field."""

import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cranepilot.core.cures import cure_for, syntax_cure
from cranepilot.core.errors import InputError
from cranepilot.core.files import TOO_DEEP, read_text

Model = TypeVar("Model", bound=BaseModel)

_MOST_KEY_PARTS = 500

# Far beyond any crane, so that only a value in the wrong unit is refused.
Metres = Annotated[float, Field(gt=0, le=20)]
MetresPerSecond = Annotated[float, Field(gt=0, le=8)]
MetresPerSecond2 = Annotated[float, Field(gt=0, le=10)]
Seconds = Annotated[float, Field(gt=0, le=600)]
LongSeconds = Annotated[float, Field(gt=0, le=10_000)]
Kilograms = Annotated[float, Field(ge=500)]


class Settings(BaseModel):
    """The base of every settings model: a misspelt key is an error, never silently a default."""

    # The input may hold a camera's password.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


def validate(model: type[Model], content: object, source: Path | str) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        # A misspelt key is both unknown and missing, and the unknown one is what the user must fix.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        field = "".join(f" #{part + 1}" if isinstance(part, int) else f" {part}" for part in problem["loc"])
        cure = cure_for(problem, model)
        raise InputError(f"{source}:{field}: {cure}" if field else f"{source}: {cure}") from error


def read_toml(model: type[Model], path: Path) -> Model:
    text = read_text(path)
    # tomllib's time and memory grow with the square of a key's depth.
    if any(line.partition("=")[0].count(".") > _MOST_KEY_PARTS for line in text.split("\n")):
        raise InputError(f"{path}: {TOO_DEEP}")
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{syntax_cure(text, str(error))}") from error
    except RecursionError as error:
        raise InputError(f"{path}: {TOO_DEEP}") from error
    except ValueError as error:
        raise InputError(f"{path}: a number has thousands of digits; shorten it") from error
    return validate(model, content, path)
