"""The `proviso` command. It is the C program, run in this process so that it can have Parquet."""

import ctypes
import os
import signal
import sys

from proviso import _parquet
from proviso._library import FOLDER


def main() -> int:
    _parquet.provide()
    # Python would see Ctrl-C only after the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = [ctypes.create_string_buffer(os.fsencode(word)) for word in sys.argv]
    pointers = (ctypes.c_void_p * (len(words) + 1))(*map(ctypes.addressof, words))
    command = ctypes.CDLL(os.path.join(FOLDER, "libproviso-command.so.0"))
    return int(command.main(len(words), pointers))


if __name__ == "__main__":
    sys.exit(main())
