"""Zarr to Zarr on a Dask cluster: python zarr_cluster.py in.zarr out.zarr 'gaussian sigma=2 canny low=20 high=60'

Needs dask[distributed]. Every worker needs vastpix, and must see both stores under these names.
"""

import argparse
from contextlib import ExitStack

import vastpix
from distributed import Client, LocalCluster


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("target")
    parser.add_argument("pipeline", type=vastpix.Pipeline)
    parser.add_argument("--scheduler", help="its address; without one, two workers are started on this machine")
    arguments = parser.parse_args()

    with ExitStack() as running:
        cluster = arguments.scheduler or running.enter_context(
            LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
        )
        arguments.pipeline.run_file(arguments.source, arguments.target, client=running.enter_context(Client(cluster)))


if __name__ == "__main__":
    main()
