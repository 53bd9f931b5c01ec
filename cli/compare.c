/* vastpix compare. Samples are compared by value, so files of different types can be the same. NaN equals
 * NaN, and -0 differs from +0. */
#include "cli.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAME = 0, DIFFERENT = 1, TROUBLE = 2 };

typedef struct {
    int64_t page, index;
    vastpix_shape shape;
    double values[2];
} difference;

typedef struct {
    vastpix_reader *readers[2];
    vastpix_shape shapes[2];
    void *buffers[2];
    int64_t page;      /* 0 unless there are several */
    json_t *series[2]; /* their descriptions, if the files are compared as whole arrays */
    int64_t samples, count;
    difference first, largest;
    double largest_gap;
} comparison;

static double sample_at(vastpix_type type, const void *samples, int64_t index) {
    switch (type) {
    case VASTPIX_U8: return ((const uint8_t *)samples)[index];
    case VASTPIX_U16: return ((const uint16_t *)samples)[index];
    case VASTPIX_I16: return ((const int16_t *)samples)[index];
    case VASTPIX_I32: return ((const int32_t *)samples)[index];
    case VASTPIX_F32: return ((const float *)samples)[index];
    default: return ((const double *)samples)[index];
    }
}

static void compare_run(comparison *files, int64_t first, int64_t samples) {
    const vastpix_type types[2] = {files->shapes[0].type, files->shapes[1].type};
    if (types[0] == types[1] &&
        !memcmp(files->buffers[0], files->buffers[1], samples * vastpix_type_size(types[0])))
        return;
    for (int64_t i = 0; i < samples; i++) {
        double a = sample_at(types[0], files->buffers[0], i), b = sample_at(types[1], files->buffers[1], i);
        if ((isnan(a) && isnan(b)) || (a == b && !signbit(a) == !signbit(b)))
            continue;
        difference found = {files->page, first + i, files->shapes[0], {a, b}};
        double gap = isnan(a - b) ? INFINITY : fabs(a - b);
        if (!files->count)
            files->first = found;
        if (!files->count++ || gap > files->largest_gap) {
            files->largest = found;
            files->largest_gap = gap;
        }
    }
}

static void print_index(const json_t *lengths, size_t rank, int64_t index) {
    const int64_t length = json_integer_value(json_array_get(lengths, rank - 1));
    if (rank > 1)
        print_index(lengths, rank - 1, index / length);
    printf("%s%" PRId64, rank > 1 ? ", " : "at [", index % length);
}

static void print_place(const difference *found) {
    const vastpix_shape *shape = &found->shape;
    int64_t pixel = found->index / shape->channels;
    printf("at x=%" PRId64, pixel % shape->width);
    if (!shape->is_signal)
        printf(" y=%" PRId64, pixel / shape->width);
    if (shape->channels > 1)
        printf(" channel=%" PRId64, found->index % shape->channels);
    if (found->page)
        printf(" page=%" PRId64, found->page);
}

static void print_difference(const comparison *files, const difference *found) {
    const json_t *lengths = json_object_get(files->series[0], "shape");
    if (lengths) {
        print_index(lengths, json_array_size(lengths), found->index);
        putchar(']');
    } else {
        print_place(found);
    }
    for (int i = 0; i < 2; i++)
        printf("%s%.*g", i ? " and " : ": ", files->shapes[i].type == VASTPIX_F32 ? 9 : 17, found->values[i]);
    putchar('\n');
}

static int conclude(const comparison *files) {
    const vastpix_shape *shape = &files->shapes[0];
    printf("%" PRId64 " of %" PRId64 " samples differ\n", files->count, files->samples);
    if (shape->type != files->shapes[1].type)
        printf("the types are %s and %s\n", vastpix_type_name(shape->type),
               vastpix_type_name(files->shapes[1].type));
    if (!files->count)
        return SAME;
    printf("first: ");
    print_difference(files, &files->first);
    printf("largest: %.9g ", files->largest_gap);
    print_difference(files, &files->largest);
    return DIFFERENT;
}

/* SAME only says that the pages could be compared. */
static int compare_page(comparison *files, vastpix_error *error) {
    for (int i = 0; i < 2; i++) {
        if (files->page && vastpix_reader_select_page(files->readers[i], files->page, error))
            return TROUBLE;
        files->shapes[i] = vastpix_reader_shape(files->readers[i]);
    }
    vastpix_shape widest = files->shapes[0], other = files->shapes[1];
    if (widest.width != other.width || widest.height != other.height || widest.channels != other.channels) {
        printf("the shapes differ: ");
        print_shape(&widest);
        printf(" and ");
        print_shape(&other);
        putchar('\n');
        return DIFFERENT;
    }
    widest.type = VASTPIX_F64;
    int64_t run = pixels_per_run(&widest), total = widest.width * widest.height;
    for (int i = 0; i < 2; i++) {
        free(files->buffers[i]);
        if (!(files->buffers[i] = malloc(run * pixel_bytes(&widest))))
            return TROUBLE;
    }
    for (int64_t done = 0; done < total; done += run) {
        int64_t count = total - done < run ? total - done : run;
        for (int i = 0; i < 2; i++)
            if (vastpix_reader_read(files->readers[i], files->buffers[i], count, error))
                return TROUBLE;
        compare_run(files, done * widest.channels, count * widest.channels);
    }
    files->samples += total * widest.channels;
    return SAME;
}

/* Without those of length 1. */
static json_t *lengths_of(const json_t *series, int64_t *samples) {
    json_t *kept = json_array(), *length;
    size_t index;
    *samples = 1;
    json_array_foreach(json_object_get(series, "shape"), index, length) {
        *samples *= json_integer_value(length);
        if (json_integer_value(length) != 1)
            json_array_append(kept, length);
    }
    return kept;
}

