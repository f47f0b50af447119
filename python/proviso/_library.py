"""Finds and loads the C libraries. It imports little, so that the command starts quickly."""

import ctypes
import os
from ctypes import c_char_p, c_size_t, c_void_p

# A checkout has no bundled libraries, and uses those that `make libraries` builds.
_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_BUNDLED = os.path.join(_PACKAGE, "lib")
FOLDER = _BUNDLED if os.path.isdir(_BUNDLED) else os.path.join(_PACKAGE, "../../build/lib")

lib = ctypes.CDLL(os.path.join(FOLDER, "libproviso-compiler.so.0"))  # and the runtime with it
# For calls that are over sooner than another thread would give the GIL back.
lib_with_gil = ctypes.PyDLL(lib._name)


class Text(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]

    @classmethod
    def of(cls, content: bytes | None) -> "Text":
        text = cls(ctypes.cast(c_char_p(content), c_void_p), len(content or b""))
        text.borrowed = content
        return text

    def content(self) -> bytes:
        return bytes((ctypes.c_char * self.size).from_address(self.data)) if self.size else b""


class Error(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("message", ctypes.c_char * 2044)]
