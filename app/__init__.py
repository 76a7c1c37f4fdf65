"""Face people: commands, and the wiring of parts."""
