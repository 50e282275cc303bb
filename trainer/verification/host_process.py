"""The script that calls a compiled export on this computer.

It is a process of its own because the C may crash, hang or change the FPU's mode, and it imports
only cffi so that it starts quickly. Its buffers are files in the current folder.
"""

import sys
from pathlib import Path

from cffi import FFI

BUFFERS = ("inputs.bin", "restarts.bin", "outputs.bin", "status.bin")
SELFTEST = "selftest.bin"


def main(library_path: str, declarations: str, name: str, mode: str) -> None:
    """Run the rows and then the self-test. `mode` is `flush` or `keep`, for subnormals."""
    ffi = FFI()
    ffi.cdef(Path(declarations).read_text(encoding="utf-8"))
    library = ffi.dlopen(library_path)
    buffers = [bytearray(Path(file).read_bytes()) for file in BUFFERS]
    if mode == "flush":
        getattr(library, f"{name}_harness_flush_to_zero")()
    getattr(library, f"{name}_harness_run")(*map(ffi.from_buffer, buffers))
    passed = getattr(library, f"{name}_harness_selftest")()
    for file, buffer in zip(BUFFERS, buffers, strict=True):
        Path(file).write_bytes(buffer)
    Path(SELFTEST).write_bytes(bytes([passed]))


if __name__ == "__main__":
    main(*sys.argv[1:])
