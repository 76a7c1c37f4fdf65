"""What the PLC's engineer needs from us."""
