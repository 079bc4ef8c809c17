"""Reads files up to a limit, and writes them so that a failure never damages the old file."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader

from .errors import InputError

Path = str | os.PathLike[str]

# These name a file that is already open, even when the shell has pointed it at a regular one.
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/[^/]+)/fd/\d+")


def read_file(path: Path, limit: int) -> bytes:
    """The file's bytes. `-` is standard input."""
    with _as_input_error("read", path), _open_to_read(path) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MiB")
    return data


def _open_to_read(path: Path) -> BufferedReader:
    if path == "-":
        return open(0, "rb", closefd=False)
    return open(path, "rb")


def is_special(path: Path) -> bool:
    """Whether it is a device, a pipe or an open descriptor. Those are never replaced."""
    if _DESCRIPTOR.fullmatch(os.path.abspath(path)):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def is_stdout(path: str) -> bool:
    if path in ("-", "/dev/stdout", "/dev/fd/1"):
        return True
    if not os.path.isfile(path):
        return False
    try:
        return os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno()))
    except (OSError, ValueError):  # stdout is not a file
        return False


def same_file(a: Path, b: Path) -> bool:
    try:
        return os.path.samefile(a, b)
    except OSError:
        return os.path.normcase(os.path.realpath(a)) == os.path.normcase(os.path.realpath(b))


def check_writable(path: Path) -> None:
    """Raises now what `write_file` would raise later, and leaves nothing behind."""
    if os.path.isdir(path) or not os.path.basename(path):
        raise InputError(f"cannot write {os.fspath(path)!r}: it does not name a file")
    with _as_input_error("write", path):
        with suppress(FileNotFoundError):
            os.stat(path)  # raises for a name that is too long, or a loop of links
            if not os.access(path, os.W_OK):
                raise InputError(f"cannot write {path}: it is read-only")
            if is_special(path):
                return
        with _temporary_beside(os.path.realpath(path)) as (descriptor, _):
            os.close(descriptor)


def write_file(path: Path, text: str) -> None:
    """Writes UTF-8, all or nothing, in a file that only its owner can read.

    A symbolic link stays, and its target is replaced.
    """
    data = text.encode()
    with _as_input_error("write", path):
        if is_special(path):
            with open(path, "ab") as file:
                file.write(data)
            return
        target = os.path.realpath(path)
        with _temporary_beside(target) as (descriptor, temporary):
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            os.replace(temporary, target)


@contextmanager
def _temporary_beside(target: str) -> Iterator[tuple[int, str]]:
    from tempfile import mkstemp  # slow to import, and most runs write no file

    descriptor, name = mkstemp(prefix=".llm-handshake-", suffix=".tmp", dir=os.path.dirname(target))
    try:
        yield descriptor, name
    finally:
        with suppress(FileNotFoundError):
            os.unlink(name)


@contextmanager
def _as_input_error(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or type(error).__name__
        raise InputError(f"cannot {verb} {path}: {reason}") from None
