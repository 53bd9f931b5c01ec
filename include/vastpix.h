/* vastpix: filters for images and signals of any size, with the same bits on a GPU and a CPU.
 *
 *     vastpix_array in = vastpix_image(pixels, VASTPIX_U8, width, height, 1);
 *     vastpix_array out = vastpix_image(edges, VASTPIX_U8, width, height, 1);
 *     vastpix_error error;
 *     if (vastpix_filter("median size=3 roberts", &in, &out, NULL, &error))
 *         fprintf(stderr, "%s\n", error.message);
 *
 * The library never prints, aborts or exits. Any function may be called from any thread. A pipeline may be
 * shared between threads; a reader, writer, job or stream may not. Every `options` and `error` argument may
 * be NULL.
 *
 * Before it opens a file, the library fills any of the descriptors 0 to 2 that is closed with one that can be
 * neither read nor written, so that what the program prints never lands in a file.
 */
#ifndef VASTPIX_H
#define VASTPIX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VASTPIX_VERSION "0.2.0"
#define VASTPIX_API __attribute__((visibility("default")))

/* The version of the library that is running, which may be newer than VASTPIX_VERSION. */
VASTPIX_API const char *vastpix_version(void);

/* ---- Errors ---- */

typedef enum {
    VASTPIX_OK = 0,
    VASTPIX_ERROR_USAGE,  /* the call is wrong: pipeline text, shapes, options or a limit */
    VASTPIX_ERROR_MEMORY, /* host or GPU memory ran out */
    VASTPIX_ERROR_FILE,   /* a file is missing, corrupt or cannot be written */
    VASTPIX_ERROR_DEVICE, /* the GPU is unavailable or failed */
    VASTPIX_CANCELLED     /* the progress callback asked to stop */
} vastpix_status;

/* Written only when a call fails. The message names the cause and the remedy. */
typedef struct {
    vastpix_status status;
    char message[1020];
} vastpix_error;

/* Copies as much of `text` as fits `size` bytes, with an escape such as \x1b for each byte that is no part of
 * a printable letter in UTF-8. Messages and warnings show names and text from files in this way. */
VASTPIX_API void vastpix_escape(char *to, size_t size, const char *text);

/* ---- Arrays ---- */

typedef enum {
    VASTPIX_U8,
    VASTPIX_U16,
    VASTPIX_I16,
    VASTPIX_I32,
    VASTPIX_F32,
    VASTPIX_F64,
    VASTPIX_I64 /* a histogram's counts; never an input */
} vastpix_type;

/* "u8" to "i64", and the bytes of one sample; NULL and 0 for a value that is no type. */
VASTPIX_API const char *vastpix_type_name(vastpix_type type);
VASTPIX_API size_t vastpix_type_size(vastpix_type type);

typedef struct {
    int64_t width;  /* a signal's length */
    int64_t height; /* 1 for a signal */
    int32_t channels;
    vastpix_type type;
    bool is_signal; /* windows have height 1 */
    int64_t depth;  /* the planes of a volume; 0 if there is no z axis */
    int64_t batch;  /* how many of all this there are, each of which is filtered alone; 0 if there is no such
                       axis */

    /* Which samples are missing, and so never contribute to a result. Among floats, NaN is then missing too.
     */
    double no_data; /* with `has_no_data`: those that have this value */
    int32_t
        mask_channels; /* those that the array's mask marks. It has 1 or `channels`; 0 if there is no mask */
    bool has_no_data;
} vastpix_shape;

/* A description of memory that the caller owns. Strides are in bytes, and may be negative. */
typedef struct vastpix_array {
    void *data; /* channel 0 of the top-left pixel of the first plane */
    vastpix_shape shape;
    int64_t row_stride, pixel_stride, channel_stride;
    bool on_gpu; /* `data` is CUDA device memory in the device's primary context (cudaMalloc's is) */
    int64_t plane_stride, batch_stride;
    const struct vastpix_array *mask; /* u8 of the same size, not 0 where a sample is missing; or NULL */
} vastpix_array;

/* Describe packed host memory. Change the strides or `on_gpu` afterwards for anything else. */
VASTPIX_API vastpix_array vastpix_packed(const void *data, vastpix_shape shape);
VASTPIX_API vastpix_array vastpix_image(const void *data, vastpix_type type, int64_t width, int64_t height,
                                        int32_t channels);
