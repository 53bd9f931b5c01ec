/* Where a picture ends, found without decoding it and without waiting for a byte after it. */
#include "io/live/frames.h"

#include <ctype.h>

static vastpix_status byte_at(vp_feed *feed, int64_t offset, int *byte, vastpix_error *error) {
    if (offset >= vp_in_sight(feed))
        VP_TRY(vp_insist_on(feed, offset + 1, error));
    *byte = vp_next_bytes(feed)[offset];
    return VASTPIX_OK;
}

static vastpix_status find_png_end(vp_feed *feed, int64_t *end, vastpix_error *error) {
    enum { SIGNATURE_BYTES = 8, LEAD_BYTES = 8, CHECKSUM_BYTES = 4 };
    *end = SIGNATURE_BYTES;
    for (bool is_last = false; !is_last;) {
        VP_TRY(vp_insist_on(feed, *end + LEAD_BYTES, error));
        const uint8_t *chunk = vp_next_bytes(feed) + *end;
        if (!isalpha(chunk[4]) || !isalpha(chunk[7]))
            return vp_corrupt(error, "%s", "a chunk has no name");
        is_last = !memcmp(chunk + 4, "IEND", 4);
        *end += LEAD_BYTES + (int64_t)vp_get_bytes(chunk, 4, true) + CHECKSUM_BYTES;
    }
    return VASTPIX_OK;
}

/* Segments are passed over by their lengths, since one may hold a thumbnail with an end of its own. */
static vastpix_status find_jpeg_end(vp_feed *feed, int64_t *end, vastpix_error *error) {
    enum { MARK = 0xFF, TEMPORARY = 1, FIRST_RESTART = 0xD0, START = 0xD8, END = 0xD9 };
    *end = 2;
    for (int previous = 0, byte = 0; previous != MARK || byte != END;) {
        previous = byte;
        VP_TRY(byte_at(feed, (*end)++, &byte, error));
        if (previous == MARK && byte == START)
            return vp_corrupt(error, "%s", "the next JPEG starts before it ends");
        if (previous != MARK || byte == MARK || byte <= TEMPORARY || (byte >= FIRST_RESTART && byte <= END))
            continue;
        VP_TRY(vp_insist_on(feed, *end + 2, error));
        *end += (int64_t)vp_get_bytes(vp_next_bytes(feed) + *end, 2, true);
    }
    return VASTPIX_OK;
}

/* Moves past a number and the space after it, unless it is a single digit. */
static vastpix_status pass_number(vp_feed *feed, bool is_one_digit, int64_t *offset, int64_t *number,
                                  vastpix_error *error) {
    *number = -1;
    for (bool in_comment = false; !is_one_digit || *number < 0;) {
        VP_TRY(vp_await(feed, *offset + 1, error));
        if (*number >= 0 && *offset == vp_in_sight(feed))
            break;
        int letter;
        VP_TRY(byte_at(feed, (*offset)++, &letter, error));
        in_comment = letter == '#' || (in_comment && letter != '\n' && letter != '\r');
        if (!in_comment && isdigit(letter))
            *number = vp_add(vp_mul(vp_max(*number, 0), 10), letter - '0');
        else if (!in_comment && !isspace(letter))
            return vp_corrupt(error, "%s", "a number was expected");
        else if (!in_comment && *number >= 0)
            break;
    }
    return VASTPIX_OK;
}

static vastpix_status find_pnm_end(vp_feed *feed, int kind, int64_t *end, vastpix_error *error) {
    int64_t width, height, max_value = 1;
    *end = 2;
    VP_TRY(pass_number(feed, false, end, &width, error));
    VP_TRY(pass_number(feed, false, end, &height, error));
    if (kind % 3 != 1)
        VP_TRY(pass_number(feed, false, end, &max_value, error));
    const int64_t samples =
        vp_mul(vp_mul(kind == 4 ? vp_ceil_div(width, 8) : width, height), kind % 3 ? 1 : 3);
    for (int64_t i = 0, sample; kind <= 3 && i < samples; i++)
        VP_TRY(pass_number(feed, kind == 1, end, &sample, error));
    if (kind <= 3)
        return VASTPIX_OK;
    /* A header that was written as text on Windows ends in CR LF. */
    VP_TRY(vp_insist_on(feed, *end + 1, error));
    *end += !memcmp(vp_next_bytes(feed) + *end - 1, "\r\n", 2);
    *end = vp_add(*end, vp_mul(samples, max_value > UINT8_MAX ? 2 : 1));
    return VASTPIX_OK;
}

vastpix_status vp_await_picture(vp_feed *feed, int64_t *bytes, vastpix_error *error) {
    VP_TRY(vp_insist_on(feed, 2, error));
    const uint8_t *head = vp_next_bytes(feed);
    if (!memcmp(head, "\x89P", 2))
        VP_TRY(find_png_end(feed, bytes, error));
    else if (!memcmp(head, "\xFF\xD8", 2))
        VP_TRY(find_jpeg_end(feed, bytes, error));
    else if (head[0] == 'P' && head[1] >= '1' && head[1] <= '6')
        VP_TRY(find_pnm_end(feed, head[1] - '0', bytes, error));
    else
        return vp_corrupt(error, "%s", "no PNM, PNG or JPEG starts where the frame before it ends");
    return vp_insist_on(feed, *bytes, error);
}
