"""The checks of `cranepilot doctor`. They listen and look, and send the PLC nothing."""