VASTPIX_API vastpix_array vastpix_signal(const void *data, vastpix_type type, int64_t length,
                                         int32_t channels);

/* ---- Options ---- */

/* What `other=NAME`, or any other operand in a pipeline, refers to. Set one of `array` and `path`. */
typedef struct {
    const char *name;
    const vastpix_array *array;
    const char *path;
    const char *description; /* of the array, as in the options; or NULL */
} vastpix_input;

/* A step's result, by the name that its name= gives, and the file that it goes to. */
typedef struct {
    const char *name, *path;
} vastpix_output;

/* Bytes that may travel between machines, to memory that is aligned as malloc's. Release the data of one that
 * a function has made with free, even after a failure. */
typedef struct {
    void *data;
    size_t bytes;
} vastpix_message;

/* Start from VASTPIX_OPTIONS_INIT: a zero field means its default. */
typedef struct {
    size_t size;        /* sizeof(vastpix_options), so that the struct can grow */
    const char *device; /* "auto", "cpu", "cuda" or "cuda:N"; default $VASTPIX_DEVICE, else "auto" */
    const char *isa;    /* a CPU instruction set; default $VASTPIX_ISA, else the best one here */
    int64_t threads;    /* default: the cores that this process may use */
    uint64_t memory;    /* the budget in bytes, for the host and for the GPU each */
    void *stream;       /* the cudaStream_t that orders the work on GPU arrays */
    bool wait;          /* return only when that work is done */
    int64_t tile_width, tile_height; /* upper bounds on a tile. They never change a result */
    const vastpix_input *inputs;
    size_t input_count;

    /* The callbacks are called on the calling thread. `progress` gets the part of the job that is done, from
     * 0 to 1 and as input samples, and returns true to cancel. `explain` gets one line at a time about the
     * device, tiles, kernels and times; it makes GPU jobs wait. `warn` hears of what a job could not keep or
     * had to assume, and `file_failed` of each file of a folder that failed. */
    bool (*progress)(void *context, double fraction, int64_t samples);
    void (*explain)(void *context, const char *line);
    void (*warn)(void *context, const char *message);
    void (*file_failed)(void *context, const vastpix_error *error);
    void *context;

    /* For files; each is the command's option of that name. */
    const char *column;   /* of a table: names, or numbers from 1, separated by commas; or "all" */
    const char *decimal;  /* "point" or "comma", for a table that does not show which it uses */
    const char *raw;      /* "[WxH[xC]:]TYPE": the input is bare samples */
    int64_t page;         /* from 1; default: every page, or for a reader the first */
    const char *format;   /* an extension, in place of the output's own */
    const char *compress; /* "none", "deflate", "zstd", "lzw", "jpeg" or "blosc" */
    const char *alpha;    /* "keep" (past the steps; the default), "filter" or "drop" */
    const char *preview;  /* the path for a small picture of the result */
    int64_t rate;         /* a WAV output's samples a second, or a Y4M's frames; default: the input's */

    int64_t tile_depth; /* an upper bound on the planes of a tile, along z and along a batch each */
    const char *axes;   /* of a file, slowest first, such as "zyx"; default: what it declares */
    bool planes;        /* a file's z axis is a batch axis */
    int64_t series;     /* of a file that holds several arrays, from 1; default: each */
    /* Of a writer's array, or of a main input that is an array: JSON, as vastpix_reader_describe gives it.
     * Steps take the names of batch axes and of channels from it. */
    const char *description;

    const char *nodata;   /* of files: a number, or "none"; default: what each declares */
    const char *palette;  /* "keep" or "expand"; default: data keeps its stored values, and pictures expand */
    const char *metadata; /* "none", or "all", which also copies EXIF */
    const vastpix_array *mask; /* for a writer: as in vastpix_array, on the host */
    bool reads_mask; /* a reader gives the file's mask, 1 where a sample is missing, for its samples */

    const vastpix_output *also; /* what a job on files writes beside its result; for a folder, to folders */
    size_t also_count;

    int64_t level;            /* of a pyramid that is read, from 0 */
    bool labels;              /* the main input's values name objects or classes */
    bool pyramid, no_pyramid; /* default: a result has levels if its input had */
    const char *tile;         /* the side of an output's tiles, or "none" */
    const char *chunks;       /* of a Zarr output: "WxH", "WxHxD", or sides by letter as in "t=10,x=256" */
    int64_t zarr;             /* its version, 2 or 3 */

    /* If set, vastpix_run_file leaves the computing to this; see vastpix_store_write. */
    bool (*delegate)(void *context, const char *order, vastpix_message *numbers);
} vastpix_options;

