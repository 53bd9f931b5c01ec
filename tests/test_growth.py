"""What a long or a wide job takes of files. No test here measures time."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import vastpix as vp
from arrays import assert_same, noise


def bytes_read():
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


def test_many_channels_read_their_file_a_few_times(tmp_path, rng):
    a = noise(rng, "uint16", (64, 64, 400))
    np.save(tmp_path / "a.npy", a)
    before = bytes_read()
    vp.Pipeline("threshold").run_file(tmp_path / "a.npy", tmp_path / "b.npy", memory=4 << 20, device="cpu", axes="yxc")
    assert bytes_read() - before < 5 * a.nbytes
    for channel in (0, 1, 201, 399):
        assert_same(np.load(tmp_path / "b.npy")[..., channel], vp.threshold(a[..., channel]))


def test_a_long_pipeline_has_two_temporary_files_at_most(vastpix, rng):
    """The process may open just two files more than it needs for a copy."""
    a = expected = noise(rng, "uint8", (900, 1000))
    np.save(vastpix.folder / "a.npy", a)
    for _ in range(20):
        expected = vp.normalize(vp.box(expected))

    def works(steps, files):
        line = ["prlimit", f"--nofile={files}", vastpix.program, "run", "a.npy", "b.npy", "--memory=1M", "--device=cpu"]
        environment = os.environ | {"TMPDIR": str(vastpix.folder)}
        return not subprocess.run(
            line + steps, cwd=vastpix.folder, env=environment, capture_output=True, check=False
        ).returncode

    least = next(files for files in range(4, 20) if works([], files))
    assert not works(["box", "normalize"] * 20, least)
    assert works(["box", "normalize"] * 20, least + 2)
    assert_same(np.load(vastpix.folder / "b.npy"), expected)
