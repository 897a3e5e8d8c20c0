"""The Python binding of libdirk. docs/python.md is the manual; `dirk.gym` adds Gymnasium environments."""

from .client import Client, connect
from .dataset import Dataset
from .errors import (
    BlockedError,
    CancelledError,
    ConflictError,
    Error,
    FileError,
    ForbiddenError,
    InternalError,
    InvalidError,
    NoMemoryError,
    NotFoundError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
    WaitTimeoutError,
)
from .expert import Expert, Observation, Skip
from .native import new_id, version
from .policy import Assessment, Policy
from .robot import Robot
from .status import Counts, Status
from .task import Task

__version__ = version()
__all__ = [
    "Assessment",
    "BlockedError",
    "CancelledError",
    "Client",
    "ConflictError",
    "Counts",
    "Dataset",
    "Error",
    "Expert",
    "FileError",
    "ForbiddenError",
    "InternalError",
    "InvalidError",
    "NoMemoryError",
    "NotFoundError",
    "Observation",
    "Policy",
    "Robot",
    "Skip",
    "Status",
    "Task",
    "TooLargeError",
    "UnauthenticatedError",
    "UnavailableError",
    "WaitTimeoutError",
    "connect",
    "new_id",
]
