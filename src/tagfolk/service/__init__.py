"""The web app, the HTTP API, Annif's API and the Discourse webhook, in one process."""

from tagfolk.service.server import serve

__all__ = ["serve"]
