/* Formats that other libraries read. Those are loaded when a file first needs them. */
#ifndef VP_FOREIGN_H
#define VP_FOREIGN_H

#include "base/library.h"
#include "io/format.h"

extern const vp_format vp_format_openslide, vp_format_gdal;

/* The one that a file is left to; NULL if that is one of our own formats. */
const vp_format *vp_foreign_format(const vp_source *source, const uint8_t *head, int64_t length);
/* Fails for a file that GDAL would open, but that is not read here. */
vastpix_status vp_refuse_left_out(const uint8_t *head, vastpix_error *error);

typedef struct {
    const char *name, *variable, *packages;
    const char *in_pip; /* as vp_search_own_packages takes it */
    const char *stem;   /* of its name on the system, which a number follows */
    int oldest, newest; /* of those numbers */
    bool prefers_pip;
    const vp_symbol *symbols;
    size_t symbol_count;
} vp_foreign_library;

/* Sets the symbols, and gives the handle; NULL if no copy has them all. */
void *vp_load_foreign(const vp_foreign_library *library);
/* The error for a file that needs a library which is not there. */
vastpix_status vp_lacks_foreign(const vp_foreign_library *library, vastpix_error *error);
/* `handle` and `version` are NULL if it is not there. */
void vp_describe_foreign(const vp_foreign_library *library, void *handle, const char *version,
                         vastpix_device_info *info);

void vp_describe_openslide(vastpix_device_info *info);
void vp_describe_gdal(vastpix_device_info *info);

/* The source's file as an absolute path, which no library takes for an address or a subdataset. Free it. */
vastpix_status vp_local_path(const vp_source *source, char **path, vastpix_error *error);

#endif
