"""What a picture says of a container: its number and its damage."""
