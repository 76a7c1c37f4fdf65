"""`cranepilot hil`: the parts of a test bench, put together."""
