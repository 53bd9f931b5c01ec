"""The jobs of docs/recipes.md on made-up scenes, as pictures of before and after. Usage: python recipes.py FOLDER"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy
import vastpix as vp

SIDE = 320
Y, X = numpy.indices((SIDE, SIDE))
random = numpy.random.default_rng(1)


def disc(x: float, y: float, radius: float) -> Any:
    return numpy.hypot(X - x, Y - y) < radius


def box(x: int, y: int, width: int, height: int) -> Any:
    return (abs(X - x) < width / 2) & (abs(Y - y) < height / 2)


def photograph(scene: Any, noise: float) -> Any:
    return vp.cast(vp.gaussian(scene.astype(float), 0.6) + random.normal(0, noise, scene.shape), "u8")


def parts(*more: Any) -> Any:
    """Coloured shapes on a table."""
    scene = numpy.full((SIDE, SIDE, 3), (45, 55, 70))
    scene[disc(95, 95, 62) & ~disc(95, 95, 26)] = 235, 190, 80
    scene[box(225, 215, 130, 90) & ~disc(225, 215, 20)] = 130, 210, 220
    scene[(abs(X - 80) + abs(Y - 240)) < 48] = 240, 150, 150
    for shape in more:
        scene[shape] = 200, 200, 200
    return scene


def edges() -> list[Any]:
    picture = photograph(parts(box(240, 70, 80, 30)), 14)
    return [picture, vp.Pipeline("gray bilateral sigma=3 range=30 wavelet_edges close despeckle min=20")(picture)]


def changes() -> list[Any]:
    before, after = (vp.gray(photograph(parts(*new), 18)) for new in ([box(240, 70, 80, 30)], [disc(170, 290, 14)]))
    pipeline = vp.Pipeline("subtract other=before mode=abs gaussian sigma=2 threshold open despeckle min=50")
    return [before, after, pipeline(after, before=before)]


def background() -> list[Any]:
    cells = sum(30 * disc(x, y, random.uniform(3, 7)) for x, y in random.uniform(10, SIDE - 10, (60, 2)))
    picture = photograph(cells + 20 + 0.35 * X + 0.2 * Y, 1.5)
    return [picture, vp.Pipeline("median size=51 name=bg subtract source=input other=bg normalize")(picture)]


def texture() -> list[Any]:
    """The last picture shows three of each cell's ten counts as red, green and blue."""
    grain = random.normal(0, 1, (SIDE, SIDE))
    kinds = [grain, 6 * vp.gaussian(grain, 2), numpy.sin(X / 2 + Y / 3), numpy.sin(X / 1.2) * numpy.sin(Y / 1.2)]
    picture = vp.cast(numpy.choose(X // 160 + 2 * (Y // 160), kinds), "u8", scale=40, offset=128)
    features = vp.Pipeline("gray lbp_circle points=8 radius=1 method=uniform histogram cell=16x16")(picture)
    colours = vp.normalize(features.reshape(SIDE // 16, SIDE // 16, 10)[..., [9, 4, 5]])
    return [picture, vp.normalize(vp.lbp_circle(picture, method="uniform")), colours.repeat(16, 0).repeat(16, 1)]


def confocal() -> list[Any]:
    """The middle plane of each. Planes lie three pixels apart."""
    z = 3 * numpy.arange(-6, 7)[:, None, None]
    places = random.uniform((20, 20, -12), (SIDE - 20, SIDE - 20, 12), (40, 3))
    nuclei = numpy.any([(X - x) ** 2 + (Y - y) ** 2 + (z - depth) ** 2 < 16**2 for x, y, depth in places], 0)
    stack = (random.poisson(3 + 3 * nuclei) * 28 + 200 * (random.random(nuclei.shape) < 0.01)).astype("uint16")
    pipeline = vp.Pipeline("median size=3 gaussian sigma=1.5x1.5x0.5")
    by_planes = vp.Pipeline("median size=3 gaussian sigma=1.5")(stack, axes="zyx", planes=True)
    return [vp.cast(each[6], "u8") for each in (stack, by_planes, pipeline(stack, axes="zyx"))]


def shown(values: Any) -> Any:
    """Stretched to greys, with the missing samples in blue."""
    greys = vp.normalize(numpy.ma.masked_invalid(values), "u8")
    return numpy.where(greys.mask[..., None], numpy.array([60, 90, 170], "uint8"), greys.data[..., None])


def ndvi() -> list[Any]:
    along, across = X + Y // 5, Y - X // 5
    growth = random.uniform(0, 1, (12, 12))[along // 45, across // 35]
    growth[abs(Y - 160 - 50 * numpy.sin(X / 50)) < 7] = -0.4
    scene = numpy.dstack([700 - 300 * growth, 1000 - 200 * growth, 1400 - 1000 * abs(growth), 1500 + 3000 * growth])
    scene = (scene + random.normal(0, 25, scene.shape)).astype("uint16")
    scene[(abs(along - 192) > 140) | (abs(across - 128) > 135)] = 0
    colours = vp.Pipeline("pick channels=3,2,1 cast type=u8 scale=0.16")(scene)
    return [colours, shown(vp.expr(scene, "(a.4 - a.3) / (a.4 + a.3)", nodata=0))]


def slope() -> list[Any]:
    heights = vp.cast(
        sum(vp.gaussian(random.normal(0, 30 * s**2, X.shape), s, border="reflect") for s in (4, 10, 24)),
        "i16",
        offset=1500,
    )
    heights[disc(90, 200, 14) | box(230, 80, 40, 12) | (random.random(X.shape) < 0.0003)] = -32768
    pipeline = vp.Pipeline("sobel type=f32 expr 'code=atan2(a, 8 * metres) * 57.29578' metres=30")
    return [shown(numpy.ma.masked_equal(heights, -32768)), shown(pipeline(heights, nodata=-32768))]


def tracks() -> list[Any]:
    paths = random.uniform(30, SIDE - 30, (14, 2)) + random.normal(0, 1, (40, 14, 2)).cumsum(0).cumsum(0) / 3
    cells = numpy.array([numpy.any([disc(x, y, 4) for x, y in frame], 0) for frame in paths])
    dark, light = 100 + 20 * (X % 16 == 0), 1500 * numpy.exp(-((X - 130) ** 2 + (Y - 150) ** 2) / 25000)
    lapse = (dark + random.poisson(light * (1 + 0.8 * cells))).astype("uint16")
    pipeline = vp.Pipeline("expr 'code=(a - dark) / (flat - dark)' dark=dark flat=flat project along=t")
    corrected = pipeline(lapse, axes="tyx", dark=dark, flat=dark + light)
    return [shown(each) for each in (lapse[0], vp.project(lapse, "t", axes="tyx"), corrected)]


def outlined(picture: Any, steps: str) -> Any:
    with TemporaryDirectory() as name:
        folder = Path(name)
        vp.write(folder / "in.tif", picture)
        vp.Pipeline(steps).run_file(folder / "in.tif", folder / "table.csv", preview=folder / "preview.png")
        return vp.read(folder / "preview.png")


def nuclei() -> list[Any]:
    centres: list[Any] = []
    for centre in random.uniform(0, SIDE, (130, 2)):
        if all(numpy.hypot(*(centre - other)) > 23 for other in centres):
            centres.append(centre)
    scene = numpy.max([disc(x, y, random.uniform(10, 14)) * random.uniform(110, 170) for x, y in centres], 0)
    picture = photograph(20 + vp.gaussian(scene, 1), 16)
    return [picture, outlined(picture, "gaussian sigma=1 threshold despeckle min=20 fill_holes separate measure")]


def defects() -> list[Any]:
    scratch = (abs(Y - 0.35 * X - 40) < 1.5) & (abs(X - 170) < 80)
    flaws = scratch | disc(70, 230, 6) | disc(250, 260, 3.5) | box(160, 200, 7, 18)
    picture = photograph(70 + 150 * numpy.exp(-((X - 110) ** 2 + (Y - 120) ** 2) / 40000) - 35 * flaws, 5)
    steps = "gaussian sigma=1 local_threshold size=31 offset=10 invert=true despeckle min=15 label measure"
    return [picture, outlined(picture, steps)]


def tissue() -> list[Any]:
    blobs = vp.gaussian(random.normal(0, 1, X.shape), 22, border="constant")
    stain = (blobs > 0.003) * vp.normalize(vp.gaussian(random.random(X.shape), 1.5), "f32")
    dirt = 70 * box(160, 300, SIDE, 14) + 900 * vp.gaussian(1.0 * (random.random(X.shape) < 0.0005), 1)
    picture = photograph(240 - stain[..., None] * (70, 200, 110) - dirt[..., None], 3)
    spread = vp.expr(picture, "max(a.1, max(a.2, a.3)) - min(a.1, min(a.2, a.3))")
    return [picture, spread, vp.Pipeline("gaussian sigma=4 threshold close size=15 despeckle min=1000")(spread)]


def tutorial() -> list[Any]:
    """The steps of docs/tutorial.md. Its noise comes from the command, which must be on the path."""
    noise = subprocess.check_output(f"vastpix new - --format raw width={SIDE} height={SIDE} type=f32 seed=1".split())
    discs = "expr 'code=a > 0.9996' dilate size=19 shape=disk gaussian sigma=2 type=f32"
    drawing = vp.Pipeline(f"{discs} expr 'code=900 * a + 4 * x + 800 * grain' grain=input type=u16")
    cells, steps = drawing(numpy.frombuffer(noise, "f4").reshape(X.shape)), "gaussian sigma=2 tophat size=51 threshold"
    masks = [vp.threshold(cells), vp.Pipeline(steps)(cells)]
    return [vp.normalize(cells, "u8"), *masks, outlined(cells, f"{steps} separate measure")]


if __name__ == "__main__":
    for job in (edges, changes, background, texture, confocal, ndvi, slope, tracks, nuclei, defects, tissue, tutorial):
        panels = [numpy.broadcast_to(numpy.atleast_3d(each), (SIDE, SIDE, 3)) for each in job()]
        spaced = [numpy.pad(each, ((0, 0), (0, 8), (0, 0)), constant_values=255) for each in panels]
        vp.write(Path(sys.argv[1]) / f"recipe-{job.__name__}.jpg", numpy.hstack(spaced)[:, :-8])
