"""vastpix from the build folder, which BUILD names."""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("BUILD", Path(__file__).parent.parent / "build")).resolve()
sys.path.insert(0, str(BUILD / "python"))
vastpix = importlib.import_module("vastpix")


def prepare(
    text: str, source: Any, other: Any = None, device: str = "auto", threads: int = 0
) -> tuple[Callable[[], object], Any]:
    """Return a function that runs the pipeline, and the array that it fills. `other` is "b"."""
    pipeline = vastpix.Pipeline(text)
    keywords = {"device": device, "threads": threads} | dict.fromkeys(pipeline.inputs, other)
    output = pipeline(source, **keywords)
    output.fill(1)
    return lambda: pipeline(source, out=output, **keywords), output
