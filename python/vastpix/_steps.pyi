# Written by scripts/generate.py from the descriptors in src/steps.
from collections.abc import Sequence
from typing import Any, Literal, SupportsFloat, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

def fill(
    array: Any,
    /,
    value: SupportsFloat = 0,
    *,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Set every sample to one value."""

def cast(
    array: Any,
    /,
    type: DTypeLike | None = None,
    *,
    scale: SupportsFloat = 1,
    offset: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Convert to another type, as v * scale + offset."""

def normalize(
    array: Any,
    /,
    type: DTypeLike = "u8",
    *,
    low: SupportsFloat = 0,
    high: SupportsFloat = 100,
    over: Literal["each", "all"] = "each",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Stretch the finite range of all channels to a type's range; for floats, 0 to 1."""

def gray(
    array: Any,
    /,
    *,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Turn RGB into one grey channel; alpha is dropped."""

def pick(
    array: Any,
    /,
    channels: int | str | Sequence[int | str],
    *,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Some of the channels, in any order."""

def merge(
    array: Any,
    /,
    other: Any,
    *,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The channels of two arrays, in the type that holds both."""

def crop(
    array: Any,
    /,
    x: slice | tuple[int | None, int | None] | str | None = None,
    *,
    y: slice | tuple[int | None, int | None] | str | None = None,
    z: slice | tuple[int | None, int | None] | str | None = None,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
    **further: Any,
) -> Any:
    """A part of the array. Only what that needs is read."""

def resize(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str | None = None,
    *,
    scale: SupportsFloat | Sequence[float] | str | None = None,
    method: Literal["area", "linear", "cubic", "nearest"] | None = None,
    nan: Literal["keep", "omit", "propagate"] | None = None,
    type: DTypeLike | None = None,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Shrink or enlarge, with pixel centres as in OpenCV."""

def project(
    array: Any,
    /,
    along: str | None = None,
    *,
    method: Literal["max", "min", "mean", "sum", "std", "median"] = "max",
    nan: Literal["keep", "omit", "propagate"] | None = None,
    type: DTypeLike | None = None,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """One value for all samples along an axis, which is then gone."""

def subtract(
    array: Any,
    /,
    other: Any,
    *,
    mode: Literal["signed", "abs", "saturate"] = "signed",
    type: DTypeLike | None = None,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Subtract another array or a number."""

def threshold(
    array: Any,
    /,
    level: Literal["otsu", "li", "triangle", "yen", "mean", "pN", "NUMBER"] = "otsu",
    *,
    invert: bool = False,
    type: DTypeLike = "u8",
    over: Literal["each", "all"] = "each",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A u8 mask: 255 above the level, else 0."""

def local_threshold(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 51,
    *,
    method: Literal["mean", "gaussian", "median", "sauvola"] = "mean",
    offset: SupportsFloat = 0,
    k: SupportsFloat = 0.2,
    r: SupportsFloat | None = None,
    invert: bool = False,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A u8 mask: 255 above a level that each sample's window decides, else 0."""

def median(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 3,
    *,
    even: Literal["mean", "upper"] = "mean",
    nan: Literal["keep", "omit", "propagate"] | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank", "shrink"] = "nearest",
    value: SupportsFloat = 0,
    shape: Literal["rect", "disk"] = "rect",
    align: Literal["centre", "trailing"] = "centre",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The middle value of each window."""

def percentile(
    array: Any,
    /,
    q: SupportsFloat,
    size: SupportsIndex | Sequence[int] | str = 3,
    *,
    nan: Literal["keep", "omit", "propagate"] | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank", "shrink"] = "nearest",
    value: SupportsFloat = 0,
    shape: Literal["rect", "disk"] = "rect",
    align: Literal["centre", "trailing"] = "centre",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The value that a given share of each window lies below."""

def hampel(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 7,
    *,
    k: SupportsFloat = 3,
    nan: Literal["keep", "omit", "propagate"] | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank", "shrink"] = "shrink",
    value: SupportsFloat = 0,
    align: Literal["centre", "trailing"] = "centre",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Replaces each outlier by the median of its window, and leaves the other samples alone."""

def gaussian(
    array: Any,
    /,
    sigma: SupportsFloat | Sequence[float] | str,
    size: SupportsIndex | Sequence[int] | str | None = None,
    *,
    nan: Literal["keep", "omit", "propagate"] | None = None,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Gaussian blur."""

def box(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 3,
    *,
    nan: Literal["keep", "omit", "propagate"] | None = None,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank", "shrink"] = "nearest",
    value: SupportsFloat = 0,
    align: Literal["centre", "trailing"] = "centre",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The mean of each window."""

def bilateral(
    array: Any,
    /,
    sigma: SupportsFloat,
    range: SupportsFloat,
    size: SupportsIndex | None = None,
    *,
    nan: Literal["keep", "omit", "propagate"] | None = None,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A blur that keeps edges: neighbours count less the more they differ."""

def convolve(
    array: Any,
    /,
    kernel: ArrayLike,
    *,
    scale: SupportsFloat = 1,
    offset: SupportsFloat = 0,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """True convolution with your own kernel."""

def roberts(
    array: Any,
    /,
    norm: Literal["l2", "l1", "sum"] = "l2",
    *,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Edge strength from the two diagonal differences of a 2x2 block."""

def sobel(
    array: Any,
    /,
    norm: Literal["l2", "l1", "x", "y", "z"] = "l2",
    *,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The gradient, from central differences weighed by 1 2 1."""

def scharr(
    array: Any,
    /,
    norm: Literal["l2", "l1", "x", "y", "z"] = "l2",
    *,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The gradient, from central differences weighed by 3 10 3."""

def prewitt(
    array: Any,
    /,
    norm: Literal["l2", "l1", "x", "y", "z"] = "l2",
    *,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The gradient, from central differences weighed by 1 1 1."""

def laplacian(
    array: Any,
    /,
    type: DTypeLike | None = None,
    *,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The four neighbours minus four times the centre, or six in a volume, in a signed type."""

def canny(
    array: Any,
    /,
    low: SupportsFloat,
    high: SupportsFloat,
    *,
    norm: Literal["l2", "l1"] = "l1",
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A u8 mask of thin, connected edges. It does not blur: put gaussian before it."""

def fsdwt(
    array: Any,
    /,
    levels: SupportsIndex = 2,
    *,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Faber-Schauder wavelet transform; each coefficient takes its pixel's place."""

def ifsdwt(
    array: Any,
    /,
    levels: SupportsIndex = 2,
    *,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The inverse of fsdwt with the same levels; exact for integers."""

def wavelet_edges(
    array: Any,
    /,
    levels: SupportsIndex = 2,
    *,
    level: Literal["otsu"] | SupportsFloat = "otsu",
    over: Literal["each", "all"] = "each",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A u8 mask: 255 where a detail coefficient of fsdwt is larger than the level."""

def erode(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 3,
    *,
    shape: Literal["rect", "disk", "cross"] = "rect",
    nan: Literal["keep", "omit", "propagate"] | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank", "shrink"] = "nearest",
    value: SupportsFloat = 0,
    align: Literal["centre", "trailing"] = "centre",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The least sample of each window."""

def dilate(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 3,
    *,
    shape: Literal["rect", "disk", "cross"] = "rect",
    nan: Literal["keep", "omit", "propagate"] | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank", "shrink"] = "nearest",
    value: SupportsFloat = 0,
    align: Literal["centre", "trailing"] = "centre",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The greatest sample of each window."""

def open(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 3,
    *,
    shape: Literal["rect", "disk", "cross"] = "rect",
    nan: Literal["keep", "omit", "propagate"] | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """erode, then dilate: removes bright things that the window does not fit into."""

def close(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 3,
    *,
    shape: Literal["rect", "disk", "cross"] = "rect",
    nan: Literal["keep", "omit", "propagate"] | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """dilate, then erode: fills dark gaps that the window does not fit into."""

def tophat(
    array: Any,
    /,
    size: SupportsIndex | Sequence[int] | str = 3,
    *,
    shape: Literal["rect", "disk", "cross"] = "rect",
    nan: Literal["keep", "omit", "propagate"] | None = None,
    invert: bool = False,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The input minus its opening: bright things that the window does not fit into, without their background."""

def despeckle(
    array: Any,
    /,
    min: SupportsIndex | None = None,
    *,
    max: SupportsIndex | None = None,
    connectivity: Literal["full", "faces"] = "full",
    by: Literal["mask", "value"] = "mask",
    edge: Literal["keep", "drop"] = "keep",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Set regions of non-zero samples to 0 if they are too small or too large, or touch the edge."""

def fill_holes(
    array: Any,
    /,
    max: SupportsIndex | None = None,
    *,
    connectivity: Literal["full", "faces"] = "faces",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A u8 mask: 255 in the non-zero samples, and in the regions of zeros that they enclose."""

def label(
    array: Any,
    /,
    connectivity: Literal["full", "faces"] = "full",
    *,
    by: Literal["mask", "value"] = "mask",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Number the regions of non-zero samples from 1, in the order of their first samples."""

def distance(
    array: Any,
    /,
    spacing: SupportsFloat | Sequence[float] | str | None = None,
    *,
    max: SupportsFloat | None = None,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The exact Euclidean distance from each non-zero sample to the nearest zero, in f32."""

def reconstruct(
    array: Any,
    /,
    other: Any,
    *,
    connectivity: Literal["full", "faces"] = "full",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Grey reconstruction: dilate the input again and again, but never above a ceiling."""

def maxima(
    array: Any,
    /,
    h: SupportsFloat = 0,
    *,
    connectivity: Literal["full", "faces"] = "full",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A u8 mask of the peaks: 255 in the plateaus that have only lower neighbours."""

def watershed(
    array: Any,
    /,
    other: Any,
    *,
    mask: Literal["NAME", "FILE"] | None = None,
    connectivity: Literal["full", "faces"] = "faces",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Flood the input from labelled seeds, lowest samples first, and give each sample the label that reaches it."""

def separate(
    array: Any,
    /,
    h: SupportsFloat = 0.5,
    *,
    spacing: SupportsFloat | Sequence[float] | str | None = None,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Label the regions of non-zero samples, and part those that are several objects at their necks."""

def measure(
    array: Any,
    /,
    other: Any | None = None,
    *,
    properties: SupportsIndex | None = None,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A table with a row for each label: its size, place, shape and intensities. It must come last."""

def lbp(
    array: Any,
    /,
    compare: Literal["gt", "ge"] = "gt",
    *,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "blank",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Local binary pattern: a bit for each of 8 neighbours, clockwise from top-left (bit 7)."""

def lbp_circle(
    array: Any,
    /,
    points: SupportsIndex = 8,
    *,
    radius: SupportsFloat = 1,
    method: Literal["default", "ror", "uniform", "nri_uniform", "var"] = "default",
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "constant",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Local binary pattern on a circle, with scikit-image's positions and codes."""

def histogram(
    array: Any,
    /,
    *,
    cell: SupportsIndex | Sequence[int] | str | None = None,
    bins: SupportsIndex | None = None,
    range: tuple[float, float] | str | None = None,
    over: Literal["each", "all"] = "each",
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """Counts: a row for each cell and channel, a column for each bin. It must come last."""

def stats(
    array: Any,
    /,
    over: Literal["each", "all"] = "each",
    *,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """A table with a row for each channel: count, missing, min, max, mean, std and sum. It must come last."""

def expr(
    array: Any,
    /,
    code: str,
    *,
    other: Any | None = None,
    type: DTypeLike | None = None,
    border: Literal["nearest", "reflect", "mirror", "constant", "blank"] = "nearest",
    value: SupportsFloat = 0,
    axes: str | None = None,
    planes: bool = False,
    nodata: float | str | None = None,
    out: Any = None,
    device: str | None = None,
    **further: Any,
) -> Any:
    """Your own formula of the samples around each position."""
