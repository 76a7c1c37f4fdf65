"""What every layer speaks: errors, transforms, container geometry and settings."""
