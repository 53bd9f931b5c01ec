#include "io/tiff/handle.h"

#include "base/sizes.h"
#include "base/system.h"
#include "io/failure.h"

#include <errno.h>
#include <string.h>

static tmsize_t account(vp_tiff *handle, bool moved, tmsize_t bytes) {
    if (!moved && !handle->failure)
        handle->failure = errno ? errno : EIO;
    handle->position += moved ? bytes : 0;
    return moved ? bytes : -1;
}

static tmsize_t read_bytes(thandle_t state, void *data, tmsize_t bytes) {
    vp_tiff *handle = state;
    handle->cut_short |= bytes > handle->length - handle->position;
    bytes = handle->memory ? 0 : vp_clamp(handle->length - handle->position, 0, bytes);
    handle->furthest_read = vp_max(handle->furthest_read, handle->position + bytes);
    return account(
        handle,
        vp_read_at(handle->descriptor, data, bytes, handle->position) &&
            (!handle->mirror || vp_write_at(handle->mirror->descriptor, data, bytes, handle->position)),
        bytes);
}

void vp_flush_tiff(vp_tiff *handle) {
    account(
        handle,
        vp_write_at(handle->descriptor, handle->waiting.data, handle->waiting.bytes, handle->waiting_offset),
        0);
    handle->waiting.bytes = 0;
}

static tmsize_t put_off(vp_tiff *handle, uint8_t *data, tmsize_t bytes) {
    vp_blob *waiting = &handle->waiting;
    if (!waiting->bytes || data - waiting->bytes != waiting->data ||
        handle->position != handle->waiting_offset + waiting->bytes) {
        vp_flush_tiff(handle);
        waiting->data = data;
        handle->waiting_offset = handle->position;
    }
    waiting->bytes += bytes;
    return account(handle, true, bytes);
}

static tmsize_t write_bytes(thandle_t state, void *data, tmsize_t bytes) {
    vp_tiff *handle = state;
    handle->length = vp_max(handle->length, handle->position + bytes);
    if ((uintptr_t)data - (uintptr_t)handle->lasting.data < (uintptr_t)handle->lasting.bytes)
        return put_off(handle, data, bytes);
    if (handle->discards || !handle->memory)
        return account(handle,
                       handle->discards || vp_write_at(handle->descriptor, data, bytes, handle->position),
                       bytes);
    bool fits = vp_grow_blob(handle->memory, handle->length);
    if (fits)
        memcpy((uint8_t *)handle->memory->data + handle->position, data, bytes);
    return account(handle, fits, bytes);
}

static toff_t seek(thandle_t state, toff_t offset, int whence) {
    vp_tiff *handle = state;
    offset += whence == SEEK_SET ? 0 : whence == SEEK_CUR ? handle->position : handle->length;
    return offset > VP_HUGE ? (toff_t)-1 : (toff_t)(handle->position = (int64_t)offset);
}

static int leave_open(thandle_t state) {
    (void)state;
    return 0;
}

static toff_t file_length(thandle_t state) {
    return ((vp_tiff *)state)->length;
}

static int lend_mapping(thandle_t state, void **start, toff_t *length) {
    *start = ((vp_tiff *)state)->mapping;
    *length = file_length(state);
    return *start != NULL;
}

static void leave_mapped(thandle_t state, void *start, toff_t length) {
    (void)state, (void)start, (void)length;
}

static int on_error(TIFF *tiff, void *state, const char *module, const char *format, va_list arguments) {
    (void)tiff, (void)module;
    vp_tiff *handle = state;
    if (!*handle->complaint)
        vsnprintf(handle->complaint, sizeof handle->complaint, format, arguments);
    return 1;
}

static const char *find_any(const char *text, const char *const *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return parts[i];
    return NULL;
}

static void note_tags(vp_tiff *handle, const char *warning) {
    static const char *const vital[] = {"\"Predictor\"", "\"PhotometricInterpretation\"", "\"FillOrder\""};
    static const char *const guessed[] = {"\"StripByteCounts\"", "\"ColorMap\""};
    if (!handle->ignored_tag && strstr(warning, "tag ignored"))
        handle->ignored_tag = find_any(warning, vital, VP_COUNT(vital));
    if (!handle->guessed_tag && strstr(warning, "ignor"))
        handle->guessed_tag = find_any(warning, guessed, VP_COUNT(guessed));
}

