"""A benchmark's results: a Markdown table with the targets on standard output, and CSV without them in $TABLE."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Figure(NamedTuple):
    """A measured number, and the least that it should be, or if that is a limit the most."""

    value: float
    target: float | None = None
    style: str = "{:.3g}"
    is_limit: bool = False


class Rival(NamedTuple):
    """A peer's samples a second, and how many times that we should reach."""

    name: str
    rate: float
    target: float | None = None


Cell = str | Figure
RATE_TITLES = ("pipeline", "data", "G samples/s", "of copy", "peer", "peer's G samples/s", "times the peer")


def share(value: float, target: float | None = None) -> Figure:
    return Figure(value, target, "{:.0%}")


def text_of(cell: Cell, with_target: bool) -> str:
    if isinstance(cell, str):
        return cell
    text = cell.style.format(cell.value)
    if cell.target is None or not with_target:
        return text
    is_met = cell.value <= cell.target if cell.is_limit else cell.value >= cell.target
    return f"{text} ({cell.style.format(cell.target)}{'' if is_met else ', missed'})"


def print_row(*cells: Cell, mode: str = "a") -> None:
    print("| " + " | ".join(text_of(cell, True) for cell in cells) + " |", flush=True)
    with Path(os.environ.get("TABLE", os.devnull)).open(mode, newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(text_of(cell, False) for cell in cells)


def print_header(*titles: str) -> None:
    print_row(*titles, mode="w")
    print("| --- " * len(titles) + "|")


def print_rate(label: str, data: str, rate: Figure, of_copy: Cell, rivals: Sequence[Rival], *more: Cell) -> None:
    """A row of RATE_TITLES for each rival. `rate` is in samples a second, and its target in G samples/s."""
    own = rate._replace(value=rate.value / 1e9, style="{:.4g}")
    for rival in rivals:
        ratio = Figure(rate.value / rival.rate, rival.target)
        print_row(label, data, own, of_copy, rival.name, Figure(rival.rate / 1e9), ratio, *more)
    if not rivals:
        print_row(label, data, own, of_copy, "", "", "", *more)
