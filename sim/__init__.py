"""Stand in for the crane, its PLC and its cameras."""
