/* Plots an f32 signal before (grey) and after (red) filtering. Usage: plot BEFORE AFTER OUTPUT
 * Each column shows the range of the samples that fall into it; the values run from 0 to 255. */
#include <vastpix.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 1200, HEIGHT = 512 };
static uint8_t picture[HEIGHT][WIDTH][3];

static vastpix_status draw(vastpix_reader *reader, const uint8_t colour[3], vastpix_error *error) {
    vastpix_shape shape = vastpix_reader_shape(reader);
    if (!shape.is_signal || shape.type != VASTPIX_F32) {
        *error = (vastpix_error){VASTPIX_ERROR_USAGE, "the inputs must be f32 signals"};
        return error->status;
    }
    for (int64_t x = 0, done = 0; x < WIDTH; x++) {
        float low = 255, high = 0, samples[1024];
        for (int64_t left; (left = (x + 1) * shape.width / WIDTH - done) > 0;) {
            int64_t count = left < 1024 ? left : 1024;
            if (vastpix_reader_read(reader, samples, count, error))
                return error->status;
            for (int64_t i = 0; i < count; i++) {
                low = fminf(low, fmaxf(samples[i], 0));
                high = fmaxf(high, fminf(samples[i], 255));
            }
            done += count;
        }
        for (int y = (int)(2 * low); y <= (int)(2 * high); y++)
            memcpy(picture[HEIGHT - 1 - y][x], colour, 3);
    }
    return VASTPIX_OK;
}

int main(int count, char **arguments) {
    static const uint8_t colours[2][3] = {{190, 190, 190}, {200, 30, 30}};
    vastpix_error error = {VASTPIX_ERROR_USAGE, "usage: plot BEFORE AFTER OUTPUT"};
    bool failed = count != 4;
    memset(picture, 255, sizeof picture);
    for (int i = 0; i < 2 && !failed; i++) {
        vastpix_reader *reader;
        failed = vastpix_reader_open(arguments[1 + i], &reader, &error) || draw(reader, colours[i], &error);
        vastpix_reader_close(reader);
    }
    vastpix_writer *writer = NULL;
    failed = failed ||
             vastpix_writer_open(arguments[3], &(vastpix_shape){WIDTH, HEIGHT, 3, VASTPIX_U8, false}, &writer,
                                 &error) ||
             vastpix_writer_write(writer, picture, (int64_t)WIDTH * HEIGHT, &error) ||
             vastpix_writer_commit(writer, &error);
    if (failed)
        fprintf(stderr, "plot: %s\n", error.message);
    vastpix_writer_close(writer);
    return failed;
}
