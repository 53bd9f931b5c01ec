"""Between a file's description and a DataArray's coordinates and attributes."""

import re
import warnings
from typing import Any

import numpy

from ._shapes import TYPE_NAMES

# The keys of a description that are attributes, and how they print. Other programs use some of these names otherwise.
CARRIED = dict.fromkeys(["composite", "not_rgb", "ambisonic", "min_is_white", "rate", "bits", "speakers"], r"\d+")
CARRIED |= dict.fromkeys(["icc_profile", "band_notes", "display_tables", "colour_table"], "'([0-9a-f]{2})+'")
CARRIED |= dict.fromkeys(["labels", "interleaved"], "1")
CARRIED |= {"dimensions": r"\{('[a-z]': '[^']*'(, )?)+\}", "unread_coordinates": r"\{('[a-z]': True(, )?)+\}"}
CARRIED |= {"display_ranges": r"\[(\[[\d.e+-]+, [\d.e+-]+\](, )?)+\]"}
CARRIED |= dict.fromkeys(["left_out", "description", "date"], "['\"].*")
CARRIED |= {"convention": "'(ImageJ|OME|MetaMorph|tifffile|slide)'", "alpha": "'(straight|premultiplied)'"}
CARRIED |= {"resolution": r"\[[\d.e+-]+, [\d.e+-]+\]", "resolution_unit": "'(none|inch|cm)'", "orientation": "[0-8]"}
CARRIED |= {"calibration": r"'(cf|c\d|vunit|zeroclip)=.*"}
OF_CHANNELS = {"alpha", "band_notes", "display_tables", "display_ranges"}  # which hold only for the same channels
ENCODINGS = {"chunks": "preferred_chunks", "shards": "preferred_shards"}  # each has a side for each dimension
SPACING = "spacing"  # in a coordinate's encoding, with its unit, for when only one value is left
VALUE_KEYS = ("scale_factor", "add_offset", "units")
LAYOUT = ("levels", "tiled")  # these are in the encoding too


def attributes_of(about: dict[str, Any], channels: list[Any]) -> dict[str, Any]:
    """`channels` are the labels of the array's."""
    attributes = {key: about[key] for key in CARRIED if key in about}
    if "labels" in about:  # xarray's arithmetic keeps attributes, so the mark holds only while the type does
        attributes["labels"] = about["type"]
    if "nodata" in about:
        attributes["nodata"] = float(about["nodata"])
    if channels and about.keys() & OF_CHANNELS:
        attributes["channels"] = channels
    if "geotiff" in about:
        place = {key: about[key] for key in ("geotransform", "coordinate_system") if key in about}
        extent = [len(values) for values in geotiff_coordinates(about).values()]
        attributes["geotiff"] = about["geotiff"] | place | {"extent": extent}
    return attributes


def geotiff_coordinates(about: dict[str, Any]) -> dict[str, Any]:
    """The pixels' numbers, which show later how the array was cut."""
    return {name: numpy.arange(about["shape"][about["axes"].index(name)]) for name in "yx" if "geotiff" in about}


