"""An exception for each way to fail. The message is libdirk's or the server's."""


class Error(Exception):
    """The base of all of dirk's exceptions."""


class InvalidError(Error, ValueError):
    """Bad input; sending it again will not help."""


class UnauthenticatedError(Error):
    """No token, or a bad one."""


class ForbiddenError(Error):
    """The token's role may not do this."""


class NotFoundError(Error, LookupError):
    """No such server, task, policy or file."""


class ConflictError(Error):
    """It contradicts what is stored, or does not fit the present state."""


class TooLargeError(Error):
    """Past a documented limit."""


class UnavailableError(Error, ConnectionError):
    """The server is unreachable or busy; trying again may help."""


class NoMemoryError(Error, MemoryError):
    """libdirk ran out of memory."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class CancelledError(Error):
    """The object was closed during the call."""


class InternalError(Error):
    """A fault in dirk."""


class BlockedError(Error):
    """What was waited for cannot come, since the task's job keeps failing."""


class WaitTimeoutError(Error, TimeoutError):
    """What was waited for did not come in time."""
