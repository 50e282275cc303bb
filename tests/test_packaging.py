"""An installed sensorkiln does its job with no checkout in sight."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

from firmware_tests.tools import need, need_compiler, need_module
from sensorkiln.data import chamber

ROOT = Path(__file__).parents[1]
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
PIP = (sys.executable, "-m", "pip")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")


def run(*command, cwd):
    """Run a command that inherits neither a module path nor a git hook's repository."""
    leaks = ("PYTHONPATH", "GIT_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(leaks)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shipped(pattern):
    """Return the source files that match, each by its path once installed."""
    return {
        Path(*package.split("."), path.relative_to(ROOT / folder))
        for package, folder in SETUPTOOLS["package-dir"].items()
        for path in (ROOT / folder).rglob(pattern)
    }


def copy_project(folder):
    """Builds leave litter beside their source, so they get a copy."""
    need_module("pip")
    for name in SETUPTOOLS["package-dir"].values():
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, folder)
    return folder


def make_environment(folder):
    """Make an environment that borrows the running one's libraries, and return its scripts' folder.

    Python does not read the .pth files of a folder that a .pth file names, so the hook of an
    editable install stays behind.
    """
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    Path(paths["purelib"], "borrowed.pth").write_text("\n".join(libraries))
    return Path(paths["scripts"])


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("project"))
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", "dist", ".", cwd=project)
    return next(project.glob("dist/*.whl"))


@pytest.fixture
def git_url(tmp_path):
    git = (need("git"), "-c", "user.name=test", "-c", "user.email=test@example.com")
    project = copy_project(tmp_path / "project")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run(*git, *arguments, cwd=project)
    return f"git+{project.as_uri()}"


def test_every_folder_of_modules_is_a_listed_package():
    assert set(SETUPTOOLS["packages"]) == {".".join(path.parent.parts) for path in shipped("*.py")}


def test_wheel_holds_every_module_and_template(wheel):
    with ZipFile(wheel) as archive:
        held = {Path(name) for name in archive.namelist() if ".dist-info/" not in name}
    assert held == shipped("*.py") | shipped("*.jinja") | shipped("py.typed")


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_installed_copy_builds_verified_c(source, request, tmp_path):
    need_compiler()
    scripts = make_environment(tmp_path / "environment")
    python = shutil.which("python", path=scripts)
    install = ("--python", python, "install", "--ignore-installed", *OFFLINE)
    run(*PIP, *install, request.getfixturevalue(source), cwd=tmp_path)

    probe = "import sys, sensorkiln.templates as t; print(t.__file__, *sys.modules, sep='\\n')"
    origin, *modules = run(python, "-c", probe, cwd=tmp_path).splitlines()
    assert Path(origin).is_relative_to(tmp_path / "environment")
    assert not [module for module in modules if module.startswith("__editable__")]

    chamber.calibration_points().to_csv(tmp_path / "chamber.csv", index=False)
    arguments = ("chamber.csv", "-t", "humidity", "--effort", "0.1", "-o", "humidity")
    printed = run(scripts / "sensorkiln", "build", *arguments, cwd=tmp_path)
    assert "none differ" in printed
    assert (tmp_path / "humidity" / "humidity.c").is_file()
