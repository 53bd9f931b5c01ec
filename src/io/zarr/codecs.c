#include "io/zarr/codecs.h"

#include <blosc.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

enum { MOST_WINDOW_BITS = 22 };

void vp_free_zarr_coder(vp_zarr_coder *coder) {
    free(coder->encoded.data);
    free(coder->between.data);
    ZSTD_freeDCtx(coder->from_zstd);
    ZSTD_freeCCtx(coder->to_zstd);
    libdeflate_free_decompressor(coder->inflater);
    libdeflate_free_compressor(coder->deflater);
}

/* These three leave in `to` what they have made. */
static vastpix_status inflate_chunk(vp_zarr_coder *coder, bool is_gzip, vp_blob from, vp_blob *to,
                                    vastpix_error *error) {
    if (!coder->inflater && !(coder->inflater = libdeflate_alloc_decompressor()))
        return vp_no_memory(error);
    size_t used = 0, made = 0;
    for (size_t taken, given; used < (size_t)from.bytes; used += taken, made += given)
        if ((is_gzip ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
                coder->inflater, (uint8_t *)from.data + used, from.bytes - used, (uint8_t *)to->data + made,
                to->bytes - made, &taken, &given))
            return vp_corrupt(error, "%s cannot decode it", is_gzip ? "gzip" : "zlib");
    to->bytes = (int64_t)made;
    return VASTPIX_OK;
}

static vastpix_status undo_zstd(vp_zarr_coder *coder, vp_blob from, vp_blob *to, vastpix_error *error) {
    if (!coder->from_zstd && !(coder->from_zstd = ZSTD_createDCtx()))
        return vp_no_memory(error);
    const size_t made = ZSTD_decompressDCtx(coder->from_zstd, to->data, to->bytes, from.data, from.bytes);
    to->bytes = (int64_t)made;
    return ZSTD_isError(made) ? vp_corrupt(error, "zstd: %s", ZSTD_getErrorName(made)) : VASTPIX_OK;
}

static vastpix_status undo_blosc(vp_blob from, vp_blob *to, vastpix_error *error) {
    size_t bytes;
    int made = -1;
    if (!blosc_cbuffer_validate(from.data, from.bytes, &bytes)) {
        const char *library = blosc_cbuffer_complib(from.data);
        if (library && !strcmp(library, BLOSC_SNAPPY_LIBNAME) && blosc_compname_to_compcode("snappy") < 0)
            return vp_unsupported(error, "%s", "this c-blosc lacks snappy");
        made = blosc_decompress_ctx(from.data, to->data, vp_min(to->bytes, BLOSC_MAX_BUFFERSIZE), 1);
    }
    to->bytes = made;
    return made < 0 ? vp_corrupt(error, "%s", "Blosc cannot decode it") : VASTPIX_OK;
}

vastpix_status vp_decode_zarr_chunk(vp_zarr_coder *coder, const vp_zarr_array *array, int64_t bytes,
                                    vp_blob chunk, vastpix_error *error) {
    vp_blob from = {.data = coder->encoded.data, .bytes = bytes};
    for (int i = array->codec_count - 1; i >= 0; i--) {
        const vp_zarr_codec codec = array->codecs[i];
        if (codec == VP_CRC32C_CODEC) {
            if (!vp_has_right_checksum(from.data, from.bytes))
                return vp_corrupt(error, "%s", "its checksum is wrong");
            from.bytes -= VP_CHECKSUM_BYTES;
            continue;
        }
        vp_blob *spare = from.data == coder->encoded.data ? &coder->between : &coder->encoded;
        if (i && !vp_grow_blob(spare, vp_most_encoded_bytes(chunk.bytes)))
            return vp_no_memory(error);
        vp_blob to = i ? *spare : chunk;
        VP_TRY(codec == VP_ZSTD_CODEC    ? undo_zstd(coder, from, &to, error)
               : codec == VP_BLOSC_CODEC ? undo_blosc(from, &to, error)
                                         : inflate_chunk(coder, codec == VP_GZIP_CODEC, from, &to, error));
        from = to;
    }
    if (from.bytes != chunk.bytes)
        return vp_corrupt(error, "it has %" PRId64 " bytes of samples, not %" PRId64, from.bytes,
                          chunk.bytes);
    if (from.data != chunk.data)
        memcpy(chunk.data, from.data, chunk.bytes);
    return VASTPIX_OK;
}

