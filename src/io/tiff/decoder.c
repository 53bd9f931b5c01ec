/* What libtiff's codecs take for themselves. A few bytes at the start of a chunk can make that large. */
#include "base/system.h"
#include "io/tiff/reader.h"

#include <string.h>

/* The largest that LZMA and zstd use unless they are told to try hardest. */
static const int64_t usual_window_bytes = 8 * VP_MIB;
enum { HEAD_BYTES = 2048 };

/* libjpeg holds two bytes for each sample of a progressive frame. */
static int64_t jpeg_bytes(const uint8_t *head) {
    enum { PROGRESSIVE = 0xC2, ARITHMETIC = 8, START_OF_SCAN = 0xDA, FRAME_BYTES = 10 };
    for (int64_t at = 2; at + FRAME_BYTES <= HEAD_BYTES && head[at] == 0xFF && head[at + 1] != START_OF_SCAN;
         at += 2 + (int64_t)vp_get_bytes(head + at + 2, 2, true))
        if ((head[at + 1] & ~ARITHMETIC) == PROGRESSIVE)
            return (int64_t)(2 * vp_get_bytes(head + at + 5, 2, true) * vp_get_bytes(head + at + 7, 2, true) *
                             head[at + 9]);
    return 0;
}

/* After the signature come flags, and then the window, unless that is the whole chunk. */
static int64_t zstd_window(const uint8_t *head) {
    enum { SINGLE_SEGMENT = 0x20 };
    return head[4] & SINGLE_SEGMENT ? VP_HUGE : (int64_t)(8 + (head[5] & 7)) << (7 + (head[5] >> 3));
}

/* The first block's header lists its filters. LZMA2's has one byte, for the window. */
static int64_t lzma_window(const uint8_t *head) {
    enum { BLOCK = 12, BLOCK_BYTES = 32 };
    const uint8_t *filter = memmem(head + BLOCK, BLOCK_BYTES, "\x21\x01", 2);
    return filter ? (int64_t)(2 | (filter[2] & 1)) << ((filter[2] & 63) / 2 + 11) : 0;
}

vastpix_status vp_measure_decoder(vp_tiff_reader *reader, vastpix_error *error) {
    enum { FAX_BYTES_A_PIXEL = 16 }; /* for the runs of two rows */
    vp_tiff_page *page = &reader->page;
    const int codec = page->compression;
    if (vp_is_fax(codec))
        page->decoder_bytes = page->grid.chunk_width * FAX_BYTES_A_PIXEL;
    if (codec != COMPRESSION_JPEG && codec != COMPRESSION_ZSTD && codec != COMPRESSION_LZMA)
        return VASTPIX_OK;
    uint8_t head[HEAD_BYTES] = {0};
    if (!vp_read_at(reader->handle.descriptor, head, vp_min(page->packed_bytes, sizeof head),
                    page->largest_chunk))
        return vp_read_failed(error);
    const int64_t window = vp_min(codec == COMPRESSION_ZSTD ? zstd_window(head) : lzma_window(head),
                                  vp_chunk_bytes(&page->grid));
    page->decoder_bytes = codec == COMPRESSION_JPEG     ? jpeg_bytes(head)
                          : window > usual_window_bytes ? window
                                                        : 0;
    return VASTPIX_OK;
}
