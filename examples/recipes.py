"""The jobs of docs/recipes.md on made-up scenes, as pictures of before and after. Usage: python recipes.py FOLDER"""

import sys
from pathlib import Path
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


if __name__ == "__main__":
    for job in (edges, changes, background, texture, confocal):
        panels = [numpy.broadcast_to(numpy.atleast_3d(each), (SIDE, SIDE, 3)) for each in job()]
        spaced = [numpy.pad(each, ((0, 0), (0, 8), (0, 0)), constant_values=255) for each in panels]
        vp.write(Path(sys.argv[1]) / f"recipe-{job.__name__}.jpg", numpy.hstack(spaced)[:, :-8])
