"""What a made image is called, and which split it belongs to."""

_ONE_TO_VALIDATE_IN = 25


def image_name(seed: int, index: int) -> str:
    return f"{seed}-{index:06d}.jpg"


def split_of(index: int) -> str:
    return "train" if (index + 1) % _ONE_TO_VALIDATE_IN else "val"
