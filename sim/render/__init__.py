"""Pictures of the yard."""
