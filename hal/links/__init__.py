"""Wires that carry (identifier, 8 bytes) frames."""
