"""scripts/layers, on small trees."""

import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent.parent / "scripts/layers"


@pytest.mark.parametrize(
    ("path", "name", "complaint"),
    [
        ("src/api/a.c", '"base/b.h"', None),
        ("src/io/png/a.c", '"io/b.h"', None),
        ("src/base/a.c", "<sys/stat.h>", None),
        ("cli/a.c", '"vastpix.h"', None),
        ("src/base/a.c", '"plan/b.h"', "src/base/a.c:1: base may not include plan/b.h"),
        ("src/base/a.h", "<plan/b.h>", "may not include"),
        ("src/io/a.c", '"expr/b.h"', "may not include"),
        ("src/expr/a.c", '"io/b.h"', "may not include"),
        ("src/cuda/kernels/a.cu", '"cpu/b.h"', "may not include"),
        ("src/api/a.c", '"steps/list.h"', None),
        ("src/steps/a/cpu/a.c", '"cpu/b.h"', None),
        ("src/api/a.c", '"steps/b/b.h"', "may include only steps/list.h"),
        *(
            (f"src/{layer}/a.c", '"steps/list.h"', "may not include")
            for layer in ("op", "plan", "cpu", "cuda", "engine")
        ),
        ("src/plan/a.c", "<stdio.h>\nextern const vp_step vp_step_median;", "a.c:2: only src/steps may name a step"),
        ("include/a.h", '"base/b.h"', "may not include"),
        ("cli/a.c", '"base/b.h"', "may not include"),
        ("python/extension/a.c", '"api/b.h"', "may not include"),
        ("src/base/a.c", '"base/../api/b.h"', "no known layer"),
        ("src/api/a.c", '"new/b.h"', "no known layer"),
        ("src/new/a.c", "<stdio.h>", "no known layer"),
    ],
)
def test_includes_point_one_way(tmp_path, path, name, complaint):
    for folder in ("include", "src", "cli", "python", Path(path).parent):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(f"#include {name}\n")
    done = subprocess.run([SCRIPT, tmp_path], capture_output=True, text=True, check=False)
    assert done.returncode == (1 if complaint else 0), done.stderr
    assert complaint in done.stderr if complaint else not done.stderr
