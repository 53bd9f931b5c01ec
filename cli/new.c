/* vastpix new */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH, HEIGHT, DEPTH, CHANNELS, SEED, TYPE, VALUE, KEY_COUNT };
static const char *const keys[KEY_COUNT] = {
    "width=", "height=", "depth=", "channels=", "seed=", "type=", "value="};

typedef struct {
    vastpix_shape shape;
    const char *fill[2]; /* a pipeline, unless the samples are noise */
    uint64_t seed;
} recipe;

static int parse_recipe(int count, char **arguments, recipe *made) {
    const char *given[KEY_COUNT] = {NULL};
    uint64_t numbers[TYPE] = {[HEIGHT] = 1, [CHANNELS] = 1};
    for (int i = 0; i < count; i++) {
        int key = 0;
        while (key < KEY_COUNT && strncmp(arguments[i], keys[key], strlen(keys[key])) != 0)
            key++;
        if (key == KEY_COUNT)
            return usage_error(
                "new takes width=, height=, depth=, channels=, type=, and value= or seed=, not '%s'",
                arguments[i]);
        if (given[key])
            return usage_error("%s is given twice", keys[key]);
        given[key] = arguments[i] + strlen(keys[key]);
        if (key < TYPE && (!parse_whole_number(given[key], &numbers[key]) || (key != SEED && !numbers[key])))
            return usage_error("%s is not valid; give a whole number%s", arguments[i],
                               key == SEED ? "" : " from 1");
        if (key == VALUE)
            made->fill[1] = arguments[i];
    }
    if (!given[WIDTH])
        return usage_error("new needs width=");
    if (given[DEPTH] && !given[HEIGHT])
        return usage_error("depth= needs height=");
    if (given[SEED] && given[VALUE])
        return usage_error("give value= for a constant or seed= for noise, not both");
    if (numbers[WIDTH] > INT64_MAX || numbers[HEIGHT] > INT64_MAX || numbers[DEPTH] > INT64_MAX ||
        numbers[CHANNELS] > INT32_MAX)
        return usage_error("the size is over the limit of 2^40 a side and 1024 channels");
    vastpix_type type = VASTPIX_U8;
    if (given[TYPE] && !parse_type(given[TYPE], &type))
        return usage_error("type=%s is not valid; choose from u8, u16, i16, i32, f32, f64", given[TYPE]);
    made->shape = (vastpix_shape){.width = (int64_t)numbers[WIDTH],
                                  .height = (int64_t)numbers[HEIGHT],
                                  .channels = (int32_t)numbers[CHANNELS],
                                  .type = type,
                                  .is_signal = !given[HEIGHT],
                                  .depth = (int64_t)numbers[DEPTH]};
    made->seed = numbers[SEED];
    made->fill[0] = given[SEED] ? NULL : "fill";
    return EXIT_DONE;
}

static vastpix_status make_constant(const recipe *made, void *pixels, vastpix_error *error) {
    vastpix_pipeline *pipeline;
    if (vastpix_pipeline_from_words(made->fill, made->fill[1] ? 2 : 1, &pipeline, error))
        return error->status;
    vastpix_array run =
        vastpix_signal(pixels, made->shape.type, pixels_per_run(&made->shape), made->shape.channels);
    vastpix_options options = VASTPIX_OPTIONS_INIT;
    options.device = "cpu";
    vastpix_status status = vastpix_run(pipeline, &run, &run, &options, error);
    vastpix_pipeline_free(pipeline);
    return status;
}

static vastpix_status write_samples(recipe *made, vastpix_writer *writer, void *pixels,
                                    vastpix_error *error) {
    if (made->fill[0] && make_constant(made, pixels, error))
        return error->status;
    int64_t run = pixels_per_run(&made->shape);
    for (int64_t left = made->shape.width * made->shape.height * (made->shape.depth ? made->shape.depth : 1);
         left > 0; left -= run) {
        int64_t count = left < run ? left : run;
        if (!made->fill[0])
            make_noise(made->shape.type, pixels, count * pixel_bytes(&made->shape), &made->seed);
        if (interrupted())
            return error->status = VASTPIX_CANCELLED;
        if (vastpix_writer_write(writer, pixels, count, error))
            return error->status;
    }
    return vastpix_writer_commit(writer, error);
}

int new_command(int count, char **arguments) {
    recipe made = {0};
    command_line line;
    if (take_options("new", WRITES, &count, arguments, &line))
        return EXIT_USAGE;
    if (count < 1)
        return usage_error("new needs an output file, then width=");
    if (parse_recipe(count - 1, arguments + 1, &made))
        return EXIT_USAGE;
    vastpix_error error = {.status = VASTPIX_ERROR_MEMORY, .message = "out of memory"};
    vastpix_writer *writer;
    catch_interrupts();
    if (vastpix_writer_open(arguments[0], &made.shape, &line.options, &writer, &error))
        return report(&error);
    void *pixels = malloc(pixels_per_run(&made.shape) * pixel_bytes(&made.shape) + sizeof(uint64_t));
    int status = !pixels || write_samples(&made, writer, pixels, &error) ? report(&error) : EXIT_DONE;
    free(pixels);
    vastpix_writer_close(writer);
    return status;
}
