"""Tables whose rows depend on the samples."""

from typing import Any

from ._libraries import NumPy
from ._shapes import TYPES


class Rows:
    """Gives the library room for each run of rows, where `like` is. A column lies in one piece."""

    def __init__(self, library: NumPy, like: Any) -> None:
        self.library, self.like = library, like
        self.runs: list[Any] = []
        self.lent: list[object] = []

    def __call__(self, shape: tuple[int, int]) -> object:
        library = self.library
        run = library.empty(self.like, shape[::-1] if library.has_views else shape, "float64")
        self.runs.append(run)
        self.lent.append(library.share(run.T if library.has_views else run))
        return self.lent[-1]

    def as_table(self, columns: list[tuple[str, int]]) -> dict[str, Any]:
        library = self.library
        runs = self.runs if library.has_views else [run.T for run in self.runs]
        reals = runs[0] if len(runs) == 1 else library.module.concatenate(runs, 1)
        is_whole = [TYPES[kind] == "int64" for _, kind in columns]
        wholes = library.whole_numbers(reals[: len(columns) - is_whole[::-1].index(True)])
        return {name: (wholes if is_whole[i] else reals)[i] for i, (name, _) in enumerate(columns)}
