#include "base/system.h"
#include "io/text/table.h"

#include <stdlib.h>

static const int64_t max_line_bytes = 16 * VP_MIB, read_bytes = 128 * VP_KIB;
enum { LONGEST_LINE_END = 3 }; /* a file that was opened as text on Windows can have CR CR LF */

void vp_rewind_records(vp_records *records, char separator) {
    records->separator = separator;
    records->offset = records->start;
    records->filled = records->taken = records->count = records->weight = 0;
    records->next_line = 1;
}

bool vp_append_lines(vp_records *records, const void *lines, int64_t bytes) {
    const int64_t left = records->filled - records->taken;
    if (!vp_grow_blob(&records->buffer, left + bytes + 1) || !vp_grow_blob(&records->text, left + bytes + 2))
        return false;
    char *buffer = records->buffer.data;
    memmove(buffer, buffer + records->taken, left);
    if (bytes)
        memcpy(buffer + left, lines, bytes);
    buffer[records->filled = left + bytes] = '\0';
    records->offset += records->taken;
    records->taken = 0;
    records->end = records->offset + records->filled;
    return true;
}

void vp_free_records(vp_records *records) {
    free(records->buffer.data);
    free(records->text.data);
    free(records->starts.data);
}

/* A zero follows the buffer that it splits. */
typedef struct {
    const char *next;
    char *out, separator;
    int64_t line_ends; /* within quotes */
    bool stray_quote;
} splitter;

static bool is_space(char letter) {
    return letter == ' ' || letter == '\t';
}

static bool at_cell_end(const splitter *s) {
    return !*s->next || *s->next == '\n' || *s->next == '\r' || *s->next == s->separator ||
           (s->separator == VP_SPACES && *s->next == '\t');
}

/* Where spaces separate, or nothing does, a remark may follow the numbers. */
static bool at_remark(const splitter *s) {
    return *s->next == '#' && is_space(s->next[1]) && (s->separator == VP_SPACES || !s->separator);
}

static void skip_spaces(splitter *s) {
    while (*s->next == ' ' || (*s->next == '\t' && s->separator != '\t'))
        s->next++;
}

/* Two quotes stand for one. A quote that is never properly closed would swallow rows, unless it is in a
 * comment. */
static void take_quoted(splitter *s, bool in_comment) {
    const int64_t line_ends = s->line_ends;
    for (s->next++; *s->next && !(in_comment && strchr("\r\n", *s->next)); *s->out++ = *s->next++) {
        if (*s->next == '"' && *++s->next != '"') {
            s->stray_quote |= s->line_ends > line_ends && !at_cell_end(s) && !is_space(*s->next);
            return;
        }
        s->line_ends += *s->next == '\n' || (*s->next == '\r' && s->next[1] != '\n');
    }
    s->stray_quote = !in_comment;
}

/* False if it was the record's last. */
static bool take_cell(splitter *s, bool in_comment) {
    const char *start = s->out;
    skip_spaces(s);
    if (*s->next == '"')
        take_quoted(s, in_comment);
    while (!at_cell_end(s) && (in_comment || s->out == start || !at_remark(s)))
        *s->out++ = *s->next++;
    while (s->out > start && is_space(s->out[-1]))
        s->out--;
    *s->out++ = '\0';
    skip_spaces(s);
    if (!in_comment && at_remark(s))
        s->next += strcspn(s->next, "\r\n");
    const bool has_more = *s->next && *s->next != '\n' && *s->next != '\r';
    s->next += has_more && s->separator != VP_SPACES;
    return has_more;
}

/* A spreadsheet's error cells look like comments, but dropping one would shift every later sample. */
static bool starts_comment(splitter s) {
    skip_spaces(&s);
    if (*s.next != '#' && *s.next != '%')
        return s.next[0] == '/' && s.next[1] == '/';
    const char *first = s.out;
    const bool is_alone = !take_cell(&s, true);
    return !vp_is_error_cell(first) && (first[1] || is_alone || s.separator == VP_SPACES);
}

