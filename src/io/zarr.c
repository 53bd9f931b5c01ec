/* Zarr and OME-Zarr. The work is in the folder zarr/, most of which is built only if its codecs are there. */
#include "io/format.h"

#ifdef VP_HAVE_Zarr
#include "io/zarr/zarr.h"
#else
#define vp_open_zarr_source NULL
#define vp_create_zarr NULL
#endif

const vp_format vp_format_zarr = {
    .name = "Zarr",
    .extensions = ".zarr ",
    .open = vp_open_zarr_source,
    .create = vp_create_zarr,
    .packages = "libblosc-dev, libzstd-dev and libdeflate-dev",
    .holds = VP_HOLDS_RESOLUTION | VP_HOLDS_ICC | VP_HOLDS_MEANING | VP_HOLDS_ANY_RANK | VP_HOLDS_LEVELS,
    .compressions = 1 << VP_UNCOMPRESSED | 1 << VP_DEFLATE | 1 << VP_ZSTD | 1 << VP_BLOSC};
