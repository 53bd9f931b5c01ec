"""A result as xarray's or pandas' kind, with the labels of its input as far as they still hold."""

import sys
import warnings
from typing import Any

import numpy

from ._coordinates import OF_CHANNELS, SPACING, VALUE_KEYS, attributes_of, carried_by, geotiff_coordinates, step_of
from ._labelled import MASK, NODATA_KEYS, SCALE_KEYS, kind_of, names_channels
from ._results import Form
from ._shapes import TYPE_NAMES


def counts_like(array: Any, names: str, form: Form, counts: Any) -> Any:
    """A histogram has its input's batch axes, a row for each channel and cell, and the bins."""
    if kind_of(array) != "DataArray":
        rows = array.columns if array.ndim == 2 and len(counts) == array.shape[1] else None
        return sys.modules["pandas"].DataFrame(counts, rows, copy=False)
    dims = {name: array.dims[names.index(name)] for name in form.axes.batch if counts.ndim > 2}
    coordinates = _coordinates_after(array, dims, counts.shape[: len(dims)], form.about)
    return sys.modules["xarray"].DataArray(counts, coordinates, [*dims.values(), "histogram", "bin"]).rename(array.name)


def _channel_labels(operands: list[Any], about: dict[str, Any]) -> list[Any] | None:
    """None unless each channel of the result has one, from whichever operand it comes."""
    labels = []
    for origin in about["channel_origins"]:
        operand: Any = None if origin is None else operands[origin[0]]
        if kind_of(operand) == "DataArray":
            found = [each for name, each in operand.coords.items() if names_channels(name)]
            own = found[0].values.ravel().tolist() if found else []
        else:
            own = [] if not kind_of(operand) else list(operand.columns) if operand.ndim == 2 else [operand.name]
        labels.append(own[origin[1]] if own and origin[1] < len(own) else None)
    return None if None in labels else labels


def _like_pandas(operands: list[Any], samples: Any, about: dict[str, Any]) -> Any:
    pandas, array = sys.modules["pandas"], operands[0]
    _, start, step = about["origins"].get("x", ("x", 0, 0))
    samples = samples.T if about["axes"] == "cx" and "x" not in about["origins"] else samples
    index = array.index[int(start) : int(start) + len(samples)] if step == 1 and len(samples) <= len(array) else None
    if step not in (0, 1) and array.index.dtype.kind in "iufmM" and len(array) > 1:
        index = _resampled(array.index, start, step, len(samples))
    labels = _channel_labels(operands, about)
    if samples.ndim == 2:
        has_columns = array.ndim == 2 and labels == list(array.columns)
        made = pandas.DataFrame(samples, index, array.columns if has_columns else labels, copy=False)
    else:
        made = pandas.Series(samples, index, name=labels[0] if labels else None, copy=False)
    made.attrs = array.attrs
    return made


def _resampled(values: Any, start: float, step: float, length: int) -> Any:
    """The values at the centres of the new samples, on straight lines through the old ones."""
    values = values if values.dtype.kind in "mM" else values.astype(float)
    places = start + (numpy.arange(length) + 0.5) * step - 0.5
    left = numpy.clip(numpy.floor(places), 0, len(values) - 2).astype(int)
    return values[left] + (places - left) * (values[left + 1] - values[left])


def _coordinates_after(
    array: Any, dims: dict[str, Any], shape: tuple[int, ...], about: dict[str, Any]
) -> dict[Any, Any]:
    """`dims` has the input's dimension for each of the result's axes. A dimension's own coordinate is resampled."""
    windows, resampled = {}, {}
    for (name, dim), length in zip(dims.items(), shape, strict=True):
        if name != "c" and name not in about["origins"]:
            continue
        _, start, step = about["origins"].get(name, (name, 0, 1))
        if step == 1 and (length == array.sizes.get(dim) or (name != "c" and start + length <= array.sizes[dim])):
            windows[dim] = slice(int(start), int(start) + length)
        elif step != 1 and dim in array.coords and array[dim].dtype.kind in "iufmM":
            values, attributes, spacing = array[dim].values, array[dim].attrs, step_of(array[dim])
            values = numpy.append(values, values[0] + spacing) if values.size == 1 and spacing else values
            encoding = {SPACING: (spacing * step, attributes.get("units"))} if spacing else {}
            if values.size > 1:
                resampled[dim] = (dim, _resampled(values, start, step, length), attributes, encoding)
    stale = [name for name, each in array.coords.items() if name == MASK or not set(each.dims) <= windows.keys()]
    kept = dict(array.drop_vars(stale).isel(windows).coords)
    for dim in windows.keys() & kept.keys():
        if kept[dim].size == 1 and (spacing := step_of(array[dim])):
            kept[dim] = (dim, kept[dim].values, kept[dim].attrs, {SPACING: (spacing, kept[dim].attrs.get("units"))})
    return kept | resampled


