"""Between a file's description and a DataArray's coordinates and attributes."""

import warnings
from typing import Any

import numpy

# The keys of a description that are attributes.
CARRIED = ["convention", "composite", "alpha", "not_rgb", "resolution", "resolution_unit", "icc_profile", "orientation"]
CARRIED += ["nodata", "band_notes", "rate", "bits", "speakers", "ambisonic", "display_tables", "left_out"]


def labels_of(about: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The coordinates and the attributes."""
    spacing, units = about.get("spacing", {}), about.get("units", {})
    lengths = dict(zip(about["axes"], about["shape"], strict=True))
    coordinates: dict[str, Any] = {
        name: (name, numpy.arange(lengths[name]) * step, {"units": units[name]} if name in units else {})
        for name, step in spacing.items()
    }
    attributes = {key: about[key] for key in CARRIED if key in about}
    if "channel_names" in about:
        coordinates["c"] = about["channel_names"] if "c" in lengths else about["channel_names"][0]
    if "nodata" in about:
        attributes["nodata"] = float(about["nodata"])
    if "geotiff" in about:
        # These coordinates show later whether the array was cut or turned, so that the tags no longer hold.
        coordinates = {name: numpy.arange(lengths[name]) for name in "yx"} | coordinates
        attributes["geotiff"] = about["geotiff"] | {"extent": [int(lengths[name]) for name in "yx"]}
    return coordinates, attributes


def _spacing(coordinate: Any) -> float | None:
    """None unless the steps are even."""
    if coordinate.dtype.kind not in "iuf":
        return None
    values = coordinate.values.astype(float)
    step = values[1] - values[0] if values[0] == 0 else float(f"{(values[-1] - values[0]) / (values.size - 1):.12g}")
    is_even = step != 0 and numpy.allclose(numpy.diff(values), step, rtol=1e-3, atol=0)
    return abs(step) if is_even else None


def _is_in_place(array: Any, dims: dict[str, Any], extent: list[int]) -> bool:
    return all(
        name in dims and dims[name] in array.coords and numpy.array_equal(array[dims[name]], numpy.arange(length))
        for name, length in zip("yx", extent, strict=True)
    )


def description_of(array: Any, names: str) -> dict[str, Any]:
    dims = dict(zip(names, array.dims, strict=True))
    about = {key: numpy.asarray(array.attrs[key]).tolist() for key in CARRIED if key in array.attrs}
    about |= {"spacing": {}, "units": {}} | ({"name": array.name} if isinstance(array.name, str) else {})
    for name, dim in dims.items():
        if name == "c" or dim not in array.coords or array[dim].size < 2:
            continue
        coordinate, unit = array[dim], str(array[dim].attrs.get("units", ""))
        if coordinate.dtype.kind in "mM":
            coordinate, unit = (coordinate - coordinate.values[0]) / numpy.timedelta64(1, "s"), "s"
        if (step := _spacing(coordinate)) is None:
            warnings.warn(f"the coordinates of {dim} are left out, because they have no even spacing", stacklevel=3)
        elif step != 1 or unit:
            about["spacing"][name], about["units"][name] = step, unit
    channels = array.coords.get(dims.get("c", "c"))
    if channels is not None and all(isinstance(each, str) for each in channels.values.flat):
        about["channel_names"] = list(channels.values.flat)
    if "nodata" in about:
        about["nodata"] = repr(float(about["nodata"]))
    if tags := dict(array.attrs.get("geotiff", {})):
        if _is_in_place(array, dims, tags.pop("extent")):
            about["geotiff"] = tags
        else:
            warnings.warn("the georeferencing is left out, because the array was cut or turned", stacklevel=3)
    return about
