"""What `cranepilot bench` times. Each part is a module with `figures`."""