#ifdef __cplusplus
#define VASTPIX_OPTIONS_INIT \
    { \
        sizeof(vastpix_options), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, \
            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 \
    }
#else
#define VASTPIX_OPTIONS_INIT \
    { .size = sizeof(vastpix_options) }
#endif

/* ---- Pipelines ---- */

typedef struct vastpix_pipeline vastpix_pipeline;

/* Parse pipeline text, or words that are already split. An empty pipeline copies its input. */
VASTPIX_API vastpix_status vastpix_pipeline_parse(const char *text, vastpix_pipeline **pipeline,
                                                  vastpix_error *error);
VASTPIX_API vastpix_status vastpix_pipeline_from_words(const char *const *words, size_t count,
                                                       vastpix_pipeline **pipeline, vastpix_error *error);
VASTPIX_API void vastpix_pipeline_free(vastpix_pipeline *pipeline);

/* The names that vastpix_options.inputs must bind, by index from 0; NULL after the last. */
VASTPIX_API const char *vastpix_pipeline_input(const vastpix_pipeline *pipeline, size_t index);

typedef struct {
    const char *name;
    vastpix_type type; /* VASTPIX_I64 for whole numbers, else VASTPIX_F64 */
} vastpix_column;

/* If the result is a table whose columns are always the same, those by index from 0; NULL after the last, and
 * for any other result. In memory such a table is an image of f64, with a row for each of its rows. */
VASTPIX_API const vastpix_column *vastpix_pipeline_column(const vastpix_pipeline *pipeline, size_t index);

/* True if the result is a table whose rows depend on the samples, as that of measure. Such a pipeline runs
 * through vastpix_run_table, and its shape has a height of 0. */
VASTPIX_API bool vastpix_pipeline_gives_rows(const vastpix_pipeline *pipeline);

/* True if the result is a mask that threshold's type=bool has asked for as truth values. */
VASTPIX_API bool vastpix_pipeline_gives_truths(const vastpix_pipeline *pipeline);

/* True if every step from the input to the result makes a mask of a mask, as medians and morphology do. */
VASTPIX_API bool vastpix_pipeline_keeps_masks(const vastpix_pipeline *pipeline);

/* True if a step may move samples: to another place or channel, or out of an axis. */
VASTPIX_API bool vastpix_pipeline_moves_samples(const vastpix_pipeline *pipeline);

/* Names the axes of an array that has `rank` of them, slowest first: x, y and z are space, c is channels, and
 * any other letter is a batch axis. `given` is checked and copied. If that is NULL, the names follow from the
 * lengths and the pipeline, which may be NULL too; where those leave doubt, the error lists the likely
 * readings. */
enum { VASTPIX_MAX_RANK = 6 };
VASTPIX_API vastpix_status vastpix_name_axes(const vastpix_pipeline *pipeline, const int64_t *lengths,
                                             size_t rank, const char *given, char names[VASTPIX_MAX_RANK + 1],
                                             vastpix_error *error);

/* The shape and type that the pipeline makes of `input`, and how the result shows its missing samples. */
VASTPIX_API vastpix_status vastpix_pipeline_shape(const vastpix_pipeline *pipeline,
                                                  const vastpix_shape *input, const vastpix_options *options,
                                                  vastpix_shape *output, vastpix_error *error);

/* What options.description becomes in the result: its axes, and the metadata that is still true. Release the
 * JSON with free. */
VASTPIX_API vastpix_status vastpix_pipeline_describe(const vastpix_pipeline *pipeline,
                                                     const vastpix_shape *input,
                                                     const vastpix_options *options, char **json,
                                                     vastpix_error *error);

/* Filter `input` into `output`, which must have the result's shape and type, and may overlap any input.
 * If the output has a mask, that is filled in too; a result that needs one and lacks it gets a warning. On
 * failure the output's content is unspecified.
 *
 * If every array is on the GPU, the work is queued on options->stream and the call may return before it is
 * done, like a kernel launch. Otherwise, or with options->wait, the result is complete on return.
 *
 * On a stream that is capturing, the work goes into the CUDA graph, which then owns its scratch memory. Work
 * that needs the host on its way is refused before any of it is queued. */
