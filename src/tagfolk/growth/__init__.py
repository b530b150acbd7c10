"""Growth: who will contribute how much, and who will leave."""

from tagfolk.growth.model import GrowthModel
from tagfolk.growth.outlook import Outlook

__all__ = ["GrowthModel", "Outlook"]
