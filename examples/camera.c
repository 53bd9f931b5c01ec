/* A camera loop: the job is prepared once, and each frame then costs no parsing, planning or allocation.
 * cc camera.c $(pkg-config --cflags --libs vastpix) */
#include <stdio.h>
#include <string.h>
#include <vastpix.h>

enum { WIDTH = 640, HEIGHT = 480, FRAMES = 100, BUFFERS = 2 };

/* Stands in for a camera's driver: dust everywhere, and in every 40th frame a flaw. */
static void grab(uint8_t *pixels, int frame) {
    memset(pixels, 40, (size_t)WIDTH * HEIGHT);
    for (int i = frame; i < WIDTH * HEIGHT; i += 997)
        pixels[i] = 255;
    for (size_t y = 200; y < 220 && frame % 40 == 0; y++)
        memset(pixels + y * WIDTH + frame, 220, 20);
}

int main(void) {
    static uint8_t buffers[BUFFERS][WIDTH * HEIGHT], flaws[WIDTH * HEIGHT];
    vastpix_array in = vastpix_image(buffers[0], VASTPIX_U8, WIDTH, HEIGHT, 1);
    const vastpix_array out = vastpix_image(flaws, VASTPIX_U8, WIDTH, HEIGHT, 1);
    vastpix_pipeline *pipeline = NULL;
    vastpix_job *job = NULL;
    vastpix_error error;
    bool failed =
        vastpix_pipeline_parse("gaussian sigma=2 threshold level=130 despeckle min=50", &pipeline, &error) ||
        vastpix_job_prepare(pipeline, &in, &out, NULL, &job, &error);
    for (int frame = 0; frame < FRAMES && !failed; frame++) {
        in.data = buffers[frame % BUFFERS];
        grab(in.data, frame);
        failed = vastpix_job_run(job, &in, &out, NULL, &error);
        if (!failed && memchr(flaws, 255, sizeof flaws))
            printf("a flaw in frame %d\n", frame);
    }
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    vastpix_job_free(job);
    vastpix_pipeline_free(pipeline);
    return failed;
}
