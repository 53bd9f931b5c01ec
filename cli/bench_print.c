/* The table of vastpix bench, and the same as JSON. */
#include "bench.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { DATA_WIDTH = 10, CELL_WIDTH = 14, SHARE_WIDTH = 5 };

static const char copy_label[] = "copy, GB/s read and written";

const char *place_name(place where) {
    static const char *const names[PLACE_COUNT] = {"one core", "all cores", "on the GPU", "via the GPU"};
    return names[where];
}

static int label_width(const job *jobs, int count) {
    size_t width = strlen(copy_label);
    for (int i = 0; i < count; i++)
        width = strlen(jobs[i].text) > width ? strlen(jobs[i].text) : width;
    return (int)width;
}

/* In thousand millions, to three digits or more. */
static void print_giga(double value) {
    value *= 1e-9;
    int decimals = 0;
    for (double scaled = value; scaled < 99.95 && decimals < 6; decimals++)
        scaled *= 10;
    printf("%*.*f", CELL_WIDTH - SHARE_WIDTH, decimals, value);
}

void print_heading(const bench *b, const job *jobs, int count) {
    printf("%-7s %s; %d thread%s\n", b->cpu.name, b->cpu.description, b->threads, b->threads == 1 ? "" : "s");
    if (*b->gpu.name)
        printf("%-7s %s%s\n", b->gpu.name, b->gpu.usable ? "" : "unavailable: ", b->gpu.description);
    puts("\nG samples/s on noise, and the share of copy speed. Each result is checked; large ones in three "
         "bands.");
    if (b->gpu.usable)
        puts("'via the GPU' takes data from host memory there and back.");
    const int width = label_width(jobs, count);
    printf("\n%-*s  %-*s", width, "pipeline", DATA_WIDTH, "data");
    for (place where = 0; where < PLACE_COUNT; where++)
        if (b->uses[where])
            printf("%*s", CELL_WIDTH, place_name(where));
    printf("\n%-*s", width + 2 + DATA_WIDTH, copy_label);
    for (place where = 0, shown = 0; where < PLACE_COUNT; where++) {
        if (b->uses[where]) {
            printf("%*s", shown++ ? SHARE_WIDTH : 0, "");
            print_giga(b->copy[where]);
        }
    }
    putchar('\n');
    fflush(stdout);
}

void print_row(const bench *b, const job *jobs, int count, int index) {
    const job *row = &jobs[index];
    const char *type = vastpix_type_name(row->type);
    printf("%-*s  %s %-*s", label_width(jobs, count), row->text, type, DATA_WIDTH - 1 - (int)strlen(type),
           row->is_signal   ? "signal"
           : row->is_colour ? "RGB"
                            : "");
    for (place where = 0; where < PLACE_COUNT; where++) {
        if (b->uses[where]) {
            print_giga(row->rates[where].samples);
            const double share = 100 * row->rates[where].bytes / b->copy[where];
            if (share < 1)
                printf("%*s", SHARE_WIDTH, "<1%");
            else
                printf(" %*.0f%%", SHARE_WIDTH - 2, share);
        }
    }
    putchar('\n');
    fflush(stdout);
}

static void print_string(const char *text) {
    putchar('"');
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        printf(*next < ' ' || *next == '"' || *next == '\\' ? "\\u%04x" : "%c", *next);
    putchar('"');
}

static void print_device(const vastpix_device_info *device) {
    printf("{\"name\": \"%s\", \"usable\": %s, \"description\": ", device->name,
           device->usable ? "true" : "false");
    print_string(device->description);
    putchar('}');
}

void print_json(const bench *b, const job *jobs, int count) {
    static const char *const keys[PLACE_COUNT] = {"one_core", "all_cores", "on_gpu", "via_gpu"};
    printf("{\"devices\": [");
    print_device(&b->cpu);
    if (*b->gpu.name) {
        printf(", ");
        print_device(&b->gpu);
    }
    printf("],\n \"threads\": %d,\n \"copy_bytes_per_second\": {", b->threads);
    for (place where = 0, shown = 0; where < PLACE_COUNT; where++)
        if (b->uses[where])
            printf("%s\"%s\": %.4g", shown++ ? ", " : "", keys[where], b->copy[where]);
    printf("},\n \"jobs\": [");
    for (const job *row = jobs; row < jobs + count; row++) {
        printf("%s\n  {\"pipeline\": ", row == jobs ? "" : ",");
        print_string(row->text);
        printf(", \"type\": \"%s\", \"kind\": \"%s\", \"channels\": %d", vastpix_type_name(row->type),
               row->is_signal ? "signal" : "image", row->is_colour ? 3 : 1);
        for (place where = 0; where < PLACE_COUNT; where++) {
            const rate *r = &row->rates[where];
            if (b->uses[where])
                printf(",\n   \"%s\": {\"width\": %" PRId64 ", \"height\": %" PRId64
                       ", \"samples_per_second\": %.4g, \"of_copy\": %.4g, \"checked\": \"%s\"}",
                       keys[where], r->width, r->height, r->samples, r->bytes / b->copy[where],
                       r->checked_whole ? "whole" : "bands");
        }
        putchar('}');
    }
    puts("]}");
}
