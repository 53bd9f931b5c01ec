/* vastpix run */
#include "cli.h"

#include <stdio.h>
#include <stdlib.h>

static bool on_progress(void *context, double fraction, int64_t samples) {
    (void)context;
    show_progress(fraction, samples);
    return interrupted();
}

static void print_line(void *context, const char *line) {
    (void)context;
    hide_progress();
    fprintf(stderr, "%s\n", line);
}

static void print_failure(void *context, const vastpix_error *error) {
    (void)context;
    hide_progress();
    fprintf(stderr, "vastpix: %s\n", error->message);
}

int run_command(int count, char **arguments) {
    command_line line;
    if (take_options("run", RUNS | READS | WRITES, &count, arguments, &line))
        return EXIT_USAGE;
    if (count < 2)
        return usage_error("run needs an input file and an output file, or two folders, then the steps");
    const char *input = arguments[0], *output = arguments[1];
    size_t step;
    if (!vastpix_is_folder(input) && !line.options.format && !vastpix_step_find(output, &step, NULL))
        return usage_error("'%s' is a step; name the output file before the steps", output);
    if (vastpix_is_folder(output) && !vastpix_is_folder(input))
        return usage_error("%s is a folder, but %s is not; name a file in it", output, input);
    vastpix_error error;
    vastpix_pipeline *pipeline;
    if (vastpix_pipeline_from_words((const char *const *)arguments + 2, count - 2, &pipeline, &error))
        return report(&error);

    vastpix_options *options = &line.options;
    options->progress = on_progress;
    options->explain = line.explain ? print_line : NULL;
    options->file_failed = print_failure;
    /* Here a further input's name is its path. */
    vastpix_input *inputs = calloc(count, sizeof *inputs);
    options->inputs = inputs;
    for (const char *name; inputs && (name = vastpix_pipeline_input(pipeline, options->input_count));)
        inputs[options->input_count++] = (vastpix_input){.name = name, .path = name};
    catch_interrupts();
    if (!line.quiet && !line.streams)
        start_progress();
    vastpix_status status =
        (line.streams               ? vastpix_run_stream
         : vastpix_is_folder(input) ? vastpix_run_folder
                                    : vastpix_run_file)(pipeline, input, output, options, &error);
    hide_progress();
    free(inputs);
    vastpix_pipeline_free(pipeline);
    return status ? report(&error) : EXIT_DONE;
}
