/* vastpix_tests [--gpu | --stand-in] [--shard I/N] [--seed N] [--most-tiles N] [GROUP...] */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WITH_GPU = 1, WITHOUT_GPU = 2, ALWAYS = 3 };
#define GROUPS(X) \
    X(examples, ALWAYS) \
    X(conformance, ALWAYS) \
    X(medians, ALWAYS) \
    X(windows, ALWAYS) \
    X(regions, ALWAYS) \
    X(objects, ALWAYS) \
    X(formulas, ALWAYS) \
    X(fusion, WITH_GPU) \
    X(races, WITH_GPU) \
    X(invariance, ALWAYS) \
    X(volumes, ALWAYS) \
    X(rasters, ALWAYS) \
    X(live, ALWAYS) \
    X(graphs, WITH_GPU) \
    X(kernels, WITH_GPU) \
    X(faults, ALWAYS) \
    X(threads, ALWAYS) \
    X(injection, stand_in ? WITH_GPU : WITHOUT_GPU) \
    X(large, ALWAYS) \
    X(gpu, WITH_GPU) \
    X(pipes, WITHOUT_GPU) \
    X(api, WITHOUT_GPU) \
    X(planner, WITHOUT_GPU) \
    X(frames, WITHOUT_GPU) \
    X(compile, WITHOUT_GPU) \
    X(old_architectures, WITHOUT_GPU) \
    X(new_architectures, WITHOUT_GPU)

#define DECLARE(name, when) extern const test_group name##_tests;
GROUPS(DECLARE)

const backend *backends;
bool stand_in;
int64_t most_tiles;
static long shard, shard_count = 1;
static uint64_t seed;

bool is_my_turn(void) {
    static long turn;
    return turn++ % shard_count == shard;
}

uint64_t case_seed(uint64_t number) {
    uint64_t state = number + (seed << 32);
    return random_bits(&state);
}

static void choose_backends(bool gpu) {
    static backend list[8] = {{"cuda", NULL, true}, {"cuda", NULL, false}};
    for (size_t i = 0; !gpu && vastpix_isa(i); i++)
        list[i] = (backend){"cpu", vastpix_isa(i), false};
    backends = list;
}

static bool is_wanted(const char *group, char **names) {
    for (char **name = names; *name; name++)
        if (!strcmp(*name, group))
            return true;
    return !*names;
}

int main(int count, char **arguments) {
    bool gpu = false;
    int next = 1;
    for (char *end; next < count && arguments[next][0] == '-'; next++) {
        if (!strcmp(arguments[next], "--gpu")) {
            gpu = true;
        } else if (!strcmp(arguments[next], "--stand-in")) {
            gpu = stand_in = true;
        } else if (!strcmp(arguments[next], "--seed") && next + 1 < count) {
            seed = strtoull(arguments[++next], NULL, 10);
        } else if (!strcmp(arguments[next], "--most-tiles") && next + 1 < count) {
            most_tiles = vp_max(strtol(arguments[++next], NULL, 10), 0);
        } else if (!strcmp(arguments[next], "--shard") && next + 1 < count &&
                   strchr(arguments[next + 1], '/')) {
            shard = strtol(arguments[++next], &end, 10);
            shard_count = vp_max(strtol(end + 1, NULL, 10), 1);
        } else {
            fprintf(stderr, "usage: vastpix_tests [--gpu | --stand-in] [--shard I/N] [--seed N] "
                            "[--most-tiles N] [GROUP...]\n");
            return 2;
        }
    }
    choose_backends(gpu);
    vastpix_device_info device;
    if (gpu && vastpix_device(1, &device) && !device.usable) {
        fprintf(stderr, "no GPU case can run: %s\n", device.description);
        return 1;
    }
    if (gpu && stand_in != !strncmp(device.description, "stand-in", strlen("stand-in"))) {
        fprintf(stderr, "--gpu needs a real GPU, and --stand-in the stand-in driver; this is %s\n",
                device.description);
        return 1;
    }
    if (gpu)
        start_gpu();
    int failures = 0, groups = 0;
#define RUN(name, when) \
    if (((when) & (gpu ? WITH_GPU : WITHOUT_GPU)) && is_wanted(#name, arguments + next) && ++groups) \
        failures += _cmocka_run_group_tests(#name, name##_tests.tests, name##_tests.count, NULL, NULL);
    GROUPS(RUN)
    if (gpu)
        printf("%s kernel launches: %lld\n", stand_in ? "Stand-in" : "GPU", (long long)gpu_launches());
    vastpix_release_memory();
    return failures || !groups || (gpu && !gpu_launches());
}