VASTPIX_API vastpix_status vastpix_run(const vastpix_pipeline *pipeline, const vastpix_array *input,
                                       const vastpix_array *output, const vastpix_options *options,
                                       vastpix_error *error);

/* Start zeroed, and release it with vastpix_table_free, even after a failure. */
typedef struct {
    vastpix_column *columns; /* those of the batch axes come first */
    int64_t column_count, row_count;
    double *numbers; /* row after row, on the host; NULL with `place` */

    /* If set, this is called for each run of rows in turn. `rows` has their shape, as an image of f64 with a
     * pixel for each number. It sets the data and the strides, and may set on_gpu if the input is there.
     * False fails the job for lack of memory. */
    bool (*place)(void *context, vastpix_array *rows);
    void *context;
} vastpix_table;

/* For a pipeline that gives rows. Those that are placed on a GPU follow the stream, as an output array does.
 */
VASTPIX_API vastpix_status vastpix_run_table(const vastpix_pipeline *pipeline, const vastpix_array *input,
                                             vastpix_table *table, const vastpix_options *options,
                                             vastpix_error *error);
VASTPIX_API void vastpix_table_free(vastpix_table *table);

/* Parse, run and free in one call. */
VASTPIX_API vastpix_status vastpix_filter(const char *text, const vastpix_array *input,
                                          const vastpix_array *output, const vastpix_options *options,
                                          vastpix_error *error);

/* Filter a file into a file within the memory budget, each series alone. The input's format comes from its
 * content, the output's from its extension. The paths may be equal; "-" is standard input or output. On
 * failure an earlier output file and preview are intact. It is refused if the output would replace an input
 * of which some samples were not read, and fails if an input changes meanwhile. */
VASTPIX_API vastpix_status vastpix_run_file(const vastpix_pipeline *pipeline, const char *input_path,
                                            const char *output_path, const vastpix_options *options,
                                            vastpix_error *error);

/* True for a folder of files. A Zarr store is a folder too, but counts as one file. */
VASTPIX_API bool vastpix_is_folder(const char *path);

/* The same for every file of a folder but hidden ones, several at once. The output folder is made if it is
 * missing. A further input that is a folder gives its file of the same name. If some files fail, the others
 * are finished and the status is VASTPIX_ERROR_FILE. The callbacks come one at a time, but from any thread.
 *
 * If the result is a table and the output names a CSV, TSV or NPY file, the rows of all files go into that.
 */
VASTPIX_API vastpix_status vastpix_run_folder(const vastpix_pipeline *pipeline, const char *input_folder,
                                              const char *output_folder, const vastpix_options *options,
                                              vastpix_error *error);

/* ---- Live data ---- */

typedef struct vastpix_job vastpix_job;

/* Does all that vastpix_run does before it reads a sample, for arrays like these. Further inputs must be
 * arrays too. The pipeline must outlive the job. */
VASTPIX_API vastpix_status vastpix_job_prepare(const vastpix_pipeline *pipeline, const vastpix_array *input,
                                               const vastpix_array *output, const vastpix_options *options,
                                               vastpix_job **job, vastpix_error *error);

/* True if the arrays, and those of options->inputs, differ from the prepared ones only in where they start.
 * They must be aligned alike, and an input that overlapped the output must do so in the same way. */
VASTPIX_API bool vastpix_job_fits(const vastpix_job *job, const vastpix_array *input,
                                  const vastpix_array *output, const vastpix_options *options);

/* As vastpix_run, for arrays that fit. The first run compiles kernels and takes memory; later ones do
 * neither. Of the options only `inputs`, `stream`, `wait` and `progress` count here. NULL stands for the
 * `stream` and `wait` that the job was prepared with. */
VASTPIX_API vastpix_status vastpix_job_run(vastpix_job *job, const vastpix_array *input,
                                           const vastpix_array *output, const vastpix_options *options,
                                           vastpix_error *error);
/* Work that is queued or captured does not need the job any more. */
VASTPIX_API void vastpix_job_free(vastpix_job *job);

typedef struct vastpix_stream vastpix_stream;

/* Filters a signal that comes in pieces, with the result that vastpix_run gives for the whole. The shape's
 * width does not count. Steps that need the end of the signal are refused. The pipeline, and what the options
 * point to, must outlive the stream. */
