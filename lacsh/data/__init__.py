"""From the user's tables to the validated `Data` that a model is fitted to."""

from lacsh.data.dataset import Data
from lacsh.data.new_units import NewUnits

__all__ = ["Data", "NewUnits"]