def _move_geotransforms(coordinates: dict[Any, Any], origins: dict[str, Any]) -> None:
    """rioxarray keeps GDAL's six numbers as an attribute of a coordinate."""
    (_, left, across), (_, top, down) = (origins.get(name, (name, 0, 1)) for name in "xy")
    for name, coordinate in coordinates.items():
        if "GeoTransform" in getattr(coordinate, "attrs", ()) and (left, across, top, down) != (0, 1, 0, 1):
            old = numpy.array(coordinate.attrs["GeoTransform"].split(), float).reshape(2, 3)
            new = old @ [[1, 0, 0], [left, across, 0], [top, 0, down]]
            coordinates[name] = coordinate.assign_attrs(GeoTransform=" ".join(map(repr, new.ravel().tolist())))


def _keeps_pixels(old: dict[str, Any], coordinates: dict[Any, Any], origins: dict[str, Any]) -> bool:
    """True if x and y are at most cut, so that their numbers hold. `old` has the input's dimension for each axis."""
    return all(
        name not in old or (origins.get(name, [0])[::2] == [name, 1] and old[name] in coordinates) for name in "xy"
    )


def _differing_values(operands: list[Any], about: dict[str, Any]) -> list[str]:
    """The attributes for the values' meaning in which the sources of the result's channels differ."""
    sources = [getattr(operands[origin[0]], "attrs", {}) for origin in about["channel_origins"] if origin]
    differing = {key for key in VALUE_KEYS if len({repr(attributes.get(key)) for attributes in sources}) > 1}
    # A scale and an offset hold only together, and the unit is that of what they give.
    return [key for key in VALUE_KEYS if key in differing or differing & SCALE_KEYS]


def _attributes_after(array: Any, form: Form, labels: list[Any]) -> dict[Any, Any]:
    own = {*carried_by(array), *(array.attrs.keys() & {"geotiff"})}
    is_marked = str(array.attrs.get("labels")) in TYPE_NAMES.values()
    stale = {*own, *(["labels"] if is_marked else []), *NODATA_KEYS, *(["channels"] if own & OF_CHANNELS else [])}
    stale |= set() if form.about["keeps_values"] else SCALE_KEYS
    attributes = {key: value for key, value in array.attrs.items() if key not in stale}
    if own or "labels" in form.about:
        attributes |= {key: value for key, value in attributes_of(form.about, labels).items() if key != "nodata"}
    if form.nodata is None:
        return attributes
    keys = [key for key in NODATA_KEYS if key in array.attrs] or ["nodata"]
    return attributes | dict.fromkeys(keys, numpy.dtype(form.dtype).type(form.nodata).item())


def like(operands: list[Any], names: str, samples: Any, mask: Any, form: Form) -> Any:
    """`names` are those of the first operand's axes."""
    array, about = operands[0], form.about
    if kind_of(array) != "DataArray":
        return _like_pandas(operands, samples, about)
    old = dict(zip(names, array.dims, strict=True))
    channel = old.setdefault("c", next((name for name in array.coords if names_channels(name)), "c"))
    dims = {name: old.get(about["origins"].get(name, name)[0], name) for name in form.names_of(samples)}
    coordinates = _coordinates_after(array, dims, samples.shape, about)
    keeps_channels = about["channel_origins"] == [[0, i] for i in range(array.sizes.get(channel, 1))]
    if not keeps_channels and ("c" in dims or channel in array.coords):
        coordinates = {name: each for name, each in coordinates.items() if channel not in getattr(each, "dims", ())}
        coordinates.pop(channel, None)
        if labels := _channel_labels(operands, about):
            coordinates[channel] = labels if "c" in dims else labels[0]
    _move_geotransforms(coordinates, about["origins"])
    keeps_pixels = _keeps_pixels(old, coordinates, about["origins"])
    if not keeps_pixels:
        coordinates |= {dims[name]: values for name, values in geotiff_coordinates(about).items()}
    if mask is not None:
        coordinates[MASK] = (list(dims.values()), mask)
    made = sys.modules["xarray"].DataArray(samples, coordinates, list(dims.values()))
    made.name = array.name  # without one, xarray would take Dask's
    made.attrs = _attributes_after(array, form, made[channel].values.tolist() if "c" in dims else [])
    if "band_notes" in array.attrs and "band_notes" not in about and about["keeps_values"] and keeps_channels:
        # They were for other channels, which `write` is to say.
        made.attrs |= {key: array.attrs[key] for key in ("band_notes", "channels") if key in array.attrs}
    if keeps_pixels and "geotiff" in array.attrs:
        made.attrs["geotiff"] = array.attrs["geotiff"]
    if differing := [key for key in _differing_values(operands, about) if made.attrs.pop(key, None) is not None]:
        warnings.warn(f"the result has no {' or '.join(differing)}, because its channels differ in that", stacklevel=4)
    shows_nan = "_FillValue" in array.encoding and not array.attrs.keys() & set(NODATA_KEYS)
    if shows_nan and form.nodata is not None and made.dtype.kind == "f":
        del made.attrs["nodata"]
        made = made if numpy.isnan(form.nodata) else made.where(made != form.nodata)
        made.encoding["_FillValue"] = form.nodata
    return made
