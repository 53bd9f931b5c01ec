/* Prepared jobs and streams. Python keeps the pipeline of each alive, and lets one thread use it at a time.
 */
#include "core.h"

#include <stdlib.h>

static const char job_name[] = "vastpix job", stream_name[] = "vastpix stream";

static void free_job(PyObject *capsule) {
    vastpix_job_free(PyCapsule_GetPointer(capsule, job_name));
}

/* Without a job that fits, this prepares one. */
static vastpix_status run_with(const vastpix_pipeline *pipeline, const held_arrays *held, vastpix_job *given,
                               vastpix_job **made, call *c) {
    const vastpix_array *input = &held->items->array, *output = &held->items[held->count - 1].array;
    const bool fits = vastpix_job_fits(given, input, output, &c->options);
    vastpix_status status =
        fits ? VASTPIX_OK : vastpix_job_prepare(pipeline, input, output, &c->options, made, &c->error);
    if (!status)
        status = vastpix_job_run(fits ? given : *made, input, output, &c->options, &c->error);
    return status;
}

/* Gives the job for the next call. */
static FUNCTION(run_prepared) {
    vastpix_pipeline *pipeline;
    PyObject *operands, *options, *capsule;
    bool is_done = false;
    vastpix_job *given = NULL, *made = NULL;
    held_arrays held;
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "O&O!O!O", to_pipeline, &pipeline, &PyTuple_Type, &operands,
                          &PyDict_Type, &options, &capsule) ||
        (capsule != Py_None && !(given = PyCapsule_GetPointer(capsule, job_name))))
        return NULL;
    if (hold_arrays(operands, true, &held) && begin_call(&c, options)) {
        name_inputs(pipeline, &held, &c.options);
        is_done = end_call(&c, run_with(pipeline, &held, given, &made, &c));
    }
    release_arrays(&held);
    PyObject *next = !is_done ? NULL : made ? PyCapsule_New(made, job_name, free_job) : Py_NewRef(capsule);
    if (!next)
        vastpix_job_free(made);
    return next;
}

/* The settings of the environment that a prepared job has read. os.environ would take longer than a launch.
 */
static FUNCTION(planning_variables) {
    (void)arguments;
    return Py_BuildValue("yyyy", getenv("VASTPIX_DEVICE"), getenv("VASTPIX_ISA"), getenv("VASTPIX_FUSION"),
                         getenv("VASTPIX_MEDIAN"));
}

static void close_stream(PyObject *capsule) {
    vastpix_stream_close(PyCapsule_GetPointer(capsule, stream_name));
}

static FUNCTION(open_stream) {
    vastpix_pipeline *pipeline;
    vastpix_shape shape = {0};
    vastpix_stream *stream = NULL;
    PyObject *options;
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "O&O&O!", to_pipeline, &pipeline, to_shape, &shape, &PyDict_Type,
                          &options) ||
        !begin_call(&c, options))
        return NULL;
    const bool is_done = end_call(&c, vastpix_stream_open(pipeline, &shape, &c.options, &stream, &c.error));
    PyObject *capsule = is_done ? PyCapsule_New(stream, stream_name, close_stream) : NULL;
    if (!capsule)
        vastpix_stream_close(stream);
    return capsule;
}

/* Takes a tuple of one array; or None, which finishes the stream. Gives the results' shape and bytes. */
static FUNCTION(push) {
    PyObject *capsule, *samples;
    bool is_done = false;
    vastpix_stream *stream;
    vastpix_array known = {0};
    held_arrays held = {0};
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &samples) ||
        !(stream = PyCapsule_GetPointer(capsule, stream_name)))
        return NULL;
    if ((samples == Py_None || hold_arrays(samples, false, &held)) && begin_call(&c, NULL))
        is_done = end_call(&c, held.count ? vastpix_stream_push(stream, &held.items->array, &known, &c.error)
                                          : vastpix_stream_finish(stream, &known, &c.error));
    release_arrays(&held);
    if (!is_done)
        return NULL;
    return Py_BuildValue("NN", from_shape(&known.shape),
                         PyByteArray_FromStringAndSize(known.data, known.shape.width * known.pixel_stride));
}

PyMethodDef live_functions[] = {
    METHOD(run_prepared), METHOD(planning_variables), METHOD(open_stream), METHOD(push), {0}};
