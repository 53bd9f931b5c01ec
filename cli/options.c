/* The options that commands take anywhere on their line. */
#include "cli.h"

#include <ctype.h>
#include <getopt.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    unsigned commands;
    enum { FLAG, TEXT, COUNT, INDEX, SIZE, SECONDS, OUTPUT } kind;
    size_t offset; /* in a command_line */
} option;

#define LIBRARY(field) offsetof(command_line, options.field)
static const option known[] = {
    {"device", RUNS | MEASURES, TEXT, LIBRARY(device)},
    {"threads", RUNS | WRITES | MEASURES, COUNT, LIBRARY(threads)},
    {"memory", READS | WRITES | MEASURES, SIZE, LIBRARY(memory)},
    {"explain", RUNS, FLAG, offsetof(command_line, explain)},
    {"stream", RUNS, FLAG, offsetof(command_line, streams)},
    {"quiet", READS | WRITES, FLAG, offsetof(command_line, quiet)},
    {"column", READS, TEXT, LIBRARY(column)},
    {"decimal", READS, TEXT, LIBRARY(decimal)},
    {"raw", READS, TEXT, LIBRARY(raw)},
    {"page", READS, COUNT, LIBRARY(page)},
    {"series", READS, COUNT, LIBRARY(series)},
    {"level", READS, INDEX, LIBRARY(level)},
    {"labels", RUNS, FLAG, LIBRARY(labels)},
    {"axes", READS, TEXT, LIBRARY(axes)},
    {"nodata", RUNS, TEXT, LIBRARY(nodata)},
    {"palette", READS, TEXT, LIBRARY(palette)},
    {"metadata", READS, TEXT, LIBRARY(metadata)},
    {"planes", RUNS, FLAG, LIBRARY(planes)},
    {"format", WRITES, TEXT, LIBRARY(format)},
    {"compress", WRITES, TEXT, LIBRARY(compress)},
    {"pyramid", WRITES, FLAG, LIBRARY(pyramid)},
    {"no-pyramid", WRITES, FLAG, LIBRARY(no_pyramid)},
    {"tile", WRITES, TEXT, LIBRARY(tile)},
    {"chunks", WRITES, TEXT, LIBRARY(chunks)},
    {"zarr", WRITES, COUNT, LIBRARY(zarr)},
    {"rate", WRITES, COUNT, LIBRARY(rate)},
    {"alpha", RUNS, TEXT, LIBRARY(alpha)},
    {"preview", RUNS, TEXT, LIBRARY(preview)},
    {"also", RUNS, OUTPUT, offsetof(command_line, also)},
    {"json", DESCRIBES | MEASURES, FLAG, offsetof(command_line, json)},
    {"type", MEASURES, TEXT, offsetof(command_line, type)},
    {"signal", MEASURES, FLAG, offsetof(command_line, signal)},
    {"seconds", MEASURES, SECONDS, offsetof(command_line, seconds)},
};
/* getopt_long gives FIRST_KNOWN plus an option's index, or one of its own answers. */
enum { KNOWN_COUNT = sizeof known / sizeof *known, NO_OPTION = 1, FIRST_KNOWN = 256 };

/* "64M", "1.5GiB" or "4096"; every unit is a power of 1024. */
static bool parse_size(const char *text, uint64_t *bytes) {
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    if (end != text + strspn(text, "0123456789."))
        return false;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)((uint64_t)1 << 10 * (unit - units + 1));
        end += 1 + (end[1] == 'i' || end[1] == 'I');
    }
    if (size < 1 || size > 0x1p61 || (*end && strcasecmp(end, "B") != 0))
        return false;
    *bytes = (uint64_t)size;
    return true;
}

static bool parse_seconds(const char *text, double *seconds) {
    char *end;
    *seconds = strtod(text, &end);
    return !*end && *seconds > 0 && *seconds <= 60;
}

static int add_output(char *value, command_line *line) {
    const size_t most = sizeof line->also / sizeof *line->also;
    const char *name = strsep(&value, "=");
    if (!value || !*name || !*value)
        return usage_error("--also takes NAME=FILE, where NAME is what a step's name= gives");
    if (line->options.also_count == most)
        return usage_error("--also is given more often than the limit of %zu", most);
    line->also[line->options.also_count++] = (vastpix_output){.name = name, .path = value};
    line->options.also = line->also;
    return EXIT_DONE;
}

