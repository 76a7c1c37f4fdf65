"""A fuel depot's loading bay with a road tanker in it, for pictures with exact labels."""
