"""Builds for, and boots, QEMU's MPS2 AN386 board."""

import subprocess
from pathlib import Path

from firmware_tests.tools import need

FOLDER = Path(__file__).parent
CPU_FLAGS = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
LINK_FLAGS = ["-nostartfiles", "-T", str(FOLDER / "mps2_an386.ld"), str(FOLDER / "startup.c")]


def boot(image):
    """Return the image's exit status and the lines that it printed."""
    command = [need("qemu-system-arm"), "-M", "mps2-an386", "-kernel", image, "-semihosting"]
    command += ["-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return done.returncode, [line for line in done.stderr.splitlines() if "warning:" not in line]
