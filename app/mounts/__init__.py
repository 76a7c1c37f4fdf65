"""`cranepilot calibrate mount`: the session on a crane or in the simulator, its report, and saving the result."""
