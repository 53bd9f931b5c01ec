"""Draws peers.png and median-speed.png from the results in a folder. Usage: python bench/plots.py FOLDER"""

import csv
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure
from windows import PANELS

TITLES = {"gpu": "GPU", "cpu": "One CPU core"}
COLOURS = {"vastpix": "#1f5fb0", "NPP": "#23873c", "CuPy": "#d2500a", "OpenCV": "#23873c", "SciPy": "#d2500a"}
LOSS = "#c01c28"
# A ratio, its target if any, and a peer that is not one of our own pipelines.
VERSUS = re.compile(r"([\d.]+)x (?:\([^)]*\) )?([A-Za-z][\w -]*?)(?:,[^;]*)? at ")


def lowest_ratios(table: Path) -> list[tuple[float, str]]:
    """For each row of the table that has peers, the ratio to the fastest of them, and a label."""
    found = []
    for line in table.read_text().splitlines():
        cells = line.split(" | ")
        if len(cells) > 4 and (ratios := [(float(ratio), peer) for ratio, peer in VERSUS.findall(cells[4])]):
            ratio, peer = min(ratios)
            found.append((ratio, f"{cells[0].strip('| ').replace('`', '')}, {cells[1].split(' ', 1)[1]}: {peer}"))
    return sorted(found)


def plot_peers(folder: Path) -> None:
    tables = {device: lowest_ratios(path) for device in TITLES if (path := folder / f"{device}.md").exists()}
    if not tables:
        return
    figure = Figure(figsize=(6.8 * len(tables), 1 + 0.17 * max(map(len, tables.values()))), layout="constrained")
    for axis, (device, rows) in zip(figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True):
        colours = [COLOURS["vastpix"] if ratio >= 1 else LOSS for ratio, _ in rows]
        axis.barh(range(len(rows)), [ratio - 1 for ratio, _ in rows], left=1, color=colours)
        axis.set_yticks(range(len(rows)), [label for _, label in rows], fontsize=8)
        axis.set(xscale="log", title=TITLES[device], xlabel="times the speed of the fastest peer", ylim=(-1, len(rows)))
        axis.xaxis.set_major_formatter("{x:g}")
        axis.axvline(1, color="black", linewidth=0.8)
        axis.grid(axis="x", alpha=0.3)
    figure.savefig(folder / "peers.png", dpi=90)


def plot_windows(folder: Path) -> None:
    files = {device: path for device in TITLES if (path := folder / f"median-speed-{device}.csv").exists()}
    if not files:
        return
    figure = Figure(figsize=(13, 3.2 * len(files)), layout="constrained")
    grid = figure.subplots(len(files), len(PANELS), sharey="row", squeeze=False)
    for axes, (device, path) in zip(grid, files.items(), strict=True):
        rows = list(csv.reader(path.read_text().splitlines()))
        for axis, (kind, dtype) in zip(axes, PANELS, strict=True):
            for name, colour in COLOURS.items():
                if points := [
                    (int(row[2]), float(row[4])) for row in rows if [*row[:2], row[3]] == [kind, dtype, name]
                ]:
                    axis.loglog(*zip(*points, strict=True), ".-", color=colour, label=name)
            axis.set(title=f"{TITLES[device]}: {dtype} {kind}", xlabel="window's side" if kind == "image" else "window")
            axis.grid(alpha=0.3)
            axis.legend()
        axes[0].set_ylabel("M samples/s")
    figure.savefig(folder / "median-speed.png", dpi=90)


if __name__ == "__main__":
    plot_peers(Path(sys.argv[1]))
    plot_windows(Path(sys.argv[1]))
