"""`python -m cranepilot.app` is the `cranepilot` command."""

from cranepilot.app.cli.main import main

if __name__ == "__main__":
    main()
