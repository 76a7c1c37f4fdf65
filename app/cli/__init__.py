"""A thin file per command. Heavy imports wait inside functions, so that --help is quick."""
