"""Decide what the crane does next."""
