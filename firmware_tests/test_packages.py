"""Packages build with their own tools, follow their specifications, and destroy nothing."""

import json
import re
import shlex
import subprocess
import time
from itertools import permutations
from pathlib import Path

import pytest

import sensorkiln
from firmware_tests.bare_metal import board
from firmware_tests.tools import need
from sensorkiln.errors import CheckFailed, InputError

GENERATED = Path(__file__).parents[1] / "generated"
KINDS = ["cmake", "arduino", "zephyr"]


@pytest.fixture(scope="module")
def model():
    return sensorkiln.load(GENERATED / "humidity" / "model.json")


def run(program, *arguments):
    done = subprocess.run([need(program), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cmake_build(source, build, *options):
    need("make")
    run("cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release", *options)
    run("cmake", "--build", build)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def test_cmake_package_passes_its_test_on_the_host(model, tmp_path):
    # `test` is a target name that CMake reserves.
    folder = sensorkiln.export(model, tmp_path / "a folder", name="test", package="cmake")
    cmake_build(folder, tmp_path / "build")
    assert "0 tests failed out of 1" in run("ctest", "--test-dir", tmp_path / "build")


def test_two_cmake_packages_link_into_a_cortex_m_project(model, tmp_path):
    sensorkiln.export(model, tmp_path / "humidity", package="cmake")
    pump = GENERATED / "pump_flow" / "model.json"
    sensorkiln.export(pump, tmp_path / "pump_flow", package="cmake", arithmetic="fixed")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(firmware C)
        add_subdirectory(humidity)
        add_subdirectory(pump_flow)
        add_executable(image "{board.FOLDER / "main.c"}")
        target_link_libraries(image sensorkiln::humidity sensorkiln::pump_flow)
    """)
    cmake_build(
        tmp_path,
        tmp_path / "build",
        "-DCMAKE_SYSTEM_NAME=Generic",
        "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
        f"-DCMAKE_C_COMPILER={need('arm-none-eabi-gcc')}",
        f"-DCMAKE_C_FLAGS={shlex.join(board.CPU_FLAGS)}",
        f"-DCMAKE_EXE_LINKER_FLAGS={shlex.join(board.LINK_FLAGS)}",
    )
    lines = ["humidity: self-test passed", "pump_flow: self-test passed"]
    assert board.boot(tmp_path / "build" / "image") == (0, lines)


def test_cmake_package_registers_itself_when_read_as_a_script_as_esp_idf_does(model, tmp_path):
    sensorkiln.export(model, tmp_path / "rh", package="cmake")
    (tmp_path / "stand_in.cmake").write_text("""
        set(ESP_PLATFORM 1)
        function(idf_component_register)
            message(STATUS "${ARGV}")
        endfunction()
        include("${CMAKE_CURRENT_LIST_DIR}/rh/CMakeLists.txt")
    """)
    printed = run("cmake", "-P", tmp_path / "stand_in.cmake")
    assert printed == "-- SRCS;src/rh.c;src/rh_selftest.c;INCLUDE_DIRS;src\n"


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
def test_arduino_example_passes_on_a_simulated_uno(model, tmp_path, arithmetic):
    libraries, build, serial = tmp_path / "libraries", tmp_path / "build", tmp_path / "serial"
    folder = sensorkiln.export(model, libraries / "rh", package="arduino", arithmetic=arithmetic)
    build.mkdir()
    run(
        "arduino-builder",
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-tools", Path(need("avr-gcc")).parent, "-fqbn", "arduino:avr:uno"),
        *("-libraries", libraries, "-build-path", build),
        # The core's own WString.cpp needs this macro, which Debian's avr-g++ 5.4 lacks.
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
        folder / "examples" / "SelfTest" / "SelfTest.ino",
    )
    command = [need("simavr"), "-m", "atmega328p", "-f", "16000000", build / "SelfTest.ino.hex"]
    with serial.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as simulator:
        # A sketch never ends.
        deadline = time.monotonic() + 30
        while "self-test" not in serial.read_text() and time.monotonic() < deadline:
            time.sleep(0.05)
        simulator.kill()
    assert "rh: self-test passed" in serial.read_text()


def test_arduino_and_platformio_manifests_hold_the_required_fields(model, tmp_path):
    name = "n" * 48
    sensorkiln.export(model, tmp_path, name=name, package="arduino")
    lines = (tmp_path / "library.properties").read_text().splitlines()
    properties = dict(line.split("=", 1) for line in lines)
    required = "name version author maintainer sentence paragraph category url architectures"
    assert set(required.split()) <= set(properties)
    assert re.fullmatch(r"\d+\.\d+\.\d+", properties["version"])
    library = json.loads((tmp_path / "library.json").read_text())
    assert library["name"] == properties["name"] == name
    assert library["version"] == properties["version"]
    assert len(library["description"]) <= 255
    assert (tmp_path / "src" / library["headers"]).is_file()
    assert library["headers"] == properties["includes"]


def test_zephyr_sample_builds_against_a_stand_in_for_zephyr(model, tmp_path):
    module = sensorkiln.export(model, tmp_path / "rh", package="zephyr")
    keys = dict(re.findall(r"(\w+): (\S+)", (module / "zephyr" / "module.yml").read_text()))
    [symbol] = re.findall(r"^config (\w+)$", (module / keys["kconfig"]).read_text(), re.MULTILINE)
    assert (module / "samples/selftest/prj.conf").read_text() == f"CONFIG_{symbol}=y\n"
    (tmp_path / "zephyr").mkdir()
    (tmp_path / "zephyr" / "kernel.h").write_text("#include <stdio.h>\n#define printk printf\n")
    (tmp_path / "ZephyrConfig.cmake").write_text(f"""
        enable_language(C)
        add_executable(app)
        function(zephyr_include_directories)
            target_include_directories(app PRIVATE "{tmp_path}" ${{ARGV}})
        endfunction()
        function(zephyr_library_named)
        endfunction()
        function(zephyr_library_sources)
            target_sources(app PRIVATE ${{ARGV}})
        endfunction()
        set(CONFIG_{symbol} y)
        set(ZEPHYR_CURRENT_MODULE_DIR "${{ZEPHYR_EXTRA_MODULES}}")
        add_subdirectory("${{ZEPHYR_CURRENT_MODULE_DIR}}/{keys["cmake"]}" module)
    """)
    cmake_build(module / "samples" / "selftest", tmp_path / "build", f"-DZephyr_DIR={tmp_path}")
    assert run(str(tmp_path / "build" / "app")) == "rh: self-test passed\n"


@pytest.mark.parametrize("kind", KINDS)
def test_users_text_stays_out_of_build_files(model, tmp_path, kind):
    awkward = model.configured(units={"humidity": 'odd")\n${x}: #\\ °湿'})
    files = contents(sensorkiln.export(awkward, tmp_path, name="rh", package=kind))
    holders = {file for file, content in files.items() if content and b"odd" in content}
    assert "src/rh.h" in holders
    assert holders <= {"src/rh.h", "src/rh.c", "model.json", "manifest.json"}


@pytest.mark.parametrize(
    ("kind", "file"),
    [("cmake", "CMakeLists.txt"), ("arduino", "src/rh.c"), ("zephyr", "zephyr/Kconfig")],
)
def test_an_edit_fails_verification_and_is_never_lost(model, tmp_path, kind, file):
    folder = sensorkiln.export(model, tmp_path / "rh", package=kind)
    assert sensorkiln.verify(folder).passed
    (folder / file).write_text((folder / file).read_text() + "\n")
    with pytest.raises(CheckFailed, match=f"{file} was changed"):
        sensorkiln.verify(folder)
    before = contents(folder)
    for other in ["plain", *KINDS]:
        with pytest.raises(InputError, match="not as sensorkiln wrote it"):
            sensorkiln.export(model, folder, package=other)
    assert contents(folder) == before


@pytest.mark.parametrize(("first", "second"), list(permutations(["plain", *KINDS], 2)))
def test_switching_kind_leaves_what_a_fresh_export_would(model, tmp_path, first, second):
    sensorkiln.export(model, tmp_path / "used", name="rh", package=first)
    used = sensorkiln.export(model, tmp_path / "used", package=second)
    fresh = sensorkiln.export(model, tmp_path / "fresh", name="rh", package=second)
    assert contents(used) == contents(fresh)


def test_the_kind_is_remembered_and_foreign_files_survive_a_switch(model, tmp_path):
    sensorkiln.export(model, tmp_path, name="rh", package="arduino")
    (tmp_path / "src" / "mine.c").write_text("mine")
    before = contents(tmp_path)
    assert contents(sensorkiln.export(model, tmp_path)) == before
    sensorkiln.export(model, tmp_path, package="plain")
    assert contents(tmp_path / "src") == {"mine.c": b"mine"}


@pytest.mark.parametrize("file", ["CMakeLists.txt", "src", "examples"])
def test_a_foreign_file_in_the_way_stops_the_export(model, tmp_path, file):
    (tmp_path / file).write_text("mine")
    with pytest.raises(InputError, match=file):
        sensorkiln.export(model, tmp_path, package="cmake")
    assert contents(tmp_path) == {file: b"mine"}


def test_an_unknown_kind_is_refused_by_name(model, tmp_path):
    with pytest.raises(InputError, match=r"'meson'.*cmake, arduino, zephyr"):
        sensorkiln.export(model, tmp_path, package="meson")