/* True if both name the same axes, of those that are longer than 1, but in another order. */
static bool differ_in_order(json_t *const series[2]) {
    char names[2][VASTPIX_MAX_RANK + 1] = {"", ""};
    for (int i = 0; i < 2; i++) {
        const char *axes = json_string_value(json_object_get(series[i], "axes"));
        for (size_t k = 0, kept = 0; axes && axes[k]; k++)
            if (json_integer_value(json_array_get(json_object_get(series[i], "shape"), k)) != 1)
                names[i][kept++] = axes[k];
    }
    return strlen(names[0]) == strlen(names[1]) && !names[0][strspn(names[0], names[1])] &&
           strcmp(names[0], names[1]) != 0;
}

static int compare_series(comparison *files, vastpix_error *error) {
    enum { RUN = 1 << 17 };
    if (differ_in_order(files->series)) {
        printf(
            "the axes lie in different orders: %s and %s; to compare their values, run subtract and stats\n",
            json_string_value(json_object_get(files->series[0], "axes")),
            json_string_value(json_object_get(files->series[1], "axes")));
        return DIFFERENT;
    }
    json_t *lengths[2] = {lengths_of(files->series[0], &files->samples),
                          lengths_of(files->series[1], &files->samples)};
    const bool is_same = json_equal(lengths[0], lengths[1]);
    for (int i = 0; i < 2; i++) {
        json_decref(lengths[i]);
        parse_type(json_string_value(json_object_get(files->series[i], "type")), &files->shapes[i].type);
        if (!is_same) {
            fputs(i ? " and " : "the shapes differ: ", stdout);
            json_dumpf(json_object_get(files->series[i], "shape"), stdout, 0);
            fputs(i ? "\n" : "", stdout);
        }
    }
    if (!is_same)
        return DIFFERENT;
    for (int64_t done = 0; done < files->samples; done += RUN) {
        const int64_t count = files->samples - done < RUN ? files->samples - done : RUN;
        for (int i = 0; i < 2; i++) {
            const int64_t size = (int64_t)vastpix_type_size(files->shapes[i].type);
            if ((!done && !(files->buffers[i] = malloc(RUN * size))) ||
                vastpix_reader_read_series(files->readers[i], done * size, count * size, files->buffers[i],
                                           error))
                return TROUBLE;
        }
        compare_run(files, done, count);
    }
    return conclude(files);
}

/* An array of more axes than an image has no pages, and those of a set of files are not all in the one that
 * is named. */
static bool needs_series(const json_t *series, const vastpix_reader *reader) {
    const char *axes = json_string_value(json_object_get(series, "axes"));
    return json_object_get(series, "other_files") ||
           (json_object_get(series, "chunked") && vastpix_reader_pages(reader) > 1) ||
           (series && vastpix_reader_pages(reader) == 1 &&
            json_array_size(json_object_get(series, "shape")) > 2 && (!axes || strcmp(axes, "yxc") != 0));
}

/* A description that cannot be used leaves the pages to compare. */
static bool describe_both(comparison *files, const vastpix_options *options) {
    vastpix_error ignored;
    bool is_needed = options->series, is_possible = !options->page;
    for (int i = 0; i < 2 && is_possible; i++) {
        files->series[i] = describe_series(files->readers[i], options, &ignored);
        is_needed |= needs_series(files->series[i], files->readers[i]);
        is_possible =
            files->series[i] &&
            (options->series || json_integer_value(json_object_get(files->series[i], "series")) == 1);
    }
    for (int i = 0; i < 2 && !(is_needed && is_possible); i++) {
        json_decref(files->series[i]);
        files->series[i] = NULL;
    }
    return is_needed && is_possible;
}

/* --page applies to the files that have several. */
static vastpix_status open_file(const char *path, vastpix_options options, vastpix_reader **reader,
                                vastpix_error *error) {
    int64_t page = options.page;
    options.page = 0;
    options.column = options.column ? options.column : "all";
    if (vastpix_reader_open(path, &options, reader, error))
        return error->status;
    return page && vastpix_reader_pages(*reader) > 1 ? vastpix_reader_select_page(*reader, page, error)
                                                     : VASTPIX_OK;
}

static int compare_files(comparison *files, char **paths, const vastpix_options *options,
                         vastpix_error *error) {
    int64_t pages[2];
    for (int i = 0; i < 2; i++) {
        if (open_file(paths[i], *options, &files->readers[i], error))
            return TROUBLE;
        pages[i] = options->page ? 1 : vastpix_reader_pages(files->readers[i]);
    }
    if (describe_both(files, options))
        return compare_series(files, error);
    if (pages[0] != pages[1]) {
        printf("the numbers of pages differ: %" PRId64 " and %" PRId64 "\n", pages[0], pages[1]);
        return DIFFERENT;
    }
    int status = SAME;
    for (int64_t page = 1; page <= pages[0] && status == SAME; page++) {
        files->page = pages[0] > 1 ? page : 0;
        status = compare_page(files, error);
    }
    return status == SAME ? conclude(files) : status;
}

int compare_command(int count, char **arguments) {
    command_line line;
    if (take_options("compare", READS, &count, arguments, &line))
        return EXIT_USAGE;
    if (count != 2)
        return usage_error("compare takes two files");
    comparison files = {0};
    vastpix_error error = {.status = VASTPIX_ERROR_MEMORY, .message = "out of memory"};
    int status = compare_files(&files, arguments, &line.options, &error);
    if (status == TROUBLE)
        report(&error);
    for (int i = 0; i < 2; i++) {
        vastpix_reader_close(files.readers[i]);
        free(files.buffers[i]);
        json_decref(files.series[i]);
    }
    return status;
}
