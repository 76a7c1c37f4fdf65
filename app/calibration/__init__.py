"""Gathering views of a board, and saving what they show."""