def labels_of(about: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The coordinates and the attributes."""
    spacing, units, positions = (about.get(key, {}) for key in ("spacing", "units", "positions"))
    lengths = dict(zip(about["axes"], about["shape"], strict=True))
    coordinates = geotiff_coordinates(about) | {
        name: (
            name,
            numpy.arange(lengths[name]) * (-step if name in about.get("descending", ()) else step)
            + positions.get(name, 0),
            unit,
            {SPACING: (step, units.get(name))},
        )
        for name, step in spacing.items()
        for unit in [{"units": units[name]} if name in units else {}]
    }
    channels = about.get("channel_names") or list(range(lengths.get("c", 0) if about.keys() & OF_CHANNELS else 0))
    if channels:
        coordinates["c"] = channels if "c" in lengths else channels[0]
    return coordinates, attributes_of(about, channels if "c" in lengths else [])


def step_of(coordinate: Any) -> float | None:
    """None unless the steps are even."""
    if coordinate.size < 2:
        spacing, unit = coordinate.encoding.get(SPACING, (None, None))
        return spacing if unit == coordinate.attrs.get("units") else None
    if coordinate.dtype.kind not in "iuf":
        return None
    values = coordinate.values.astype(float)
    step = values[1] - values[0] if values[0] == 0 else float(f"{(values[-1] - values[0]) / (values.size - 1):.12g}")
    is_even = step != 0 and numpy.allclose(numpy.diff(values), step, rtol=1e-3, atol=0)
    return abs(step) if is_even else None


def _pixel_numbers(array: Any, name: str, dim: Any) -> Any:
    """The coordinate's values if they are those of geotiff_coordinates, or some of them; else None."""
    if name not in "xy" or "geotiff" not in array.attrs or dim not in array.coords or array[dim].dtype.kind != "i":
        return None
    values, length = array[dim].values, array.attrs["geotiff"]["extent"]["yx".index(name)]
    return values if values.size and values.min() >= 0 and values.max() < length else None


def place_of(array: Any, names: str) -> dict[str, Any] | None:
    """A description's `geotiff`. None if the array has no tags, or its pixels are no longer a grid of theirs."""
    dims, cut = dict(zip(names, array.dims, strict=True)), []
    for name in "xy":
        if name not in dims or (numbers := _pixel_numbers(array, name, dims[name])) is None:
            return None
        step = int(numbers[1] - numbers[0]) if numbers.size > 1 else 1
        if not step or (numpy.diff(numbers) != step).any():
            return None
        cut.append([int(numbers[0]) + (1 - step) / 2, step])
    return dict(array.attrs["geotiff"]) | ({} if cut == [[0, 1], [0, 1]] else {"cut": cut})


def _measuring_coordinates(array: Any, names: str) -> list[tuple[str, Any]]:
    """Each axis whose coordinate may give a spacing, with its dimension."""
    return [
        (name, dim)
        for name, dim in zip(names, array.dims, strict=True)
        if name != "c"
        and dim in array.coords
        and (array.sizes[dim] > 1 or (array.sizes[dim] and step_of(array[dim])))
        and _pixel_numbers(array, name, dim) is None
    ]


def carried_by(array: Any) -> dict[str, Any]:
    """Those of its attributes that a description has."""
    values = {key: numpy.asarray(array.attrs[key], object).tolist() for key in CARRIED if key in array.attrs}
    values = {key: value.item() if isinstance(value, numpy.generic) else value for key, value in values.items()}
    if "labels" in values and values["labels"] == TYPE_NAMES.get(array.dtype.name, ""):
        values["labels"] = 1
    return {key: value for key, value in values.items() if re.fullmatch(CARRIED[key], repr(value))}


def meaning_of(array: Any, names: str) -> tuple[dict[str, Any], list[str]]:
    """A description without spacing and no-data, and a warning for each attribute that no longer holds."""
    dims = dict(zip(names, array.dims, strict=True))
    about = carried_by(array)
    channels, stale = array.coords.get(dims.get("c", "c")), []
    labels = [] if channels is None else channels.values.ravel().tolist()
    if labels and all(isinstance(each, str) for each in labels):
        about["channel_names"] = labels
    if "channels" in array.attrs and not numpy.array_equal(array.attrs["channels"], labels):
        about = {key: value for key, value in about.items() if key not in OF_CHANNELS}
        stale.append("what the file said of its channels is left out, because others were chosen")
    if place := place_of(array, names):
        about["geotiff"] = place
    elif "geotiff" in array.attrs:
        stale.append("the georeferencing is left out, because the pixels are no longer a grid of the raster's")
    return about, stale


def spacing_of(array: Any, names: str) -> dict[str, Any]:
    """The part of a description that steps measure by. Longitudes and latitudes are no lengths."""
    about: dict[str, Any] = {"spacing": {}, "units": {}}
    for name, dim in _measuring_coordinates(array, names):
        if name in "xyz" and not str(dim).lower().startswith(("lon", "lat")):
            about["spacing"][name], about["units"][name] = step_of(array[dim]), str(array[dim].attrs.get("units", ""))
    steps = about["spacing"].values()
    return {} if None in steps or not (any(about["units"].values()) or set(steps) - {1}) else about


def description_of(array: Any, names: str) -> dict[str, Any]:
    """The description that goes into a file. It warns of what cannot go there."""
    about, stale = meaning_of(array, names)
    about |= {"spacing": {}, "units": {}, "positions": {}, "descending": {}} | (
        {"name": array.name} if isinstance(array.name, str) else {}
    )
    about |= {key: int(array.encoding[key]) for key in LAYOUT if key in array.encoding}
    for key, name in ENCODINGS.items():
        about[key] = [int(array.encoding.get(name, {}).get(dim, 0)) for dim in array.dims]
    values = {key: numpy.asarray(array.attrs[key]).tolist() for key in VALUE_KEYS if key in array.attrs}
    if values.keys() - {"units"}:  # steps leave a unit alone, so by itself it may be stale
        about["values"] = {key: value for key, value in values.items() if isinstance(value, int | float | str)}
    for name, dim in _measuring_coordinates(array, names):
        coordinate, unit = array[dim], str(array[dim].attrs.get("units", ""))
        if coordinate.dtype.kind in "mM":
            coordinate, unit = (coordinate - coordinate.values[0]) / numpy.timedelta64(1, "s"), "s"
        if (step := step_of(coordinate)) is None:
            stale.append(f"the coordinates of {dim} are left out, because they have no even spacing")
        elif step != 1 or unit or coordinate[0] > coordinate[-1]:
            about["spacing"][name], about["units"][name] = step, unit
            about["positions"][name] = float(coordinate[0])
            about["descending"][name] = bool(coordinate[0] > coordinate[-1])
    for text in stale:
        warnings.warn(text, stacklevel=3)
    return about