VASTPIX_API vastpix_status vastpix_stream_open(const vastpix_pipeline *pipeline, const vastpix_shape *shape,
                                               const vastpix_options *options, vastpix_stream **stream,
                                               vastpix_error *error);
/* Takes the next samples, on the host. `known` gets the results that no later sample can change, which may be
 * none. They are packed, and last until the stream's next call. */
VASTPIX_API vastpix_status vastpix_stream_push(vastpix_stream *stream, const vastpix_array *samples,
                                               vastpix_array *known, vastpix_error *error);
/* Ends the signal, and gives the rest in the same way. After this or a failure it can only be closed. */
VASTPIX_API vastpix_status vastpix_stream_finish(vastpix_stream *stream, vastpix_array *rest,
                                                 vastpix_error *error);
VASTPIX_API void vastpix_stream_close(vastpix_stream *stream);

/* As vastpix_run_file, for frames or a signal that need not end: the command's --stream. Each result is
 * written as soon as it is known, and stays if the job fails later. A pipe that loses its reader ends the job
 * without an error. `progress` gets a fraction of 0, and is also called while the input is silent. */
VASTPIX_API vastpix_status vastpix_run_stream(const vastpix_pipeline *pipeline, const char *input_path,
                                              const char *output_path, const vastpix_options *options,
                                              vastpix_error *error);

/* ---- GPU memory ---- */

/* An uninitialised packed array on `device`, which is "cuda" or "cuda:N", for programs that do not link with
 * CUDA. The empty pipeline copies to and from it. On failure, or for an empty shape, `array->data` is NULL.
 */
VASTPIX_API vastpix_status vastpix_gpu_alloc(const vastpix_shape *shape, const char *device,
                                             vastpix_array *array, vastpix_error *error);
/* Takes the `data` of such an array, or NULL. No job that uses it may still be queued. */
VASTPIX_API void vastpix_gpu_free(void *data);

/* Give back the GPU and pinned memory that finished jobs keep for the next one. */
VASTPIX_API void vastpix_release_memory(void);

/* ---- One job on many machines ----
 *
 * A split job is a list of phases. Each makes a packed array out of those of
 * earlier phases, a part at a time, in any order and anywhere. The last one's values are those of
 * vastpix_run's output, however the arrays are cut into parts. */

typedef struct vastpix_split vastpix_split;

/* Whatever is given by axis is in the order x, y, z, batch. An axis that an array lacks has length 1. */
enum { VASTPIX_AXES = 4 };
typedef struct {
    int64_t start[VASTPIX_AXES], length[VASTPIX_AXES];
} vastpix_box;

typedef enum {
    VASTPIX_PHASE_INPUT,  /* the caller's: the main input first, then the further ones, then their masks */
    VASTPIX_PHASE_FILTER, /* run it on any boxes of its own array */
    /* A reduction. */
    VASTPIX_PHASE_SCAN, /* run it on each part of its first operand, and vastpix_split_merge what they give */
    VASTPIX_PHASE_FINISH, /* run it on all that its own array has for any batch items, which is little */
    /* Rows. Summarise each part of its first operand, join all that, and pass it to vastpix_split_table. */
    VASTPIX_PHASE_TALLY,
    /* A seam step. Its parts form one grid, and the first two of these make no array. */
    VASTPIX_PHASE_SUMMARISE, /* summarise each part of its first operand */
    VASTPIX_PHASE_SOLVE, /* join the summaries of neighbours in a tree, and answer them from its root down */
    VASTPIX_PHASE_APPLY  /* run it on each part again, with the part's answer */
} vastpix_phase_kind;

typedef struct {
    vastpix_phase_kind kind;
    int64_t length[VASTPIX_AXES], values; /* its pixels along each axis, and the values in each */
    /* What vastpix_split_open was told, or thinner for a seam step. For a filter that reads all along an
     * axis, parts that are whole along it, so that little is read twice. */
    int64_t largest_part[VASTPIX_AXES];
    int connected_axes; /* of a seam step: neighbours along so many of the axes, from x on, are joined */
    vastpix_type type;
    const size_t *operands; /* earlier phases */
    size_t operand_count;
} vastpix_phase;

/* `inputs` has the shape of the main input, and of each that vastpix_pipeline_input names; none is empty. No
 * part of a grid is larger than `largest_part`. `description` is as in vastpix_options. With `gives_mask`,
 * the result is the mask of the pipeline's result. The pipeline must outlive the split, which threads may
 * share. */
