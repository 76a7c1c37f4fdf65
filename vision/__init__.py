"""Turn pixels into meaning."""
