"""How the server is set up. Secrets come from the environment, where `ps` does not show them."""

import os
from dataclasses import dataclass, field

from tagfolk.errors import UsageError
from tagfolk.service.guard import is_loopback

TOKEN_VARIABLE = "TAGFOLK_TOKEN"
SECRET_VARIABLE = "TAGFOLK_WEBHOOK_SECRET"


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    allow_learn: bool = False
    discourse: str | None = None
    apply_above: float | None = None
    restricted: bool = False
    token: str | None = field(default_factory=lambda: _secret(TOKEN_VARIABLE), repr=False)
    webhook_secret: str | None = field(default_factory=lambda: _secret(SECRET_VARIABLE), repr=False)

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise UsageError(
                f"other machines can reach {self.host!r}, so it needs a token: set "
                f"{TOKEN_VARIABLE} to a long random text, or leave out --host"
            )
        if self.discourse and not self.webhook_secret:
            raise UsageError(f"--discourse needs the webhook's secret in {SECRET_VARIABLE}")
        if self.apply_above is not None and not self.discourse:
            raise UsageError("--apply-above needs the forum's address in --discourse")
        if self.apply_above is not None and not 0 <= self.apply_above <= 1:
            raise UsageError(f"--apply-above is a probability from 0 to 1, not {self.apply_above}")


def _secret(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None
