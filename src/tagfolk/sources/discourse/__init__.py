"""Discourse: its JSON, a client for its API, and reading a whole forum."""