VASTPIX_API vastpix_status vastpix_split_open(const vastpix_pipeline *pipeline, const vastpix_shape *inputs,
                                              const int64_t largest_part[VASTPIX_AXES],
                                              const char *description, bool gives_mask, vastpix_split **split,
                                              vastpix_error *error);
VASTPIX_API void vastpix_split_close(vastpix_split *split);

/* By index from 0; NULL after the last. */
VASTPIX_API const vastpix_phase *vastpix_split_phase(const vastpix_split *split, size_t phase);

/* Fills `boxes` with what a run on `part` reads of each operand, and then with what it gives. */
VASTPIX_API vastpix_status vastpix_split_boxes(const vastpix_split *split, size_t phase,
                                               const vastpix_box *part, vastpix_box *boxes,
                                               vastpix_error *error);

/* `arrays` are those boxes, each in packed host memory of its own. `answer` is for VASTPIX_PHASE_APPLY, and
 * NULL if the part has no neighbours. Only filters ever use a GPU. */
VASTPIX_API vastpix_status vastpix_split_run(const vastpix_split *split, size_t phase,
                                             const vastpix_box *part, void *const *arrays,
                                             const vastpix_message *answer, const vastpix_options *options,
                                             vastpix_error *error);
/* The same for a phase that gives a summary in the place of the last array. */
VASTPIX_API vastpix_status vastpix_split_summarise(const vastpix_split *split, size_t phase,
                                                   const vastpix_box *part, void *const *arrays,
                                                   vastpix_message *summary, const vastpix_options *options,
                                                   vastpix_error *error);

/* Merges what a scan gave, or the merger of several, into a box of the phase's array that started as
 * zeros. What lies outside that box is left out. */
VASTPIX_API vastpix_status vastpix_split_merge(const vastpix_split *split, size_t phase,
                                               const vastpix_box *to_box, void *to,
                                               const vastpix_box *from_box, const void *from,
                                               vastpix_error *error);

/* Makes one summary of several. For VASTPIX_PHASE_SOLVE their parts form a grid, along x first. */
VASTPIX_API vastpix_status vastpix_split_join(const vastpix_split *split, size_t phase,
                                              const vastpix_message *summaries, size_t count,
                                              vastpix_message *joined, vastpix_error *error);

/* Makes an answer to each of such summaries from `answer`, that to their joined one. It is NULL at the root,
 * where the parts have no further neighbours. */
VASTPIX_API vastpix_status vastpix_split_answer(const vastpix_split *split, size_t phase,
                                                const vastpix_message *summaries, size_t count,
                                                const vastpix_message *answer, vastpix_message *answers,
                                                vastpix_error *error);

/* Makes the table of the last phase from the summary of all parts; or without one, just its columns. */
VASTPIX_API vastpix_status vastpix_split_table(const vastpix_split *split, const vastpix_message *summary,
                                               vastpix_table *table, vastpix_error *error);

/* A job from Zarr to Zarr, or to a table, can be left to other machines that share its file system.
 * vastpix_run_file checks it, starts the output and calls options.delegate, which returns false if it fails.
 * The order is JSON. Its "inputs" have the description of each input, with the axes that the job gives it.
 *
 * For a table, the delegate sets `numbers` to all of its rows, in memory from malloc. For an array, the order
 * has a "store" with "axes", "shape", "type", "levels" and "unit". Workers get that object as text, and pass
 * every part of every level to this function. A part is packed in the store's axes, and consists of whole
 * units but at the array's end. Writing one again does no harm. Unless `halved` is NULL, it gets what the
 * part becomes in the next level, where y and x are half as long, rounded up. */
VASTPIX_API vastpix_status vastpix_store_write(const char *store, int64_t level, const int64_t *start,
                                               const int64_t *length, const void *samples, void *halved,
                                               vastpix_error *error);

/* ---- Files, a run of packed pixels at a time, row after row ---- */

typedef struct vastpix_reader vastpix_reader;
typedef struct vastpix_writer vastpix_writer;

/* A float raster's no-data value is read as NaN. */
VASTPIX_API vastpix_status vastpix_reader_open(const char *path, const vastpix_options *options,
                                               vastpix_reader **reader, vastpix_error *error);
