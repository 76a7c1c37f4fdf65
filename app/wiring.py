"""The one place that assembles parts from what the user asked for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from cranepilot.app.threads import inference_threads
from cranepilot.core.errors import InputError
from cranepilot.vision.lockholes.networks import Networks


def load_networks(models: str | Path | None, threads: int | None = None) -> Networks:
    """The same ones again, until a model in the folder is replaced."""
    folder = None if models is None else Path(models).absolute()
    written_ns = tuple(path.stat().st_mtime_ns for path in folder.glob("*.onnx") if path.exists()) if folder else ()
    return _networks(folder, threads or inference_threads(), written_ns)


@lru_cache(4)
def _networks(folder: Path | None, threads: int, _written_ns: tuple[int, ...]) -> Networks:
    return Networks(folder, threads)


def copy_names(paths: Sequence[Path]) -> Iterator[str]:
    """A name for each file's copy in one folder, so that files of one name from several folders all survive."""
    taken = Counter[str]()
    for path in paths:
        taken[key := path.name.casefold()] += 1
        yield path.name if taken[key] == 1 else f"{path.name}.{taken[key]}"


def can_train() -> bool:
    return all(find_spec(package) for package in ("torch", "onnx", "onnxscript", "safetensors", "huggingface_hub"))


def require_training(purpose: str) -> None:
    if not can_train():
        raise InputError(f"{purpose} needs torch and onnx; in cranepilot's folder, run: pip install '.[train]'")
