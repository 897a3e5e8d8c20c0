"""Any Gymnasium environment on the loop. Needs the extra `dirk[gym]`."""

from .robot import Episode, Robot
from .task import expert, policy, spec

__all__ = ["Episode", "Robot", "expert", "policy", "spec"]
