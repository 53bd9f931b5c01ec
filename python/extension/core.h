/* vastpix._core: the public header as plain functions, with capsules for its handles. _core.pyi lists them.
 */
#ifndef CORE_H
#define CORE_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vastpix.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FUNCTION(name) \
    PyObject *name(__attribute__((unused)) PyObject *module, __attribute__((unused)) PyObject *arguments)
#define METHOD(name) \
    { #name, name, METH_VARARGS, NULL }

/* Functions that return a bool or a pointer have raised an exception if it is false or NULL. */

/* ---- module.c ---- */

/* Takes over the item. After a failure, of this or of making either, the list is NULL. */
void append(PyObject **list, PyObject *item);

/* ---- call.c ---- */

extern PyObject *job_error;

PyObject *raise_error(const vastpix_error *error);

/* A call into the library, during which the GIL is released. What the library has to say waits in `notes`. */
typedef struct {
    vastpix_options options;
    vastpix_output also[16];
    vastpix_error error;
    PyObject *explain, *delegate;
    PyThreadState *saved;
    pthread_t caller;
    bool hears_signals, is_interrupted, lost_notes;
    double next_look;
    char *notes;
    size_t note_bytes;
} call;

/* `options` is a dict with the names of vastpix_options, which must outlive the call; or NULL. If
 * this succeeds, the GIL is released until end_call, which delivers the notes and raises any failure. `c`
 * starts zeroed. */
bool begin_call(call *c, PyObject *options);
bool end_call(call *c, vastpix_status status);

/* The result of a function that gives Python nothing. */
static inline PyObject *none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

/* ---- arrays.c ---- */

/* The arrays of a tuple. Each is a pair: an object with the buffer protocol or a DLPack capsule, and a letter
 * of xyzcn for each of its axes. Its no-data value and its mask may follow, or None for either. bytes stand
 * for paths. */
typedef struct {
    Py_ssize_t count;
    struct held_array {
        vastpix_array array, mask;
        const char *path, *description;
        Py_buffer buffer, mask_buffer;
    } * items;
    vastpix_input *named;
} held_arrays;

/* With `writes`, the last is written to. Release them even if this fails. */
bool hold_arrays(PyObject *tuple, bool writes, held_arrays *held);
void release_arrays(held_arrays *held);
/* Binds the pipeline's further inputs to the arrays after the first. */
void name_inputs(const vastpix_pipeline *pipeline, held_arrays *held, vastpix_options *options);

/* Shapes are (batch, depth, height, width, channels, type, is_signal, no_data or None, mask_channels). The
 * first is a converter for "O&". */
int to_shape(PyObject *tuple, void *shape);
PyObject *from_shape(const vastpix_shape *shape);

/* Describes one array as those of the tuple are. Release the buffer even if this fails. */
bool hold_samples(PyObject *object, const char *roles, bool writes, Py_buffer *buffer, vastpix_array *array);

/* Holds the bytes of a contiguous buffer, which must be `count` values of `size` bytes. */
bool hold_bytes(PyObject *object, int64_t count, size_t size, bool writes, Py_buffer *buffer);

/* ---- pipelines.c, live.c, files.c, split.c ---- */

/* A converter for "O&". */
int to_pipeline(PyObject *capsule, void *pipeline);

/* ---- tables.c ---- */

/* A table whose rows go where `place` says. That takes their shape, and gives an array of f64 as for the
 * roles "yx", which it must keep alive. */
typedef struct {
    vastpix_table table;
    call *running;
    PyObject *place;
} placed_table;

void start_table(placed_table *table, call *running, PyObject *place);
/* Frees the table. If the call is done, it gives the names and types of the columns. */
PyObject *finish_table(placed_table *table, bool is_done);

extern PyMethodDef pipeline_functions[], live_functions[], file_functions[], split_functions[];

#endif
