"""A float32 model and a fixed one, linked into one image that boots with no operating system."""

import subprocess
from pathlib import Path

import pytest

import sensorkiln
from firmware_tests.bare_metal import board
from firmware_tests.exports import WARNINGS
from firmware_tests.tools import need, need_module

GENERATED = Path(__file__).parents[1] / "generated"
MODELS = {"humidity": "float32", "pump_flow": "fixed"}


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare_metal")
    command = [need("arm-none-eabi-gcc"), *board.CPU_FLAGS, *board.LINK_FLAGS, *WARNINGS, "-O2"]
    for name, arithmetic in MODELS.items():
        sensorkiln.export(GENERATED / name / "model.json", folder / name, arithmetic=arithmetic)
        command += ["-I", folder / name, *(folder / name).glob("*.c")]
    subprocess.run([*command, board.FOLDER / "main.c", "-o", folder / "image.elf"], check=True)
    return folder / "image.elf"


def test_the_image_boots_and_both_self_tests_pass(image):
    assert board.boot(image) == (0, [f"{name}: self-test passed" for name in MODELS])


@pytest.mark.parametrize(
    ("damaged", "table"), [("humidity", "experts"), ("pump_flow", "gaussian_vectors")]
)
def test_one_flipped_bit_in_a_table_fails_that_model_alone(image, tmp_path, damaged, table):
    need_module("elftools")
    from elftools.elf.elffile import ELFFile

    with image.open("rb") as stream:
        elf = ELFFile(stream)
        [symbol] = elf.get_section_by_name(".symtab").get_symbol_by_name(f"{damaged}_{table}")
        [offset] = elf.address_offsets(symbol["st_value"])
    content = bytearray(image.read_bytes())
    content[offset + 1] ^= 0x40
    (tmp_path / "damaged.elf").write_bytes(content)
    lines = [f"{name}: self-test {'FAILED' if name == damaged else 'passed'}" for name in MODELS]
    assert board.boot(tmp_path / "damaged.elf") == (1, lines)
