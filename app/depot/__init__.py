"""`cranepilot tanker`: the service that tells a fuel depot whether a road tanker is hooked up as ordered."""