VASTPIX_API int64_t vastpix_reader_pages(const vastpix_reader *reader);
/* Go to the first pixel of a page, numbered from 1. Pages may differ in shape. */
VASTPIX_API vastpix_status vastpix_reader_select_page(vastpix_reader *reader, int64_t page,
                                                      vastpix_error *error);
VASTPIX_API vastpix_shape vastpix_reader_shape(const vastpix_reader *reader);
VASTPIX_API const char *vastpix_reader_format(const vastpix_reader *reader);
/* Read the next `count` pixels. After a failure the reader can only be closed. */
VASTPIX_API vastpix_status vastpix_reader_read(vastpix_reader *reader, void *pixels, int64_t count,
                                               vastpix_error *error);

/* A series is a whole array, which may span many pages. This selects options.series, or else the first, and
 * gives its axes, shape and metadata as JSON, which lasts until the next call. If the reader was opened with
 * a page, that is its only series. */
VASTPIX_API vastpix_status vastpix_reader_describe(vastpix_reader *reader, const vastpix_options *options,
                                                   const char **json, vastpix_error *error);
/* Any run of that series' samples, as they lie in a packed array with its axes. Select a page before
 * vastpix_reader_read is used again. */
VASTPIX_API vastpix_status vastpix_reader_read_series(vastpix_reader *reader, int64_t offset, int64_t bytes,
                                                      void *samples, vastpix_error *error);
/* If the series' description has "chunked": any part of it, by a start and a length for each axis, packed. */
VASTPIX_API vastpix_status vastpix_reader_read_part(vastpix_reader *reader, const int64_t *start,
                                                    const int64_t *length, void *samples,
                                                    vastpix_error *error);
VASTPIX_API void vastpix_reader_close(vastpix_reader *reader);

/* Pixels are written plane after plane, along z first. options.description names the batch axes and sets the
 * order of all axes in the file; without it they are n, z, y, x, c. */
VASTPIX_API vastpix_status vastpix_writer_open(const char *path, const vastpix_shape *shape,
                                               const vastpix_options *options, vastpix_writer **writer,
                                               vastpix_error *error);
/* Write the next `count` pixels. After a failure the writer can only be closed. */
VASTPIX_API vastpix_status vastpix_writer_write(vastpix_writer *writer, const void *pixels, int64_t count,
                                                vastpix_error *error);
/* Put the file under its name; fails unless every pixel was written. The writer must still be closed. */
VASTPIX_API vastpix_status vastpix_writer_commit(vastpix_writer *writer, vastpix_error *error);
/* Without a commit, this discards what was written. */
VASTPIX_API void vastpix_writer_close(vastpix_writer *writer);

/* ---- What this build and this machine offer. Each list is indexed from 0. ---- */

typedef struct {
    const char *name, *help, *example;
    const char
        *further_keys; /* what a KEY=VALUE means that is none of its parameters; NULL if it is an error */
} vastpix_step_info;

typedef struct {
    const char *name, *help;
    const char *values;        /* "l2|l1|sum", "NUMBER", ... */
    const char *default_value; /* NULL if the parameter is required or its default depends on the input */
    bool required;
} vastpix_param_info;

/* NULL after the last. The results live as long as the library. */
VASTPIX_API const vastpix_step_info *vastpix_step(size_t step);
VASTPIX_API const vastpix_param_info *vastpix_step_param(size_t step, size_t param);
VASTPIX_API const char *vastpix_format(size_t index); /* the file formats built in */
VASTPIX_API const char *vastpix_isa(size_t index);    /* the instruction sets that run here, best first */

/* The index of the step called `name`; the error suggests a spelling. */
VASTPIX_API vastpix_status vastpix_step_find(const char *name, size_t *step, vastpix_error *error);

typedef struct {
    char name[24]; /* for vastpix_options.device */
    bool usable;
    char description[1023]; /* the hardware; if it is not usable, why, and the remedy */
} vastpix_device_info;

/* The cores that this process may use: the default of vastpix_options.threads. */
VASTPIX_API int vastpix_cores(void);

/* The CPU, then each GPU, or one unusable "cuda" entry if there is none. False after the last. */
VASTPIX_API bool vastpix_device(size_t index, vastpix_device_info *info);

/* The same for the libraries that read further formats, OpenSlide and GDAL, which this loads. */
VASTPIX_API bool vastpix_format_library(size_t index, vastpix_device_info *info);

#ifdef __cplusplus
}
#endif

#endif
