/* vastpix run */
#include "cli.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool cancel_if_interrupted(void *context, double fraction) {
    (void)context, (void)fraction;
    return interrupted();
}

static void print_line(void *context, const char *line) {
    (void)context;
    fprintf(stderr, "%s\n", line);
}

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

static bool is_option(const char *argument, const char *name) {
    size_t length = strcspn(argument, "=");
    return length == strlen(name) && !strncmp(argument, name, length);
}

static int set_option(const char *argument, const char *value, vastpix_options *options) {
    uint64_t threads;
    if (is_option(argument, "--device")) {
        options->device = value;
    } else if (is_option(argument, "--threads")) {
        if (!parse_whole_number(value, &threads) || !threads || threads > INT32_MAX)
            return usage_error("--threads takes a whole number from 1, not '%s'", value);
        options->threads = (int64_t)threads;
    } else if (!parse_size(value, &options->memory)) {
        return usage_error("--memory takes a size such as 512M or 2G, not '%s'", value);
    }
    return EXIT_DONE;
}

/* Moves the other arguments to the front, and sets `count` to how many they are. */
static int take_options(int *count, char **arguments, vastpix_options *options) {
    int kept = 0;
    bool options_ended = false;
    for (int i = 0; i < *count; i++) {
        char *argument = arguments[i];
        if (options_ended || argument[0] != '-') {
            arguments[kept++] = argument;
        } else if (!strcmp(argument, "--")) {
            options_ended = true;
        } else if (!strcmp(argument, "--explain")) {
            options->explain = print_line;
        } else if (is_option(argument, "--device") || is_option(argument, "--threads") ||
                   is_option(argument, "--memory")) {
            const char *equals = strchr(argument, '=');
            if (!equals && ++i == *count)
                return usage_error("%s needs a value", argument);
            if (set_option(argument, equals ? equals + 1 : arguments[i], options))
                return EXIT_USAGE;
        } else if (strcmp(argument, "--quiet") != 0) {
            return usage_error(
                "run has no option '%s'; it has --device, --threads, --memory, --explain and --quiet",
                argument);
        }
    }
    *count = kept;
    return EXIT_DONE;
}

int run_command(int count, char **arguments) {
    vastpix_options options = VASTPIX_OPTIONS_INIT;
    options.progress = cancel_if_interrupted;
    if (take_options(&count, arguments, &options))
        return EXIT_USAGE;
    if (count < 2)
        return usage_error("run needs an input file and an output file, then the steps");
    vastpix_error error;
    vastpix_pipeline *pipeline;
    if (vastpix_pipeline_from_words((const char *const *)arguments + 2, count - 2, &pipeline, &error))
        return report(&error);

    /* Here a further input's name is its path. */
    vastpix_input *inputs = calloc(count, sizeof *inputs);
    options.inputs = inputs;
    for (const char *name; inputs && (name = vastpix_pipeline_input(pipeline, options.input_count));)
        inputs[options.input_count++] = (vastpix_input){.name = name, .path = name};
    catch_interrupts();
    int status =
        vastpix_run_file(pipeline, arguments[0], arguments[1], &options, &error) ? report(&error) : EXIT_DONE;
    free(inputs);
    vastpix_pipeline_free(pipeline);
    return status;
}
