"""Fixtures for the tests that drive the command."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
sys.path.insert(0, str(BUILD / "python"))


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run the tests that need a GPU, CuPy, PyTorch and JAX")


def stand_in(driver_folder=BUILD / "stand_in"):
    """The environment in which the GPU is the stand-in."""
    return os.environ | {
        "LD_LIBRARY_PATH": str(driver_folder),
        "VASTPIX_NVRTC": str(BUILD / "stand_in/libnvrtc.so.12"),
        "VASTPIX_CACHE": str(BUILD / "kernel-cache"),
        "VASTPIX_DEVICE": "auto",
    }


class Command:
    """Runs vastpix in a folder of its own, and checks its exit status."""

    program = str(BUILD / "vastpix")

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, line, status=0, before=(), **options):
        done = subprocess.run(
            [*before, self.program, *shlex.split(line)], cwd=self.folder, capture_output=True, check=False, **options
        )
        done.stdout, done.stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        assert done.returncode == status, done.stderr
        return done

    def capped(self, line, status):
        """The command is killed after a second of processor time, and gets no more than 1 GiB."""
        done = self(line, status, before=("prlimit", "--cpu=1", f"--as={2**30}"), timeout=60)
        assert "out of host memory" not in done.stderr
        return done

    def read(self, path, pipeline=""):
        self(f"run {shlex.quote(str(path))} result.npy {pipeline}")
        return np.load(self.folder / "result.npy")

    def filter(self, array, pipeline):
        np.save(self.folder / "input.npy", array)
        return self.read("input.npy", pipeline)


@pytest.fixture
def vastpix(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "files").is_dir():
        pytest.skip("the public test files are not in ../shared")
    return folder