static int set_option(const option *which, char *value, command_line *line) {
    void *field = (char *)line + which->offset;
    uint64_t number;
    if (which->kind == FLAG)
        *(bool *)field = true;
    if (which->kind == FLAG ? value != NULL : !value || !*value)
        return usage_error(which->kind == FLAG ? "--%s takes no value" : "--%s needs a value", which->name);
    if (which->kind == OUTPUT)
        return add_output(value, line);
    if (which->kind == TEXT)
        *(const char **)field = value;
    if (which->kind == SIZE && !parse_size(value, field))
        return usage_error("--%s takes a size such as 512M or 2G, not '%s'", which->name, value);
    if (which->kind == SECONDS && !parse_seconds(value, field))
        return usage_error("--%s takes a number above 0 and up to 60, such as 0.5, not '%s'", which->name,
                           value);
    if (which->kind != COUNT && which->kind != INDEX)
        return EXIT_DONE;
    const unsigned least = which->kind == COUNT;
    if (!parse_whole_number(value, &number) || number < least || number > INT32_MAX)
        return usage_error("--%s takes a whole number from %u, not '%s'", which->name, least, value);
    *(int64_t *)field = (int64_t)number;
    return EXIT_DONE;
}

static bool names_a_parameter(const char *name, size_t length) {
    const vastpix_param_info *param;
    for (size_t step = 0; vastpix_step(step); step++)
        for (size_t i = 0; (param = vastpix_step_param(step, i)); i++)
            if (strlen(param->name) == length && !strncmp(param->name, name, length))
                return true;
    return false;
}

static int refuse_option(const char *command, unsigned kinds, const char *argument) {
    const char *name = argument + strspn(argument, "-");
    const size_t length = strcspn(name, "=");
    if (kinds & (RUNS | MEASURES) && names_a_parameter(name, length))
        return usage_error("%s has no option '%s'; after its step, write %.*s=VALUE", command, argument,
                           (int)length, name);
    char list[480] = "";
    size_t used = 0;
    for (const option *other = known; other < known + KNOWN_COUNT; other++)
        if (other->commands & kinds)
            used += snprintf(list + used, sizeof list - used, "%s--%s", used ? ", " : "", other->name);
    return usage_error("%s has no option '%s'; it has %s", command, argument, list);
}

static void print_warning(void *context, const char *message) {
    (void)context;
    hide_progress();
    fprintf(stderr, "vastpix: warning: %s\n", message);
}

int take_options(const char *command, unsigned kinds, int *count, char **arguments, command_line *line) {
    *line = (command_line){.options = VASTPIX_OPTIONS_INIT};
    struct option offered[KNOWN_COUNT + 1] = {{0}};
    for (int i = 0, offered_count = 0; i < KNOWN_COUNT; i++)
        if (known[i].commands & kinds)
            offered[offered_count++] =
                (struct option){known[i].name, known[i].kind == FLAG ? optional_argument : required_argument,
                                NULL, FIRST_KNOWN + i};
    /* getopt_long wants the command's name first. With "-" it leaves the arguments in their order. */
    char **const words = arguments - 1;
    int kept = 0;
    for (int at = optind = 1, found; (found = getopt_long(*count + 1, words, "-:", offered, NULL)) != -1;
         at = optind) {
        if (found == NO_OPTION) {
            arguments[kept++] = optarg;
            continue;
        }
        const option *which = found == '?' ? NULL : &known[(found == ':' ? optopt : found) - FIRST_KNOWN];
        /* An abbreviation would stop working when a new option starts alike. */
        if (!which || strcspn(words[at], "=") != strlen("--") + strlen(which->name))
            return refuse_option(command, kinds, words[at]);
        if (set_option(which, found == ':' ? NULL : optarg, line))
            return EXIT_USAGE;
    }
    while (optind <= *count)
        arguments[kept++] = words[optind++];
    *count = kept;
    line->options.warn = line->quiet ? NULL : print_warning;
    return EXIT_DONE;
}
