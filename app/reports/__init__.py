"""A campaign's result for people and for build servers."""
