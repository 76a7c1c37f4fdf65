"""From pixels to lockhole centres, and from centres to the target's pose."""
