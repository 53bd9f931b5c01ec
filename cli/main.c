#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "vastpix filters signals, images and volumes of any size, with the same bits on a GPU and a CPU.\n"
    "\n"
    "  vastpix run INPUT OUTPUT [PIPELINE...]   filter a file or a folder; without steps, convert it\n"
    "  vastpix new OUTPUT width=W [height=H [depth=D]] [channels=1] [type=u8] [value=0 | seed=N]\n"
    "                                           a constant or noise; without a height, a signal\n"
    "  vastpix info FILE [--json]               axes, sizes, type, spacing, channel names and levels\n"
    "  vastpix compare A B                      exit 0 if the samples are the same, 1 if not\n"
    "  vastpix ops [STEP]                       the steps and their parameters\n"
    "  vastpix devices                          what can run here\n"
    "  vastpix bench [PIPELINE...]              this machine's speed for each step, beside its copy speed\n"
    "\n"
    "Options of run, anywhere on the line:\n"
    "  --device auto|cpu|cuda[:N]   default $VASTPIX_DEVICE, else auto\n"
    "  --threads N                  default: all usable cores\n"
    "  --memory SIZE                the budget for the host and the GPU each, such as 512M or 2G\n"
    "  --explain                    print the device, tiles, kernels and times\n"
    "  --stream                     frames or a signal without an end; each result is written at once\n"
    "  --quiet                      print no warnings and no progress bar\n"
    "  --column NAME|N,...|all      the columns of a table that make the signal\n"
    "  --decimal point|comma        for a table that does not show which it uses\n"
    "  --raw [WxH[xC]:]TYPE         the input is bare samples, such as 640x480:u16\n"
    "  --page N                     one page of a stack, from 1\n"
    "  --series N                   one array of a file that holds several, from 1\n"
    "  --level N                    one level of a pyramid, from 0\n"
    "  --labels                     the input's values name objects or classes\n"
    "  --axes LETTERS               the input's axes, slowest first, such as zyx; default: what it declares\n"
    "  --planes                     filter each plane of a volume alone\n"
    "  --format EXT                 the output's format, for a folder or for '-'\n"
    "  --compress none|deflate|zstd|lzw|jpeg|blosc   default none for TIFF, and zstd for Zarr\n"
    "  --pyramid, --no-pyramid      write levels for viewers; default: if the input has them\n"
    "  --tile N|none                the side of the output's tiles\n"
    "  --chunks WxHxD               of a Zarr output; default: the input's\n"
    "  --zarr 2|3                   its version; default 3\n"
    "  --rate HZ                    of a WAV or Y4M output; default: the input's\n"
    "  --alpha keep|filter|drop     default keep: alpha goes past the steps\n"
    "  --nodata V|none              the value of missing samples; default: what each input declares\n"
    "  --palette keep|expand        whether samples keep their stored values, or become colours\n"
    "  --metadata none|all          read and write no metadata; or copy EXIF too\n"
    "  --also NAME=FILE             also write the result of the step that has name=NAME\n"
    "  --preview FILE.png           also write a small picture, or a plot of a signal\n"
    "'-' is standard input or output.\n"
    "\n"
    "Options of bench, besides --device, --threads and --json:\n"
    "  --type u8|u16|i16|i32|f32|f64   the pipeline's input; default u8\n"
    "  --signal                     that input is a signal, not an image\n"
    "  --seconds S                  about how long each rate is timed; default 0.05\n"
    "  --memory SIZE                the most that its arrays take, on the host and the GPU each\n"
    "\n"
    "Example:\n"
    "  vastpix run photo.jpg edges.png gray median size=3 roberts threshold level=otsu\n"
    "\n"
    "Exit status: 0 done, 1 the job failed, 2 the call is wrong, 130 interrupted.\n";

/* About the last step that the line names, or else about the command. */
static int print_help(int count, char **arguments) {
    size_t step;
    while (count--)
        if (!vastpix_step_find(arguments[count], &step, NULL))
            return ops_command(1, arguments + count);
    fputs(help, stdout);
    return EXIT_DONE;
}

static int dispatch(int count, char **arguments) {
    static const struct {
        const char *name;
        int (*run)(int count, char **arguments);
    } commands[] = {{"run", run_command},         {"new", new_command}, {"info", info_command},
                    {"compare", compare_command}, {"ops", ops_command}, {"devices", devices_command},
                    {"bench", bench_command}};
    if (count == 0) {
        fputs(help, stderr);
        return EXIT_USAGE;
    }
    for (int i = 0; i < count && strcmp(arguments[i], "--") != 0; i++)
        if (!strcmp(arguments[i], "--help") || !strcmp(arguments[i], "-h") || !strcmp(arguments[0], "help"))
            return print_help(count, arguments);
    if (!strcmp(arguments[0], "--version")) {
        printf("vastpix %s\n", vastpix_version());
        return EXIT_DONE;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (!strcmp(arguments[0], commands[i].name))
            return commands[i].run(count - 1, arguments + 1);
    return usage_error("there is no command '%s'; start with run, new, info, compare, ops, devices or bench",
                       arguments[0]);
}

int main(int count, char **arguments) {
    /* A file size limit or a closed pipe then fails the write, which is reported, instead of killing the
     * process. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    int status = dispatch(count - 1, arguments + 1);
    if (fflush(stdout) || ferror(stdout)) {
        fprintf(stderr, "vastpix: cannot write to standard output: %s\n", strerror(errno));
        return status ? status : EXIT_FAILED;
    }
    return status;
}
