#include "io/text/unicode.h"

#include "base/sizes.h"
#include "base/system.h"
#include "io/failure.h"
#include "io/spool.h"

#include <iconv.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wctype.h>

const char *vp_wide_encoding(const uint8_t *head, int64_t length) {
    if (length >= 4 && !memcmp(head, "\xFF\xFE\0\0", 4))
        return "UTF-32LE";
    if (length >= 4 && !memcmp(head, "\0\0\xFE\xFF", 4))
        return "UTF-32BE";
    if (length >= 4 && (!memcmp(head, "\xFF\xFE", 2) || !memcmp(head, "\xFE\xFF", 2)))
        return *head == 0xFF ? "UTF-16LE" : "UTF-16BE";
    /* Without a mark, it shows only if it starts with ASCII that holds a line end. */
    for (int high = 0; high < 2; high++) {
        int64_t i = 0;
        bool has_lines = false;
        for (; i + 1 < length && !head[i + high] && head[i + !high] >= '\t' && head[i + !high] < 127; i += 2)
            has_lines |= head[i + !high] == '\n' || head[i + !high] == ',' || head[i + !high] == ';' ||
                         head[i + !high] == '\t';
        if (i == length && has_lines)
            return high ? "UTF-16LE" : "UTF-16BE";
    }
    return NULL;
}

static vastpix_status convert(iconv_t converter, int from, int to, int64_t *bytes, vastpix_error *error) {
    char input[16384], output[2 * sizeof input];
    int64_t written = 0;
    for (int64_t offset = 0; offset < *bytes;) {
        size_t left = vp_min(*bytes - offset, sizeof input), room = sizeof output;
        if (!vp_read_at(from, input, (int64_t)left, offset))
            return vp_read_failed(error);
        char *in = input, *out = output;
        iconv(converter, &in, &left, &out, &room);
        if (in == input)
            return vp_corrupt(error, "byte %" PRId64 " starts no Unicode letter", offset);
        if (!vp_write_at(to, output, out - output, written))
            return vp_spool_failed(error);
        offset += in - input;
        written += out - output;
    }
    *bytes = written;
    return VASTPIX_OK;
}

vastpix_status vp_copy_as_utf8(int descriptor, const char *encoding, int *copy, int64_t *bytes,
                               vastpix_error *error) {
    VP_TRY(vp_temporary_file(copy, error));
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return vp_fail(error, VASTPIX_ERROR_FILE, "this system cannot convert %s; save the file as UTF-8",
                       encoding);
    vastpix_status status = convert(converter, descriptor, *copy, bytes, error);
    iconv_close(converter);
    return status;
}

static locale_t unicode_locale;

static void make_unicode_locale(void) {
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static wint_t next_lower_letter(const char **text) {
    const uint8_t *bytes = (const uint8_t *)*text;
    int length = *bytes >= 0xF0 ? 4 : *bytes >= 0xE0 ? 3 : *bytes >= 0xC2 ? 2 : 1, taken = 1;
    wint_t letter = *bytes & (0xFF >> (length + 1));
    while (taken < length && (bytes[taken] & 0xC0) == 0x80)
        letter = letter << 6 | (bytes[taken++] & 0x3F);
    bool is_sequence = length > 1 && taken == length;
    letter = is_sequence ? letter : *bytes;
    *text += is_sequence ? length : 1;
    return unicode_locale ? towlower_l(letter, unicode_locale) : letter < 128 ? towlower(letter) : letter;
}

bool vp_same_name(const char *a, const char *b) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_unicode_locale);
    while (*a && *b)
        if (next_lower_letter(&a) != next_lower_letter(&b))
            return false;
    return !*a && !*b;
}
