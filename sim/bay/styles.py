"""The trucks, backgrounds and camera positions that training sees, and those that are kept for testing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Styles:
    tanks: tuple[str, ...]
    housings: tuple[str, ...]  # what surrounds the ports
    flange_sides: tuple[int, ...]  # of the liquid adaptors
    typefaces: tuple[str, ...]  # on the compartments' plates
    backgrounds: tuple[str, ...]
    bearings_deg: tuple[tuple[float, float], ...]  # of the camera, to either side of square on


SEEN = Styles(
    tanks=("round", "oval"),
    housings=("open", "cabinet", "skirt", "rails"),
    flange_sides=(4, 8, 14),
    typefaces=("grotesque", "grotesque", "stroked", "footed"),
    backgrounds=("sheds", "tank farm", "pipe racks"),
    bearings_deg=((10, 17), (22, 29), (34, 40)),
)
UNSEEN = Styles(
    tanks=("square",),
    housings=("shutter", "cage"),
    flange_sides=(6,),
    typefaces=("rounded",),
    backgrounds=("trees", "fence"),
    bearings_deg=((17.5, 21.5), (29.5, 33.5)),
)
