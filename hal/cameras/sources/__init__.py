"""One way of getting pictures in each file."""
