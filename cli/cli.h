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
