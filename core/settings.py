"""Settings files: parsed by a library, checked by a pydantic model, and refused with the file and the field."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from cranepilot.core.errors import InputError
from cranepilot.core.files import read_text

Model = TypeVar("Model", bound=BaseModel)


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
        cure = {
            "extra_forbidden": "unknown key; check its spelling or remove it",
            "missing": "missing; add it",
            "model_type": "should hold keys and values",
        }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        raise InputError(f"{source}:{field}: {cure}" if field else f"{source}: {cure}") from error


def read_toml(model: type[Model], path: Path) -> Model:
    try:
        content = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    return validate(model, content, path)
