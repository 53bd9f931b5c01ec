/* The vastpix command. It uses only the library's public header. */
#ifndef CLI_H
#define CLI_H

#include "vastpix.h"

#include <jansson.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_INTERRUPTED = 130 };

/* Each takes the arguments after its name, and returns the exit status. */
int run_command(int count, char **arguments);
int new_command(int count, char **arguments);
int info_command(int count, char **arguments);
int compare_command(int count, char **arguments);
int ops_command(int count, char **arguments);
int devices_command(int count, char **arguments);
int bench_command(int count, char **arguments);

typedef struct {
    vastpix_options options;
    bool explain, quiet, json, signal, streams;
    const char *type;
    double seconds;
    vastpix_output also[16];
} command_line;

/* What a command does, which decides the options that it has. */
enum { RUNS = 1, READS = 2, WRITES = 4, DESCRIBES = 8, MEASURES = 16 };

/* Moves the other arguments to the front, and sets `count` to how many they are. Returns an exit status. */
int take_options(const char *command, unsigned kinds, int *count, char **arguments, command_line *line);

/* Once it is started, the bar is drawn if standard error is a terminal. Hide it before printing there. */
void start_progress(void);
void show_progress(double fraction, int64_t samples);
void hide_progress(void);

/* Both print to standard error and return the exit status. */
int usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
int report(const vastpix_error *error);

/* Takes over the value, which is NULL if it could not be made. */
vastpix_status print_json(json_t *value, size_t flags, vastpix_error *error);

/* Selects a series, and gives its description; or NULL. */
json_t *describe_series(vastpix_reader *reader, const vastpix_options *options, vastpix_error *error);
/* Fills in the error, and returns its status. */
vastpix_status fail(vastpix_error *error, vastpix_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Seconds on a clock that only goes forward. */
double now(void);

/* Calls `work` for each index below `count`, on up to `threads` threads. */
void in_parallel(int threads, int count, void (*work)(void *context, int index), void *context);

/* From now on Ctrl-C and SIGTERM only make `interrupted` true, so that the output can be cleaned up. A second
 * signal, or a second without an answer, ends the process at once. */
void catch_interrupts(void);
bool interrupted(void);

/* Decimal digits and nothing else. */
bool parse_whole_number(const char *text, uint64_t *number);
/* The name of a type that an input may have. */
bool parse_type(const char *text, vastpix_type *type);

/* Uniform over an integer type's range, or from 0 to 1. `words` has room to round `bytes` up. */
void make_noise(vastpix_type type, uint64_t *words, size_t bytes, uint64_t *state);

/* The pixels of this shape that make a convenient buffer. */
int64_t pixels_per_run(const vastpix_shape *shape);
size_t pixel_bytes(const vastpix_shape *shape);
void print_shape(const vastpix_shape *shape);

#endif