static vastpix_status split(vp_records *records, splitter *s, vastpix_error *error) {
    *s = (splitter){.next = records->raw, .out = records->text.data, .separator = records->separator};
    records->is_comment = starts_comment(*s);
    records->count = records->used = 0;
    for (bool more = true; more;) {
        if (!vp_grow_blob(&records->starts, (records->count + 1) * (int64_t)sizeof(uint32_t)))
            return vp_no_memory(error);
        const char *cell = s->out;
        ((uint32_t *)records->starts.data)[records->count++] = (uint32_t)(cell - (char *)records->text.data);
        more = take_cell(s, records->is_comment);
        records->used = *cell ? records->count : records->used;
    }
    const char *first = vp_cell(records, 0);
    records->may_be_row =
        records->is_comment && records->count > 1 && first[1] && !strchr(" #%", first[1 + (*first == '/')]);
    return VASTPIX_OK;
}

static vastpix_status refill(vp_records *records, vastpix_error *error) {
    const int64_t wanted =
        vp_clamp(2 * (records->filled - records->taken), read_bytes, max_line_bytes + 1 + LONGEST_LINE_END);
    records->offset += records->taken;
    records->taken = 0;
    records->filled = vp_min(wanted, records->end - records->offset);
    if (!vp_grow_blob(&records->buffer, records->filled + 1) ||
        !vp_grow_blob(&records->text, records->filled + 2))
        return vp_no_memory(error);
    ((char *)records->buffer.data)[records->filled] = '\0';
    return vp_read_at(records->descriptor, records->buffer.data, records->filled, records->offset)
               ? VASTPIX_OK
               : vp_read_failed(error);
}

/* Whether the buffer holds a record that is this long, and its line end. */
static bool is_in_sight(const vp_records *records, int64_t length) {
    return records->taken + length + LONGEST_LINE_END <= records->filled ||
           records->offset + records->filled == records->end;
}

vastpix_status vp_next_record(vp_records *records, vastpix_error *error) {
    records->line = records->next_line;
    records->count = records->used = 0;
    if (records->offset + records->taken >= records->end)
        return VASTPIX_OK;
    splitter s = {0};
    int64_t length = 0;
    do {
        if (records->failure.status || (!is_in_sight(records, length) && refill(records, &records->failure)))
            return (*error = records->failure).status;
        records->raw = (char *)records->buffer.data + records->taken;
        length = (int64_t)strcspn(records->raw, "\r\n");
        if (is_in_sight(records, length)) {
            VP_TRY(split(records, &s, error));
            length = s.next - records->raw;
        }
        if (length > max_line_bytes)
            return vp_bad_line(error, records->line, "is over the limit of 16 MiB; %s",
                               s.stray_quote ? "close its quote" : "put one sample on each line");
    } while (!is_in_sight(records, length));
    const char *end = records->raw + length;
    if (!*end && records->taken + length < records->filled)
        return vp_bad_line(error, records->line + s.line_ends, "%s",
                           "has a NUL byte, which is no text; remove it. If the file is UTF-16, save it with "
                           "its byte-order mark or as UTF-8; if it is bare samples, add --raw");
    if (s.stray_quote && !*end && records->may_grow) {
        records->count = records->used = 0;
        return VASTPIX_OK;
    }
    if (s.stray_quote)
        return vp_bad_line(error, records->line, "%s", "has a quote that is not closed; close or remove it");
    records->raw_length = length;
    records->taken += length + (*end != '\r'                 ? *end == '\n'
                                : !strncmp(end, "\r\r\n", 3) ? 3
                                                             : 1 + (end[1] == '\n'));
    records->next_line += 1 + s.line_ends;
    records->weight +=
        records->weight ? !records->is_comment || records->may_be_row : !records->is_comment && records->used;
    return VASTPIX_OK;
}
