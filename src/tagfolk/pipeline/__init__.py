"""The main job: run whichever of the four jobs the data allows, and keep the result."""

from tagfolk.pipeline.folder import is_profile
from tagfolk.pipeline.result import Profile
from tagfolk.pipeline.run import profile

__all__ = ["Profile", "is_profile", "profile"]
