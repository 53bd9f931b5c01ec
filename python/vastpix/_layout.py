"""The options that say how an output is cut into tiles, chunks and levels."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Chunks: TypeAlias = int | str | Sequence[int] | Mapping[str, int] | None
Tile: TypeAlias = int | str | None


def _chunks_text(chunks: Chunks, names: str) -> str | None:
    if isinstance(chunks, Sequence) and not isinstance(chunks, str):
        letters = names if len(chunks) == len(names) else "zyx"[-len(chunks) :]
        if len(letters) != len(chunks):
            raise ValueError(f"chunks={chunks!r} does not say which axes it means; give a dict by letter")
        chunks = dict(zip(letters, chunks, strict=True))
    if isinstance(chunks, Mapping):
        return ",".join(f"{name}={side}" for name, side in chunks.items())
    return None if chunks is None else str(chunks)


def layout_options(pyramid: bool | None, tile: Tile, chunks: Chunks, zarr: int | None, names: str) -> dict[str, Any]:
    """A tuple of chunks has a side for each of the axes that `names` gives, or else for the last of z, y and x."""
    return {
        "pyramid": bool(pyramid),
        "no_pyramid": pyramid is not None and not pyramid,
        "tile": None if tile is None else str(tile),
        "chunks": _chunks_text(chunks, names),
        "zarr": zarr,
    }
