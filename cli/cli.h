/* The vastpix command. It uses only the library's public header. */
#ifndef CLI_H
#define CLI_H

#include "vastpix.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_INTERRUPTED = 130 };

/* Each takes the arguments after its name, and returns the exit status. */
int run_command(int count, char **arguments);
int new_command(int count, char **arguments);
int info_command(int count, char **arguments);
int compare_command(int count, char **arguments);
int ops_command(int count, char **arguments);
int devices_command(int count, char **arguments);

typedef struct {
    vastpix_options options;
    bool explain, quiet, json;
} command_line;

/* What a command does, which decides the options that it has. */
enum { RUNS = 1, READS = 2, WRITES = 4, DESCRIBES = 8 };

/* Moves the other arguments to the front, and sets `count` to how many they are. Returns an exit status. */
int take_options(const char *command, unsigned kinds, int *count, char **arguments, command_line *line);

/* After the first, the second draws a bar if standard error is a terminal. Hide it before printing there. */
void start_progress(void);
void show_progress(double fraction, int64_t samples);
void hide_progress(void);

/* Both print to standard error and return the exit status. */
int usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
int report(const vastpix_error *error);

/* From now on Ctrl-C and SIGTERM only make `interrupted` true, so that the output can be cleaned up. A second
 * signal, or a second without an answer, ends the process at once. */
void catch_interrupts(void);
bool interrupted(void);

/* Decimal digits and nothing else. */
bool parse_whole_number(const char *text, uint64_t *number);

/* The pixels of this shape that make a convenient buffer. */
int64_t pixels_per_run(const vastpix_shape *shape);
size_t pixel_bytes(const vastpix_shape *shape);
void print_shape(const vastpix_shape *shape);

#endif
