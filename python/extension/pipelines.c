/* Pipelines, and running them on arrays and files. */
#include "core.h"

static const char capsule_name[] = "vastpix pipeline";

int to_pipeline(PyObject *capsule, void *pipeline) {
    return (*(void **)pipeline = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static void free_pipeline(PyObject *capsule) {
    vastpix_pipeline_free(PyCapsule_GetPointer(capsule, capsule_name));
}

/* The capsule, and the names of the further inputs. */
static PyObject *hand_over(vastpix_pipeline *pipeline) {
    PyObject *capsule = PyCapsule_New(pipeline, capsule_name, free_pipeline);
    if (!capsule) {
        vastpix_pipeline_free(pipeline);
        return NULL;
    }
    Py_ssize_t count = 0;
    while (vastpix_pipeline_input(pipeline, count))
        count++;
    PyObject *names = PyTuple_New(count);
    for (Py_ssize_t i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(vastpix_pipeline_input(pipeline, i));
        if (!name || PyTuple_SetItem(names, i, name))
            Py_CLEAR(names);
    }
    return Py_BuildValue("NN", capsule, names);
}

static FUNCTION(parse) {
    const char *text;
    vastpix_pipeline *pipeline;
    vastpix_error error;
    if (!PyArg_ParseTuple(arguments, "s", &text))
        return NULL;
    return vastpix_pipeline_parse(text, &pipeline, &error) ? raise_error(&error) : hand_over(pipeline);
}

static FUNCTION(parse_words) {
    const Py_ssize_t count = PyTuple_Size(arguments);
    const char **words = PyMem_Calloc(count + 1, sizeof *words);
    if (!words)
        return PyErr_NoMemory();
    bool are_texts = true;
    for (Py_ssize_t i = 0; are_texts && i < count; i++)
        are_texts = PyArg_Parse(PyTuple_GetItem(arguments, i), "s", &words[i]);
    vastpix_pipeline *pipeline;
    vastpix_error error;
    PyObject *result = !are_texts                                                     ? NULL
                       : vastpix_pipeline_from_words(words, count, &pipeline, &error) ? raise_error(&error)
                                                                                      : hand_over(pipeline);
    PyMem_Free(words);
    return result;
}

static FUNCTION(columns) {
    vastpix_pipeline *pipeline;
    PyObject *list = PyArg_ParseTuple(arguments, "O&", to_pipeline, &pipeline) ? PyList_New(0) : NULL;
    const vastpix_column *column;
    for (size_t i = 0; list && (column = vastpix_pipeline_column(pipeline, i)); i++)
        append(&list, Py_BuildValue("si", column->name, (int)column->type));
    return list;
}

static FUNCTION(traits) {
    vastpix_pipeline *p;
    return PyArg_ParseTuple(arguments, "O&", to_pipeline, &p)
               ? Py_BuildValue("NNNN", PyBool_FromLong(vastpix_pipeline_keeps_masks(p)),
                               PyBool_FromLong(vastpix_pipeline_moves_samples(p)),
                               PyBool_FromLong(vastpix_pipeline_gives_rows(p)),
                               PyBool_FromLong(vastpix_pipeline_gives_truths(p)))
               : NULL;
}

static FUNCTION(name_axes) {
    PyObject *capsule, *shape;
    vastpix_pipeline *pipeline = NULL;
    const char *given;
    if (!PyArg_ParseTuple(arguments, "OO!z", &capsule, &PyTuple_Type, &shape, &given) ||
        (capsule != Py_None && !to_pipeline(capsule, &pipeline)))
        return NULL;
    int64_t lengths[VASTPIX_MAX_RANK];
    const Py_ssize_t rank = PyTuple_Size(shape);
    for (Py_ssize_t i = 0; i < Py_MIN(rank, VASTPIX_MAX_RANK); i++)
        if ((lengths[i] = PyLong_AsLong(PyTuple_GetItem(shape, i))) < 0 && PyErr_Occurred())
            return NULL;
    char names[VASTPIX_MAX_RANK + 1];
    vastpix_error error;
    return vastpix_name_axes(pipeline, lengths, rank, given, names, &error) ? raise_error(&error)
                                                                            : PyUnicode_FromString(names);
}

/* The result's shape, and its description if the input has one. */
static PyObject *foresee(const vastpix_pipeline *pipeline, const vastpix_shape *input,
                         const vastpix_options *options) {
    vastpix_shape shape;
    vastpix_error error;
    char *json = NULL;
    if (vastpix_pipeline_shape(pipeline, input, options, &shape, &error) ||
        (options->description && vastpix_pipeline_describe(pipeline, input, options, &json, &error)))
        return raise_error(&error);
    PyObject *both = Py_BuildValue("Nz", from_shape(&shape), json);
    free(json);
    return both;
}

static FUNCTION(result_of) {
    vastpix_pipeline *pipeline;
    PyObject *inputs, *result = NULL;
    vastpix_options options = VASTPIX_OPTIONS_INIT;
    held_arrays held;
    if (!PyArg_ParseTuple(arguments, "O&O!z", to_pipeline, &pipeline, &PyTuple_Type, &inputs,
                          &options.description))
        return NULL;
    if (hold_arrays(inputs, false, &held)) {
        name_inputs(pipeline, &held, &options);
        result = foresee(pipeline, &held.items->array.shape, &options);
    }
    release_arrays(&held);
    return result;
}

static vastpix_status run_held(const vastpix_pipeline *pipeline, const held_arrays *held, bool is_folder,
                               call *c) {
    const struct held_array *input = held->items, *output = &held->items[held->count - 1];
    if (!input->path)
        return vastpix_run(pipeline, &input->array, &output->array, &c->options, &c->error);
    return (is_folder ? vastpix_run_folder : vastpix_run_file)(pipeline, input->path, output->path,
                                                               &c->options, &c->error);
}

static FUNCTION(run) {
    vastpix_pipeline *pipeline;
    PyObject *operands, *options;
    bool is_done = false;
    int is_folder = false;
    held_arrays held;
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "O&O!O!|p", to_pipeline, &pipeline, &PyTuple_Type, &operands,
                          &PyDict_Type, &options, &is_folder))
        return NULL;
    if (hold_arrays(operands, true, &held) && begin_call(&c, options)) {
        name_inputs(pipeline, &held, &c.options);
        is_done = end_call(&c, run_held(pipeline, &held, is_folder, &c));
    }
    release_arrays(&held);
    return none_if(is_done);
}

static FUNCTION(run_table) {
    vastpix_pipeline *pipeline;
    PyObject *operands, *options, *place;
    bool is_done = false;
    held_arrays held;
    placed_table table;
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "O&O!O!O", to_pipeline, &pipeline, &PyTuple_Type, &operands,
                          &PyDict_Type, &options, &place))
        return NULL;
    start_table(&table, &c, place);
    if (hold_arrays(operands, false, &held) && begin_call(&c, options)) {
        name_inputs(pipeline, &held, &c.options);
        is_done =
            end_call(&c, vastpix_run_table(pipeline, &held.items->array, &table.table, &c.options, &c.error));
    }
    release_arrays(&held);
    return finish_table(&table, is_done);
}

PyMethodDef pipeline_functions[] = {METHOD(parse),     METHOD(parse_words), METHOD(columns),
                                    METHOD(traits),    METHOD(name_axes),   METHOD(result_of),
                                    METHOD(run_table), METHOD(run),         {0}};
