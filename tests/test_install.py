"""What `cmake --install` gives, used from outside the checkout; and the programs in examples/."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest
import vastpix as vp
from conftest import BUILD, ROOT

EDGES = "400 edge pixels\n"


def shell(line, folder, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        ["bash", "-ec", line], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell('cmake --install "$BUILD" --prefix "$PWD"', folder, BUILD=BUILD)
    return folder


def build_with_pkg_config(compiler, example, prefix, folder):
    shutil.copy(ROOT / "examples" / example, folder)
    description = next(prefix.rglob("vastpix.pc")).parent
    line = f"{compiler} {example} $(pkg-config --cflags --libs vastpix) -o program"
    shell(line, folder, PKG_CONFIG_PATH=description)
    return lambda: shell(
        "./program", folder, LD_LIBRARY_PATH=f"{description.parent}:{os.getenv('LD_LIBRARY_PATH', '')}"
    )


@pytest.mark.parametrize("compiler", ["cc -std=c11 -Wall -Wextra -Werror", "c++ -x c++"])
def test_pkg_config(prefix, tmp_path, compiler):
    assert build_with_pkg_config(compiler, "host_array.c", prefix, tmp_path)() == EDGES


def test_the_camera_loop_finds_its_flaws(prefix, tmp_path):
    found = build_with_pkg_config("cc", "camera.c", prefix, tmp_path)()
    assert found.strip().splitlines() == [f"a flaw in frame {frame}" for frame in (0, 40, 80)]


def test_find_package(prefix, tmp_path):
    shutil.copy(ROOT / "examples/host_array.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\nfind_package(vastpix 0.1 REQUIRED)\n"
        "add_executable(program host_array.c)\ntarget_link_libraries(program vastpix::vastpix)\n"
    )
    assert shell(f"(cmake -B b -DCMAKE_PREFIX_PATH={prefix}; cmake --build b) >&2; b/program", tmp_path) == EDGES


def test_the_example_with_gpu_memory(prefix, tmp_path, request):
    if not shutil.which("nvcc"):
        pytest.skip("needs the CUDA toolkit")
    run = build_with_pkg_config("nvcc", "gpu_memory.c", prefix, tmp_path)
    if not request.config.getoption("gpu"):
        pytest.skip("it was built, but needs a GPU: scripts/gpu-check runs it")
    assert run() == EDGES


def test_the_manual_has_every_command_and_option(prefix):
    page = (prefix / "share/man/man1/vastpix.1").read_text().replace("\\-", "-")
    names = re.findall(r"--[a-z]+|(?<=^  )vastpix [a-z]+", shell("bin/vastpix --help", prefix), re.MULTILINE)
    assert len(names) > 15
    assert [name for name in names if name not in page] == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("c", "compare"),
        ("run --de", "--decimal --device"),
        ("run a b --compress ", "none deflate zstd lzw jpeg blosc"),
        ("run a ", ""),
        ("run --threads 2 a b med", "median"),
        ("run a b gray median size=3 e", "erode expr even="),
        ("run a b sobel norm=l", "l2 l1"),
        ("ops lb", "lbp lbp_circle"),
        ("bench --signal med", "median"),
        ("bench median even=", "mean upper"),
        ("bench --type f", "f32 f64"),
    ],
)
def test_completion(prefix, line, words):
    script = 'source share/bash-completion/completions/vastpix; set +e; _vastpix bin/vastpix; echo "${COMPREPLY[*]}"'
    assert shell(script, prefix, COMP_LINE=f"vastpix {line}", COMP_POINT=99).strip() == words


def test_nvrtc_is_found_beside_the_package(tmp_path):
    """As pip lays them out, in an environment that is not active. Only the stand-in NVRTC suits the stand-in driver."""
    packages = tmp_path / "a [folder]/lib/python3.11/site-packages"
    shutil.copytree(BUILD / "python/vastpix", packages / "vastpix")
    for folder, file in (
        (tmp_path / "driver", BUILD / "stand_in/libcuda.so.1"),
        (packages / "nvidia/cuda_nvrtc/lib", BUILD / "stand_in/libnvrtc.so.12"),
        (packages / "nvidia/cuda_nvrtc/lib", BUILD / "stand_in/libnvrtc-builtins.so.12.99"),
        (tmp_path / "a [folder]/bin", BUILD / "vastpix"),
    ):
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)
    if "libnvrtc.so.12" in shell("/sbin/ldconfig -p", tmp_path):
        pytest.skip("the system's NVRTC 12 is found first")
    for line in (f"{sys.executable} -c 'import vastpix; print(vastpix.devices())'", "a*/bin/vastpix devices"):
        assert "NVRTC 12.99" in shell(line, tmp_path, LD_LIBRARY_PATH=tmp_path / "driver", PYTHONPATH=packages)


def test_the_recipes_draw_the_pictures_of_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["recipes.py", "."])
    monkeypatch.setenv("PATH", str(BUILD), prepend=":")
    runpy.run_path(ROOT / "examples/recipes.py", run_name="__main__")
    pictures = sorted(path.name for path in tmp_path.glob("recipe-*"))
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("recipes", "tutorial"))
    assert pictures == sorted(re.findall(r"recipe-\w+\.jpg", pages))
    assert all(vp.read(name).std() > 20 for name in pictures)
