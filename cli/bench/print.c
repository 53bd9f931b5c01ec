/* The table of vastpix bench, and the same as JSON. */
#include "bench.h"

#include <stdio.h>
#include <string.h>

enum { DATA_WIDTH = 10, CELL_WIDTH = 15, SHARE_WIDTH = 6 };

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

/* The column keeps its width even if a busy machine slowed the copy to a crawl. */
static void print_share(double share) {
    const double percent = 100 * share;
    if (percent < 1 || percent > 999)
        printf("%*s", SHARE_WIDTH, percent < 1 ? "<1%" : ">999%");
    else
        printf("%*.0f%%", SHARE_WIDTH - 1, percent);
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
            print_share(row->rates[where].bytes / b->copy[where]);
        }
    }
    putchar('\n');
    fflush(stdout);
}

static const char *const place_keys[PLACE_COUNT] = {"one_core", "all_cores", "on_gpu", "via_gpu"};

static json_t *device_as_json(const vastpix_device_info *device) {
    return json_pack("{ss sb ss}", "name", device->name, "usable", device->usable, "description",
                     device->description);
}

/* These two take over their values. After a failure the container is NULL. */
static void set_member(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new(*object, key, value))
        json_decrefp(object);
}

static void add_element(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value))
        json_decrefp(array);
}

static json_t *job_as_json(const bench *b, const job *row) {
    json_t *object =
        json_pack("{ss ss ss si}", "pipeline", row->text, "type", vastpix_type_name(row->type), "kind",
                  row->is_signal ? "signal" : "image", "channels", row->is_colour ? 3 : 1);
    for (place where = 0; where < PLACE_COUNT; where++) {
        const rate *r = &row->rates[where];
        if (b->uses[where])
            set_member(&object, place_keys[where],
                       json_pack("{sI sI sf sf ss}", "width", (json_int_t)r->width, "height",
                                 (json_int_t)r->height, "samples_per_second", r->samples, "of_copy",
                                 r->bytes / b->copy[where], "checked", r->checked_whole ? "whole" : "bands"));
    }
    return object;
}

vastpix_status print_as_json(const bench *b, const job *jobs, int count, vastpix_error *error) {
    json_t *devices = json_array(), *copies = json_object(), *rows = json_array();
    add_element(&devices, device_as_json(&b->cpu));
    if (*b->gpu.name)
        add_element(&devices, device_as_json(&b->gpu));
    for (place where = 0; where < PLACE_COUNT; where++)
        if (b->uses[where])
            set_member(&copies, place_keys[where], json_real(b->copy[where]));
    for (int i = 0; i < count; i++)
        add_element(&rows, job_as_json(b, &jobs[i]));
    return print_json(json_pack("{so si so so}", "devices", devices, "threads", b->threads,
                                "copy_bytes_per_second", copies, "jobs", rows),
                      JSON_INDENT(1) | JSON_REAL_PRECISION(4), error);
}
