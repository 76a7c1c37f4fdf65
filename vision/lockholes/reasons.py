"""What a search says when it finds no container. Its other reasons are for one that it saw and rejected."""

from cranepilot.core.container import HOLE_SPACING_ALONG_M

TOO_FEW = "fewer than two lockholes are in sight"


def none_in_view(size_ft: int) -> str:
    return f"no lockholes in view: there is no {size_ft} ft container below, or the cameras cannot see it"


def none_together(size_ft: int) -> str:
    return (
        "no lockholes near the twistlocks belong together: "
        f"there is no {size_ft} ft container, or its corners are hidden"
    )


NOTHING_THERE = {TOO_FEW, *map(none_in_view, HOLE_SPACING_ALONG_M), *map(none_together, HOLE_SPACING_ALONG_M)}
