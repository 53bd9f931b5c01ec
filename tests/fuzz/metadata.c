/* The bytes are a store, a TIFF's description, or a TIFF's .aux.xml, as KIND says. What opens is described,
 * and if it is small, converted to a store and to a TIFF. */
#include "base/system.h"
#include "base/view.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>

enum { ZARR, DESCRIPTION, SIDE_FILE };
enum { SIDE = 4, PAGES = 6, MOST_SAMPLES = 4096 };

/* A bar that stands alone on its line ends one of these and starts the next. */
static const char *const store_files[] = {"in.zarr/zarr.json", "in.zarr/0/zarr.json", "in.zarr/.zarray",
                                          "in.zarr/.zattrs",   "in.zarr/0/0",         "in.zarr/c/0/0"};

static void put_file(const char *path, const uint8_t *bytes, size_t count) {
    unlink(path);
    const int file = count ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (count && (!vp_write_at(file, bytes, (int64_t)count, 0) || close(file)))
        abort();
}

static void put_store(const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < VP_COUNT(store_files); i++) {
        const uint8_t *bar = memmem(bytes, count, "\n|\n", 3);
        const size_t length = bar ? (size_t)(bar - bytes) : count, used = bar ? length + 3 : count;
        put_file(store_files[i], bytes, length);
        bytes += used;
        count -= used;
    }
}

static void put_tiff(const char *description, int pages) {
    TIFF *tiff = TIFFOpen("in.tif", "w");
    for (int page = 0; page < pages; page++) {
        uint8_t samples[SIDE * SIDE] = {0};
        TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, SIDE);
        TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, SIDE);
        TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
        if (!page)
            TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description);
        if (TIFFWriteEncodedStrip(tiff, 0, samples, sizeof samples) < 0 || !TIFFWriteDirectory(tiff))
            abort();
    }
    TIFFClose(tiff);
}

static void enter_own_folder(void) {
    static char folder[] = "files-XXXXXX";
    static int own = -1;
    if (own < 0 && mkdtemp(folder) && (own = open(folder, O_RDONLY | O_CLOEXEC)) >= 0)
        for (const char *const *name =
                 (const char *[]){"in.zarr", "in.zarr/0", "in.zarr/c", "in.zarr/c/0", NULL};
             *name; name++)
            mkdirat(own, *name, 0700);
    if (fchdir(own))
        abort();
}

static bool opens_and_is_small(const char *path, const vastpix_options *options) {
    vastpix_reader *reader;
    const char *description;
    if (vastpix_reader_open(path, options, &reader, NULL))
        return false;
    const vastpix_shape shape = vastpix_reader_shape(reader);
    const bool is_small = !vastpix_reader_describe(reader, options, &description, NULL) &&
                          vp_mul(vp_shape_bytes(&shape), vastpix_reader_pages(reader)) <= MOST_SAMPLES;
    vastpix_reader_close(reader);
    return is_small;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    const int home = open(".", O_RDONLY | O_CLOEXEC);
    enter_own_folder();
    char *text = strndup((const char *)bytes, count);
    if (KIND == ZARR)
        put_store(bytes, count);
    else
        put_tiff(KIND == DESCRIPTION ? text : "", KIND == DESCRIPTION ? PAGES : 1);
    put_file("in.tif.aux.xml", bytes, KIND == SIDE_FILE ? count : 0);
    free(text);

    const char *input = KIND == ZARR ? "in.zarr" : "in.tif";
    const vastpix_options options = {
        .size = sizeof options, .device = "cpu", .threads = 1, .memory = 8 << 20};
    vastpix_pipeline *copy;
    if (opens_and_is_small(input, &options) && !vastpix_pipeline_parse("", &copy, NULL)) {
        vastpix_run_file(copy, input, count % 2 ? "out.zarr" : "out.tif", &options, NULL);
        vastpix_pipeline_free(copy);
    }
    if (fchdir(home) || close(home))
        abort();
    return 0;
}
