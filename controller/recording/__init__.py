"""MCAP recordings of the loop: writing them beside the ticks, keeping them within a budget, and replaying them."""
