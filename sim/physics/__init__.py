"""The yard in PyBullet."""
