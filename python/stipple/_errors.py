"""What is raised and warned of."""

import errno
import os


class Error(Exception):
    """The base of Stipple's exceptions, each of which is also of a built-in kind."""


class ArgumentError(Error, ValueError):
    """The caller asked for something impossible."""


class FileError(Error, OSError):
    """A file or URL could not be opened, read or written."""


class CorruptError(Error, ValueError):
    """The data breaks its format's rules, or is cut short."""


class UnsupportedError(Error, ValueError):
    """The data is of a kind that Stipple does not read, or holds nothing that it can write."""


class LimitError(Error, MemoryError):
    """A memory ceiling or a documented limit was exceeded."""


class DeviceError(Error, RuntimeError):
    """There is no usable Vulkan device, or it stopped answering."""


class DeviceLostError(DeviceError):
    """The GPU was reset or removed. A scene that is opened afterwards gets a new device."""


class LossError(Error, ValueError):
    """The result would be visibly wrong. `allow_loss=True` accepts that."""


class StippleWarning(UserWarning):
    """Something was dropped, clamped or guessed."""


class MissingFileError(FileError, FileNotFoundError):
    pass


class ForbiddenFileError(FileError, PermissionError):
    pass


class Cancelled(Error):
    """Never reaches the caller, who gets whatever caused it."""


# In the order of stipple::ErrorKind.
_KINDS = (
    ArgumentError,
    FileError,
    CorruptError,
    UnsupportedError,
    LimitError,
    DeviceError,
    Cancelled,
    LossError,
    DeviceLostError,
)

# Tracebacks and pickles name them as users do.
for _public in {Error, *_KINDS, StippleWarning} - {Cancelled}:
    _public.__module__ = "stipple"


def text_of(message: bytes) -> str:
    return message.decode(errors="backslashreplace")


def error_of(kind: int, message: bytes) -> Error:
    """The binding calls this for each stipple::Error."""
    text = text_of(message)
    if _KINDS[kind] is FileError:
        # The library keeps no errno, but ends its message with the system's words for it.
        for number, error in ((errno.ENOENT, MissingFileError), (errno.EACCES, ForbiddenFileError)):
            if text.endswith(os.strerror(number)):
                return error(number, text)
    return _KINDS[kind](text)
