/* Draws a test scene with the C API: rippled and grainy rings on a ramp, with speckle. Usage: scene OUTPUT
 * WIDTH HEIGHT SHIFT SHIFT moves the rings. A height of 1 gives an f32 signal. */
#include <vastpix.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double brightness(int64_t x, int64_t y, const vastpix_shape *shape, double shift) {
    uint64_t noise = (uint64_t)(y * shape->width + x + 1) * 0x9E3779B97F4A7C15U;
    noise = (noise ^ noise >> 31) * 0xBF58476D1CE4E5B9U >> 40;
    double u = (double)x / (double)shape->width, v = (double)y / (double)shape->width;
    double across = fmod(5 * u + shift, 1) - 0.5, down = fmod(5 * v, 1) - 0.5;
    double distance = shape->is_signal ? fabs(across) : hypot(across, down);
    if (noise % 4000 == 0)
        return 255;
    double ripple = 4 * sin(60 * distance), grain = (double)(noise >> 22);
    return 30 + 70 * u + (distance < 0.15 + 0.1 * v ? 130 + grain : distance < 0.4 ? 50 + ripple : 0);
}

static vastpix_status draw(vastpix_writer *writer, const vastpix_shape *shape, double shift, void *row,
                           vastpix_error *error) {
    for (int64_t y = 0; y < shape->height; y++) {
        for (int64_t x = 0; x < shape->width; x++) {
            double value = fmin(brightness(x, y, shape, shift), 255);
            if (shape->is_signal)
                ((float *)row)[x] = (float)value;
            else
                ((uint8_t *)row)[x] = (uint8_t)value;
        }
        if (vastpix_writer_write(writer, row, shape->width, error))
            return error->status;
    }
    return vastpix_writer_commit(writer, error);
}

int main(int count, char **arguments) {
    if (count != 5) {
        fputs("usage: scene OUTPUT WIDTH HEIGHT SHIFT\n", stderr);
        return 2;
    }
    int64_t width = strtoll(arguments[2], NULL, 10), height = strtoll(arguments[3], NULL, 10);
    vastpix_shape shape = {.width = width,
                           .height = height,
                           .channels = 1,
                           .type = height == 1 ? VASTPIX_F32 : VASTPIX_U8,
                           .is_signal = height == 1};
    vastpix_error error = {.status = VASTPIX_ERROR_MEMORY, .message = "out of memory"};
    vastpix_writer *writer;
    void *row = vastpix_writer_open(arguments[1], &shape, NULL, &writer, &error)
                    ? NULL
                    : calloc(width, sizeof(float));
    bool failed = !row || draw(writer, &shape, strtod(arguments[4], NULL), row, &error);
    if (failed)
        fprintf(stderr, "scene: %s\n", error.message);
    free(row);
    vastpix_writer_close(writer);
    return failed;
}
