"""The operator's page: what it shows of a tick, and the process that serves it."""

from pathlib import Path

PAGE_FOLDER = Path(__file__).parent / "static"
