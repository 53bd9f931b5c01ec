/* vastpix info */
#include "cli.h"

#include <stdio.h>
#include <string.h>

/* The length of an axis, or 0. */
static json_int_t length_of(const json_t *about, char name) {
    const char *axes = json_string_value(json_object_get(about, "axes")),
               *found = axes ? strchr(axes, name) : NULL;
    return found ? json_integer_value(json_array_get(json_object_get(about, "shape"), found - axes)) : 0;
}

static json_t *facts_of(const vastpix_reader *reader, json_t *about) {
    static const char *const shown[] = {
        "axes",         "shape",        "spacing",         "units",     "channel_names", "name",
        "convention",   "other_files",  "alpha",           "nodata",    "mask",          "coordinate_system",
        "geotransform", "resolution",   "resolution_unit", "rate",      "description",   "date",
        "levels",       "chunks",       "shards",          "positions", "descending",    "labels",
        "value_scales", "value_offsets"};
    const vastpix_shape page = vastpix_reader_shape(reader);
    const char *axes = json_string_value(json_object_get(about, "axes")),
               *kind = !axes               ? "array"
                       : strchr(axes, 'z') ? "volume"
                       : strchr(axes, 'y') ? "image"
                                           : "signal";
    json_t *facts = json_pack(
        "{sI sI sI sO sI ss ss}", "width", axes ? length_of(about, 'x') : (json_int_t)page.width, "height",
        !axes               ? (json_int_t)page.height
        : strchr(axes, 'y') ? length_of(about, 'y')
                            : 1,
        "channels",
        !axes               ? page.channels
        : strchr(axes, 'c') ? length_of(about, 'c')
                            : 1,
        "type", json_object_get(about, "type"), "pages", (json_int_t)vastpix_reader_pages(reader), "kind",
        kind, "format", vastpix_reader_format(reader));
    if (!axes && json_array_size(json_object_get(about, "shape")) > 2)
        for (const char *const *key = (const char *const[]){"width", "height", "channels", NULL}; *key; key++)
            json_object_del(facts, *key);
    for (size_t i = 0; i < sizeof shown / sizeof *shown; i++)
        if (json_object_get(about, shown[i]))
            json_object_set(facts, shown[i], json_object_get(about, shown[i]));
    if (json_integer_value(json_object_get(about, "series")) > 1)
        json_object_set(facts, "series", json_object_get(about, "series"));
    return facts;
}

static void print_value(json_t *value) {
    char shown[1024];
    const char *key;
    size_t index = 0;
    json_t *item;
    if (json_is_array(value)) {
        json_array_foreach(value, index, item) {
            fputs(index ? ", " : "", stdout);
            print_value(item);
        }
    } else if (json_is_object(value)) {
        json_object_foreach(value, key, item) {
            printf("%s%s ", index++ ? ", " : "", key);
            print_value(item);
        }
    } else if (json_is_number(value)) {
        printf("%.15g", json_number_value(value));
    } else {
        vastpix_escape(shown, sizeof shown,
                       json_is_string(value) ? json_string_value(value)
                       : json_is_true(value) ? "yes"
                                             : "unknown; name them with --axes");
        fputs(shown, stdout);
    }
}

int info_command(int count, char **arguments) {
    command_line line;
    if (take_options("info", READS | DESCRIBES, &count, arguments, &line))
        return EXIT_USAGE;
    if (count != 1)
        return usage_error("info takes one file");
    line.options.column = line.options.column ? line.options.column : "all";
    vastpix_error error;
    vastpix_reader *reader;
    if (vastpix_reader_open(arguments[0], &line.options, &reader, &error))
        return report(&error);
    json_t *about = describe_series(reader, &line.options, &error),
           *facts = about ? facts_of(reader, about) : NULL, *value;
    vastpix_reader_close(reader);
    if (!about)
        return report(&error);
    json_decref(about);
    if (line.json || !facts)
        return print_json(facts, JSON_REAL_PRECISION(15), &error) ? report(&error) : EXIT_DONE;
    const char *key;
    json_object_foreach(facts, key, value) {
        printf("%s: ", key);
        print_value(value);
        putchar('\n');
    }
    json_decref(facts);
    return EXIT_DONE;
}
