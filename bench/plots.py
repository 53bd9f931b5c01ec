"""Draws peers.png and median-speed.png from the results in a folder. Usage: python bench/plots.py FOLDER"""

import csv
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure
from windows import PANELS

TITLES = {"gpu": "GPU", "cpu": "One CPU core"}
COLOURS = {"vastpix": "#1f5fb0", "NPP": "#23873c", "CuPy": "#d2500a", "OpenCV": "#23873c", "SciPy": "#d2500a"}
# The rows of the first plot: the end of a table's name, the pipeline, and a pattern for its data.
HEADLINES = [
    ("", "median size=3", "u8"),
    ("", "median size=15", "f32$"),
    ("", "median size=31", "signal"),
    ("", "gaussian sigma=2", "u8"),
    ("", "dilate size=5", "u8"),
    ("", "bilateral sigma=3 range=30", "u8"),
    ("", "canny low=50 high=150", "photograph"),
    ("-volumes", "median size=3", "u16"),
    ("-volumes", "gaussian sigma=2", "zyx"),
    ("-objects", "label", "blobs"),
    ("-objects", "distance", "blobs"),
    ("-objects", "fill_holes", "blobs"),
]


def closest_peer(table: Path, pipeline: str, pattern: str) -> tuple[str, float] | None:
    """A label and a ratio for the first such job, if the table has one with a peer."""
    rows = list(csv.DictReader(table.read_text().splitlines())) if table.exists() else []
    rows = [row for row in rows if row["pipeline"] == pipeline and re.search(pattern, row["data"]) and row["peer"]]
    if not rows:
        return None
    row = min((row for row in rows if row["data"] == rows[0]["data"]), key=lambda row: float(row["times the peer"]))
    return f"{pipeline}\n{row['data']}, against {row['peer']}", float(row["times the peer"])


def plot_peers(folder: Path) -> None:
    found = {
        device: [bar for table, *job in HEADLINES if (bar := closest_peer(folder / f"{device}{table}.csv", *job))]
        for device in TITLES
    }
    panels = {device: bars for device, bars in found.items() if bars}
    if not panels:
        return
    figure = Figure(figsize=(6.2 * len(panels), 5.2), layout="constrained")
    for axis, (device, bars) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        labels, ratios = zip(*bars, strict=True)
        drawn = axis.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=COLOURS["vastpix"])
        axis.bar_label(drawn, [f"{ratio:.3g}x" for ratio in ratios], padding=3)
        axis.set(
            xscale="log", title=TITLES[device], xlabel="times the speed of the fastest peer measured", xlim=(1, 500)
        )
        axis.xaxis.set_major_formatter("{x:g}")
        axis.tick_params(axis="y", labelsize=8)
        axis.invert_yaxis()
    figure.savefig(folder / "peers.png", dpi=90)


def plot_windows(folder: Path) -> None:
    files = {device: path for device in TITLES if (path := folder / f"{device}-windows.csv").exists()}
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
