#include "io/text/records.h"

#include "base/sizes.h"
#include "base/system.h"
#include "io/failure.h"
#include "io/text/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const int64_t max_line_bytes = 16 * VP_MIB, read_bytes = 128 * VP_KIB;

void vp_rewind_records(vp_records *records, int64_t offset, char separator) {
    records->separator = separator;
    records->offset = offset;
    records->filled = records->taken = records->count = 0;
    records->next_line = 1;
}

void vp_free_records(vp_records *records) {
    free(records->buffer.data);
    free(records->text.data);
    free(records->starts.data);
}

typedef struct {
    const char *next, *end;
    char *out;
    char separator;
    int64_t line_ends; /* within quotes */
    bool stray_quote;
} splitter;

static bool is_space(char letter) {
    return letter == ' ' || letter == '\t';
}

static bool at_line_end(const splitter *s) {
    return s->next == s->end || *s->next == '\n' || *s->next == '\r';
}

static bool at_separator(const splitter *s) {
    return s->separator == VP_SPACES ? is_space(*s->next) : s->separator && *s->next == s->separator;
}

static void skip_spaces(splitter *s) {
    while (s->next < s->end && is_space(*s->next) && !(s->separator == '\t' && *s->next == '\t'))
        s->next++;
}

static void take_letter(splitter *s) {
    *s->out++ = (char)(*s->next ? *s->next : '\x7F'); /* a zero would hide the rest of the cell */
    s->next++;
}

/* Two quotes stand for one. A quote that is never properly closed would swallow rows. */
static void take_quoted(splitter *s) {
    int64_t line_ends = s->line_ends;
    for (s->next++; s->next < s->end; take_letter(s)) {
        if (*s->next == '"' && (++s->next == s->end || *s->next != '"')) {
            s->stray_quote |=
                s->line_ends > line_ends && !at_line_end(s) && !at_separator(s) && !is_space(*s->next);
            return;
        }
        s->line_ends += *s->next == '\n' || (*s->next == '\r' && s->next + 1 < s->end && s->next[1] != '\n');
    }
    s->stray_quote = true;
}

/* Where spaces separate, or nothing does, a remark may follow the numbers. */
static bool at_remark(const splitter *s) {
    return (s->separator == VP_SPACES || s->separator == VP_ONE_COLUMN) && *s->next == '#' &&
           s->next + 1 < s->end && is_space(s->next[1]);
}

/* False if it was the record's last. */
static bool take_cell(splitter *s, bool in_comment) {
    char *start = s->out;
    skip_spaces(s);
    if (s->next < s->end && *s->next == '"' && !in_comment)
        take_quoted(s);
    while (!at_line_end(s) && !at_separator(s) && (in_comment || s->out == start || !at_remark(s)))
        take_letter(s);
    while (s->out > start && is_space(s->out[-1]))
        s->out--;
    *s->out++ = '\0';
    if (s->separator == VP_SPACES)
        skip_spaces(s);
    if (!at_line_end(s) && !in_comment && at_remark(s))
        while (!at_line_end(s))
            s->next++;
    if (at_line_end(s))
        return false;
    s->next += s->separator != VP_SPACES;
    return true;
}

/* A spreadsheet's error cells look like comments, but dropping one would shift every later sample. */
static bool starts_comment(splitter s) {
    skip_spaces(&s);
    if (s.next == s.end || (*s.next != '#' && *s.next != '%' && *s.next != '/'))
        return false;
    if (*s.next != '#')
        return *s.next == '%' ? s.next + 1 == s.end || !s.separator || s.next[1] != s.separator ||
                                    s.separator == VP_SPACES
                              : s.next + 1 < s.end && s.next[1] == '/';
    const char *first = s.out;
    bool alone = !take_cell(&s, true);
    return !vp_is_error_cell(first) && (first[1] || alone || s.separator == VP_SPACES);
}

static vastpix_status refill(vp_records *records, vastpix_error *error) {
    int64_t kept = records->filled - records->taken;
    records->offset += records->taken;
    int64_t bytes =
        vp_min(vp_max(read_bytes, 2 * kept), vp_min(records->end - records->offset, max_line_bytes + 4));
    if (!vp_grow_blob(&records->buffer, bytes) || !vp_grow_blob(&records->text, bytes + 2))
        return vp_no_memory(error);
    records->taken = 0;
    records->filled = bytes;
    return vp_read_at(records->descriptor, records->buffer.data, bytes, records->offset)
               ? VASTPIX_OK
               : vp_read_failed(error);
}

/* As far as the buffer goes. */
static vastpix_status split(vp_records *records, splitter *s, vastpix_error *error) {
    records->raw = (const char *)records->buffer.data + records->taken;
    *s = (splitter){records->raw,
                    records->raw + records->filled - records->taken,
                    records->text.data,
                    records->separator,
                    0,
                    false};
    records->is_comment = starts_comment(*s);
    records->count = records->used = 0;
    for (bool more = true; more;) {
        if (!vp_grow_blob(&records->starts, (records->count + 1) * (int64_t)sizeof(uint32_t)))
            return vp_no_memory(error);
        const char *cell = s->out;
        ((uint32_t *)records->starts.data)[records->count++] = (uint32_t)(cell - (char *)records->text.data);
        more = take_cell(s, records->is_comment);
        if (*cell)
            records->used = records->count;
    }
    records->raw_length = s->next - records->raw;
    return VASTPIX_OK;
}

/* Each separator is tried on a line, so one that fills a grown buffer is not split before its end is in
 * sight. */
static bool has_endless_line(const vp_records *records) {
    return records->taken == 0 && records->filled > read_bytes &&
           (records->filled > max_line_bytes || records->offset + records->filled < records->end) &&
           !memchr(records->buffer.data, '\n', records->filled) &&
           !memchr(records->buffer.data, '\r', records->filled);
}

vastpix_status vp_next_record(vp_records *records, vastpix_error *error) {
    enum { LONGEST_LINE_END = 3 };
    records->line = records->next_line;
    records->count = records->used = 0;
    if (records->offset + records->taken >= records->end)
        return VASTPIX_OK;
    splitter s;
    if (records->taken == records->filled)
        VP_TRY(refill(records, error));
    while (true) {
        s = (splitter){0};
        records->raw_length = records->filled;
        if (!has_endless_line(records))
            VP_TRY(split(records, &s, error));
        if (records->raw_length > max_line_bytes)
            return vp_fail(error, VASTPIX_ERROR_FILE, "line %" PRId64 " is over the limit of 16 MiB; %s",
                           records->line, s.stray_quote ? "close its quote" : "put one sample on each line");
        if (s.end - s.next >= LONGEST_LINE_END || records->offset + records->filled == records->end)
            break;
        VP_TRY(refill(records, error));
    }
    if (s.stray_quote)
        return vp_fail(error, VASTPIX_ERROR_FILE,
                       "line %" PRId64 " has a quote that is not closed; close or remove it", records->line);
    /* A file that was opened as text on Windows can have CR CR LF. */
    int64_t left = s.end - s.next;
    int line_end = left >= 3 && !memcmp(s.next, "\r\r\n", 3) ? 3
                   : left >= 2 && !memcmp(s.next, "\r\n", 2) ? 2
                                                             : left > 0;
    records->taken += records->raw_length + line_end;
    records->next_line += 1 + s.line_ends;
    return VASTPIX_OK;
}
