"""Views of a board in image files."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cranepilot.app.threads import inference_threads
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import list_images, read_image
from cranepilot.vision.calibration.board import Board
from cranepilot.vision.calibration.corners import BoardView, find_view, likelier_size

_MOST_IMAGES = 1000
_UNREADABLE = "unreadable"


def views_in(
    board: Board, images: Sequence[Path], unreadable: Callable[[Path, InputError], None]
) -> dict[str, BoardView | str]:
    if len(images) > _MOST_IMAGES:
        raise InputError(f"{images[0].parent}: more than the limit of {_MOST_IMAGES} images; 20 to 50 are enough")

    def look(path: Path) -> BoardView | str | InputError:
        try:
            return find_view(board, read_image(path, grey=True))
        except InputError as error:
            return error

    found: dict[str, BoardView | str] = {}
    with ThreadPoolExecutor(inference_threads()) as pool:
        for path, view in zip(images, pool.map(look, images), strict=True):
            if isinstance(view, InputError):
                unreadable(path, view)
            found[str(path)] = _UNREADABLE if isinstance(view, InputError) else view
    _check_board_size(board, found)
    return found


def _check_board_size(board: Board, found: dict[str, BoardView | str]) -> None:
    """When the board shows in few pictures or none, the likeliest cause is how it was counted."""
    missed = [name for name, view in found.items() if isinstance(view, str) and view != _UNREADABLE]
    if len(missed) > 0.75 * len(found):
        for name in missed[:: 1 + len(missed) // 3]:
            if size := likelier_size(board, read_image(Path(name), grey=True)):
                raise InputError(f"--board: {name} shows {size} inner corners, across and down; give --board {size}")


def stereo_images(left: Path, right: Path) -> list[list[Path]]:
    """One folder may hold both, if the names say `left` and `right`."""
    if left.resolve() != right.resolve():
        return [list_images([left]), list_images([right])]
    sides = [[path for path in list_images([left]) if side in path.name.casefold()] for side in ("left", "right")]
    if not all(sides):
        raise InputError(f"{left}: it is both --left and --right; give each camera's images a folder")
    return sides
