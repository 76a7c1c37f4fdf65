"""Many seeded moves, and whether they are good enough."""