bool vp_decode_zarr_start(vp_zarr_coder *coder, const vp_zarr_array *array, int64_t bytes, vp_blob start) {
    const int count = array->codec_count - (array->codec_count == 2 && array->codecs[1] == VP_CRC32C_CODEC);
    ZSTD_inBuffer from = {.src = coder->encoded.data, .size = bytes};
    ZSTD_outBuffer to = {.dst = start.data, .size = start.bytes};
    size_t whole, item;
    if (count == 1 && array->codecs[0] == VP_BLOSC_CODEC &&
        !blosc_cbuffer_validate(from.src, bytes, &whole)) {
        blosc_cbuffer_metainfo(from.src, &item, &(int){0});
        return item && to.size % item == 0 && to.size <= whole &&
               blosc_getitem(from.src, 0, (int)(to.size / item), to.dst) == start.bytes;
    }
    if (count != 1 || array->codecs[0] != VP_ZSTD_CODEC ||
        (!coder->from_zstd && !(coder->from_zstd = ZSTD_createDCtx())))
        return false;
    /* A stream keeps a window of its own. */
    ZSTD_DCtx_reset(coder->from_zstd, ZSTD_reset_session_only);
    ZSTD_DCtx_setParameter(coder->from_zstd, ZSTD_d_windowLogMax, MOST_WINDOW_BITS);
    return !ZSTD_isError(ZSTD_decompressStream(coder->from_zstd, &to, &from)) && to.pos == to.size;
}

/* A library that does not know a setting refuses it, and only packs less well. */
static size_t apply_zstd(ZSTD_CCtx *context, vp_blob from, vp_blob to, int stride) {
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, VP_ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, stride);
    ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, stride != 0);
    const size_t made = ZSTD_compress2(context, to.data, to.bytes, from.data, from.bytes);
    return ZSTD_isError(made) ? 0 : made;
}

/* Measurements repeat little, so most of the time would go into a search that gains a tenth. Where a trial
 * shows that, zstd searches only every so many bytes. */
static size_t encode_zstd(ZSTD_CCtx *context, vp_blob chunk, vp_blob to) {
    enum { TRIALS = 4, TRIAL_BYTES = 8 << 10, STRIDE = 1024 };
    bool is_noisy = chunk.bytes >= 8 * (int64_t)TRIALS * TRIAL_BYTES;
    for (int i = 0; i < TRIALS && is_noisy; i++) {
        const vp_blob trial = {.data = (uint8_t *)chunk.data + (chunk.bytes - TRIAL_BYTES) / (TRIALS - 1) * i,
                               .bytes = TRIAL_BYTES};
        is_noisy = apply_zstd(context, trial, to, 0) > TRIAL_BYTES / 2;
    }
    return apply_zstd(context, chunk, to, is_noisy ? STRIDE : 0);
}

/* With room for any result, a codec fails only for lack of memory. Then this gives 0. */
static size_t encode(vp_zarr_coder *coder, const vp_zarr_array *array, vp_blob chunk, vp_blob to) {
    if (array->codecs[0] == VP_BLOSC_CODEC)
        return vp_max(blosc_compress_ctx(VP_BLOSC_LEVEL, BLOSC_SHUFFLE, vp_type_size(array->type),
                                         chunk.bytes, chunk.data, to.data, chunk.bytes + BLOSC_MAX_OVERHEAD,
                                         "zstd", 0, 1),
                      0);
    if (array->codecs[0] == VP_GZIP_CODEC)
        return coder->deflater || (coder->deflater = libdeflate_alloc_compressor(VP_GZIP_LEVEL))
                   ? libdeflate_gzip_compress(coder->deflater, chunk.data, chunk.bytes, to.data, to.bytes)
                   : 0;
    return coder->to_zstd || (coder->to_zstd = ZSTD_createCCtx()) ? encode_zstd(coder->to_zstd, chunk, to)
                                                                  : 0;
}

vastpix_status vp_encode_zarr_chunk(vp_zarr_coder *coder, const vp_zarr_array *array, vp_blob *chunk,
                                    vastpix_error *error) {
    if (!array->codec_count)
        return VASTPIX_OK;
    if (array->codecs[0] == VP_BLOSC_CODEC && chunk->bytes > BLOSC_MAX_BUFFERSIZE)
        return vp_usage(error, "Blosc takes chunks under 2 GiB; give smaller --chunks");
    if (!vp_grow_blob(&coder->encoded, vp_most_encoded_bytes(chunk->bytes)))
        return vp_no_memory(error);
    *chunk = (vp_blob){.data = coder->encoded.data,
                       .bytes = (int64_t)encode(coder, array, *chunk, coder->encoded)};
    return chunk->bytes ? VASTPIX_OK : vp_no_memory(error);
}
