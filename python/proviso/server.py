"""`proviso serve`, inside this process."""

import ctypes
import weakref
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_void_p
from typing import Any

from proviso._calls import Options, refuse_settled, warn
from proviso._library import lib
from proviso._native import Handle, call

lib.pv_server_address.restype = c_char_p


def _remark(_context: object, level: bytes, message: bytes, _shown: object) -> None:
    warn(message.decode(errors="replace"), level.decode())


_ON_REMARK = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_char_p, c_char_p)(_remark)


def _stop(server: c_void_p, *_borrowed: Handle) -> None:
    lib.pv_server_stop(server)


class Server:
    """From `Model.serve`. It answers on threads of its own, until it is stopped or dropped."""

    def __init__(self, predictor: Handle, options: Mapping[str, Any]) -> None:
        refuse_settled(options)
        given, server = Options("serve", options), c_void_p()
        lib.pv_options_on_remark(given, _ON_REMARK, None)
        call("pv_server_start", predictor, given, byref(server))
        self._stop = weakref.finalize(self, _stop, server, predictor, given)
        self.address: str = lib.pv_server_address(server).decode()

    def stop(self) -> None:
        """Finishes the requests under way."""
        self._stop()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
