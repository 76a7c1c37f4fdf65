"""Measuring lenses, stereo pairs and mounts."""
