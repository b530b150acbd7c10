"""What each member cares about, who is like whom, and who can answer."""

from tagfolk.interests.directory import MemberIndex, experts, similar_members
from tagfolk.interests.estimator import InterestModel

__all__ = ["InterestModel", "MemberIndex", "experts", "similar_members"]
