"""Hardware in the loop: the yard in real time, behind a real link and real camera streams."""
