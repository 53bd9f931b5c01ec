#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int usage_error(const char *format, ...) {
    char text[1000], shown[4 * sizeof text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vastpix_escape(shown, sizeof shown, text);
    fprintf(stderr, "vastpix: %s (see vastpix --help)\n", shown);
    return EXIT_USAGE;
}

int report(const vastpix_error *error) {
    if (error->status == VASTPIX_CANCELLED || interrupted()) {
        fputs("vastpix: interrupted; no unfinished output was left\n", stderr);
        return EXIT_INTERRUPTED;
    }
    fprintf(stderr, "vastpix: %s\n", error->message);
    return error->status == VASTPIX_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

vastpix_status fail(vastpix_error *error, vastpix_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return error->status = status;
}

vastpix_status print_json(json_t *value, size_t flags, vastpix_error *error) {
    char *text = value ? json_dumps(value, flags) : NULL;
    json_decref(value);
    if (!text)
        return fail(error, VASTPIX_ERROR_MEMORY,
                    "cannot make the JSON: a name is not UTF-8, or memory ran out");
    puts(text);
    free(text);
    return VASTPIX_OK;
}

json_t *describe_series(vastpix_reader *reader, const vastpix_options *options, vastpix_error *error) {
    const char *text;
    if (vastpix_reader_describe(reader, options, &text, error))
        return NULL;
    json_t *about = json_loads(text, 0, NULL);
    if (!about)
        fail(error, VASTPIX_ERROR_MEMORY, "out of memory");
    return about;
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static volatile sig_atomic_t signalled;

static void on_signal(int number) {
    (void)number;
    if (signalled)
        _exit(EXIT_INTERRUPTED);
    signalled = 1;
    alarm(1);
}

void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
}

bool interrupted(void) {
    return signalled;
}

bool parse_whole_number(const char *text, uint64_t *number) {
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return *text && !text[strspn(text, "0123456789")] && !errno;
}

bool parse_type(const char *text, vastpix_type *type) {
    for (*type = VASTPIX_U8; *type <= VASTPIX_F64; ++*type)
        if (!strcmp(vastpix_type_name(*type), text))
            return true;
    return false;
}

size_t pixel_bytes(const vastpix_shape *shape) {
    return vastpix_type_size(shape->type) * shape->channels;
}

int64_t pixels_per_run(const vastpix_shape *shape) {
    return (int64_t)((1 << 20) / pixel_bytes(shape));
}

void print_shape(const vastpix_shape *shape) {
    if (shape->is_signal)
        printf("a signal of %" PRId64 " samples", shape->width);
    else
        printf("%" PRId64 "x%" PRId64, shape->width, shape->height);
    printf(", %d channel%s, %s", shape->channels, shape->channels == 1 ? "" : "s",
           vastpix_type_name(shape->type));
}
