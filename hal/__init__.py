"""Touch hardware: cameras, links and the PLC's messages."""
