"""The zipapp's `__main__.py`. Any Python can parse it, so that an old one gets a clear message.

Python keeps no bytecode for the modules of a zip file, and compiling them is half of a short
run. So the bytecode is kept in one file in the user's cache folder. It holds only our own code.
"""

import marshal
import os
import sys
import zipimport

if sys.version_info < (3, 10):  # noqa: UP036
    sys.stderr.write("llm-handshake needs Python 3.10 or newer\n")
    sys.exit(2)

from contextlib import suppress
from importlib.util import source_hash


class Bytecode:
    """By module name: a hash of what was compiled, and the code."""

    def __init__(self):
        folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self._path = os.path.join(folder, "llm-handshake", sys.implementation.cache_tag)
        # A relative path would let the current folder supply code.
        self._is_usable = os.path.isabs(folder)
        self._modules = self._load() if self._is_usable else {}
        self._has_changed = False

    def code(self, name, path, source):
        digest = source_hash(os.fsencode(path) + source)
        saved_digest, saved = self._modules.get(name, (None, None))
        if saved_digest == digest:
            return marshal.loads(saved)
        code = compile(source, path, "exec", dont_inherit=True, optimize=0)
        self._modules[name] = (digest, marshal.dumps(code))
        self._has_changed = True
        return code

    def _load(self):
        with suppress(OSError, EOFError, ValueError, TypeError), open(self._path, "rb") as file:
            if _is_private(os.fstat(file.fileno())):
                return dict(marshal.loads(file.read()))
        return {}

    def save(self):
        if sys.dont_write_bytecode or not (self._has_changed and self._is_usable):
            return
        unfinished = self._path + "." + str(os.getpid())
        with suppress(OSError):
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
            with open(unfinished, "xb", opener=_open_privately) as file:
                marshal.dump(self._modules, file)
            os.replace(unfinished, self._path)
        with suppress(OSError):
            os.remove(unfinished)


def _is_private(status):
    """Code that another user could have written is never run."""
    if os.name == "nt":  # there a user's home is private, and a file's mode says nothing
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def _open_privately(path, flags):
    return os.open(path, flags, 0o600)


class Importer(zipimport.zipimporter):
    def get_filename(self, fullname):
        # zipimport compiles a whole module just to learn its file name.
        ending = "/__init__.py" if self.is_package(fullname) else ".py"
        last = fullname.rpartition(".")[2] + ending
        return os.path.join(self.archive, self.prefix, *last.split("/"))

    def get_code(self, fullname):
        path = self.get_filename(fullname)
        return BYTECODE.code(fullname, path, self.get_data(path))


def run():
    sys.path_hooks.insert(0, Importer)
    from llm_handshake.cli import main

    try:
        return main()
    finally:
        BYTECODE.save()


BYTECODE = Bytecode()
sys.exit(run())