/* Most warnings are about tags that do not matter. These come with samples that libtiff made up. libjpeg
 * gives only its first warning, so after any of its own a loss would go unseen. */
static int on_warning(TIFF *tiff, void *state, const char *module, const char *format, va_list arguments) {
    static const char *const losses[] = {"Corrupt JPEG",
                                         "Premature",
                                         "length mismatch",
                                         "Discarding",
                                         "not terminated",
                                         "Terminating PackBits",
                                         "Improper JPEG strip",
                                         "Incorrect count for \"Strip",
                                         "Incorrect count for \"Tile",
                                         "Only decoded",
                                         "IFD loop"};
    char text[sizeof((vp_tiff *)state)->complaint];
    vsnprintf(text, sizeof text, format, arguments);
    (void)tiff;
    vp_tiff *handle = state;
    note_tags(handle, text);
    bool from_libjpeg = module && (!strcmp(module, "JPEGLib") || !strcmp(module, "LibJpeg"));
    if (!*handle->complaint && (from_libjpeg || find_any(text, losses, VP_COUNT(losses))))
        memcpy(handle->complaint, text, sizeof text);
    return 1;
}

bool vp_open_tiff(vp_tiff *handle, const char *mode) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) {
        handle->failure = ENOMEM;
        return false;
    }
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, handle);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, handle);
    handle->tiff = TIFFClientOpenExt("TIFF", mode, handle, read_bytes, write_bytes, seek, leave_open,
                                     file_length, lend_mapping, leave_mapped, options);
    TIFFOpenOptionsFree(options);
    return handle->tiff;
}

void vp_close_tiff(vp_tiff *handle) {
    handle->discards = true;
    if (handle->tiff)
        TIFFClose(handle->tiff);
    handle->tiff = NULL;
}

vastpix_status vp_tiff_was_read(vp_tiff *handle, bool succeeded, vastpix_error *error) {
    errno = handle->failure;
    if (errno)
        return errno == ENOMEM ? vp_no_memory(error) : vp_read_failed(error);
    if (succeeded && !*handle->complaint)
        return VASTPIX_OK;
    static const char *const refusals[] = {"nsupported",    "not supported", "not implemented",
                                           "annot handle",  "an not handle", "Sorry",
                                           "not configured"};
    if (find_any(handle->complaint, refusals, VP_COUNT(refusals)) &&
        !strstr(handle->complaint, "marker type"))
        return vp_unsupported(error, "%s", handle->complaint);
    return vp_corrupt(error, "%s", *handle->complaint ? handle->complaint : "libtiff cannot decode it");
}

vastpix_status vp_tiff_was_written(vp_tiff *handle, bool succeeded, vastpix_error *error) {
    errno = handle->failure;
    if (errno)
        return errno == ENOMEM ? vp_no_memory(error) : vp_write_failed(error);
    if (succeeded && !*handle->complaint)
        return VASTPIX_OK;
    return vp_fail(error, VASTPIX_ERROR_FILE, "libtiff cannot write it (%s); write to .npy",
                   handle->complaint);
}

vastpix_status vp_tiff_directory_was_read(vp_tiff *handle, bool succeeded, vastpix_error *error) {
    if (handle->cut_short)
        return vp_corrupt(error, "%s", "a directory or tag lies past its end");
    if (succeeded && !strstr(handle->complaint, "Incorrect count for"))
        *handle->complaint = '\0';
    return vp_tiff_was_read(handle, succeeded, error);
}

vastpix_status vp_enter_tiff_directory(vp_tiff *handle, uint64_t offset, vastpix_error *error) {
    handle->ignored_tag = handle->guessed_tag = NULL;
    return vp_tiff_directory_was_read(handle, TIFFSetSubDirectory(handle->tiff, offset), error);
}
