"""What the tests of Zarr stores and pyramids share."""

import hashlib
import json

import numpy as np
import zarr


def store(path, samples, names=None, **options):
    """A plain array, as zarr-python writes it."""
    if names and options.get("zarr_format") == 2:
        options["attributes"] = options.get("attributes", {}) | {"_ARRAY_DIMENSIONS": list(names)}
    elif names:
        options["dimension_names"] = list(names)
    array = zarr.create_array(str(path), shape=samples.shape, dtype=samples.dtype, **options)
    array[...] = samples
    return array


def stored(path):
    return zarr.open_array(str(path), mode="r")


def contents(folder):
    """A hash of each file, by its path."""
    files = (each for each in folder.rglob("*") if each.is_file())
    return {str(each.relative_to(folder)): hashlib.sha256(each.read_bytes()).hexdigest() for each in files}


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def image(path, samples, names, spacing, version=3, levels=2, chunks=None, **more):
    """An OME-Zarr image in micrometers, whose levels take every second sample."""
    kinds = {"t": {"type": "time", "unit": "second"}, "c": {"type": "channel"}}
    group, datasets = zarr.create_group(str(path), zarr_format=version), []
    for level in range(levels):
        part = samples[..., :: 2**level, :: 2**level]
        options = {"dimension_names": list(names)} if version == 3 else {}
        group.create_array(f"s{level}", data=part, chunks=chunks or "auto", **options)
        scale = [step * 2**level if name in "yx" else step for name, step in zip(names, spacing, strict=True)]
        datasets.append({"path": f"s{level}", "coordinateTransformations": [{"type": "scale", "scale": scale}]})
    axes = [{"name": name} | kinds.get(name, {"type": "space", "unit": "micrometer"}) for name in names]
    ome = {"multiscales": [{"axes": axes, "datasets": datasets} | ({"version": "0.4"} if version == 2 else {})]} | more
    group.attrs.update({"ome": ome | {"version": "0.5"}} if version == 3 else ome)


def ome_of(path):
    attributes = dict(zarr.open_group(str(path), mode="r").attrs)
    return attributes.get("ome", attributes)


def levels_of(path):
    return [stored(path / each["path"])[...] for each in ome_of(path)["multiscales"][0]["datasets"]]


def fours(samples):
    """The four samples that each of the next level stands for, on a new first axis. y and x are the last two."""
    odd = [(0, 0)] * (samples.ndim - 2) + [(0, side % 2) for side in samples.shape[-2:]]
    even = np.pad(samples, odd, "edge")
    return np.stack([even[..., y::2, x::2] for y in range(2) for x in range(2)])


def halved(samples, valid=None, hole=0):
    values = fours(samples).astype(float)
    weights = np.ones(values.shape) if valid is None else fours(valid).astype(float)
    with np.errstate(invalid="ignore"):
        mean = np.where(weights > 0, values * weights, 0).sum(0) / weights.sum(0)
    mean = mean if samples.dtype.kind == "f" else np.floor(mean + 0.5)
    return np.where(weights.any(0), mean, hole).astype(samples.dtype)


def most_frequent(samples):
    values = fours(samples)
    counts = (values[:, None] == values[None]).sum(1)
    return np.take_along_axis(values, counts.argmax(0)[None], 0)[0]
