/* Split jobs. Rectangles are (x, y, width, height). */
#include "core.h"

static const char capsule_name[] = "vastpix split";

static int to_split(PyObject *capsule, void *split) {
    return (*(void **)split = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static int to_rect(PyObject *tuple, void *rect) {
    vastpix_rect *r = rect;
    return PyArg_ParseTuple(tuple, "llll", &r->x, &r->y, &r->width, &r->height);
}

/* Its context is the pipeline's capsule. */
static void close_split(PyObject *capsule) {
    vastpix_split_close(PyCapsule_GetPointer(capsule, capsule_name));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

static FUNCTION(split_open) {
    PyObject *owner, *tuple, *capsule = NULL;
    vastpix_pipeline *pipeline;
    long width, height;
    if (!PyArg_ParseTuple(arguments, "OO!ll", &owner, &PyTuple_Type, &tuple, &width, &height) ||
        !to_pipeline(owner, &pipeline))
        return NULL;
    Py_ssize_t count = 1;
    while (vastpix_pipeline_input(pipeline, count - 1))
        count++;
    vastpix_shape *shapes = PyMem_Calloc(count, sizeof *shapes);
    bool are_shapes = shapes || PyErr_NoMemory();
    for (Py_ssize_t i = 0; are_shapes && i < count; i++)
        are_shapes = PyTuple_GetItem(tuple, i) && to_shape(PyTuple_GetItem(tuple, i), &shapes[i]);
    vastpix_split *split = NULL;
    vastpix_error error;
    if (are_shapes)
        capsule = vastpix_split_open(pipeline, shapes, width, height, &split, &error)
                      ? raise_error(&error)
                      : PyCapsule_New(split, capsule_name, close_split);
    PyMem_Free(shapes);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(owner));
    else
        vastpix_split_close(split);
    return capsule;
}

static FUNCTION(split_phases) {
    vastpix_split *split;
    PyObject *phases = PyArg_ParseTuple(arguments, "O&", to_split, &split) ? PyList_New(0) : NULL;
    const vastpix_phase *phase;
    for (size_t i = 0; phases && (phase = vastpix_split_phase(split, i)); i++) {
        PyObject *operands = PyList_New(0);
        for (size_t k = 0; k < phase->operand_count; k++)
            append(&operands, PyLong_FromSize_t(phase->operands[k]));
        append(&phases, Py_BuildValue("illliN", (int)phase->kind, phase->height, phase->width, phase->depth,
                                      (int)phase->type, operands));
    }
    return phases;
}

/* Free them with PyMem_Free. */
static vastpix_rect *find_rects(const vastpix_split *split, size_t index, vastpix_rect part, size_t *count) {
    const vastpix_phase *phase = vastpix_split_phase(split, index);
    vastpix_rect *rects = PyMem_Calloc(*count = phase ? phase->operand_count + 1 : 1, sizeof *rects);
    vastpix_error error;
    if (!rects)
        return (void *)PyErr_NoMemory();
    if (!vastpix_split_rects(split, index, part, rects, &error))
        return rects;
    PyMem_Free(rects);
    return (void *)raise_error(&error);
}

static FUNCTION(split_rects) {
    vastpix_split *split;
    Py_ssize_t index;
    vastpix_rect part, *rects;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&nO&", to_split, &split, &index, to_rect, &part) ||
        !(rects = find_rects(split, index, part, &count)))
        return NULL;
    PyObject *list = PyList_New(0);
    for (const vastpix_rect *r = rects; r < rects + count; r++)
        append(&list, Py_BuildValue("llll", r->x, r->y, r->width, r->height));
    PyMem_Free(rects);
    return list;
}

static FUNCTION(split_run) {
    vastpix_split *split;
    Py_ssize_t index;
    vastpix_rect part, *rects;
    PyObject *tuple, *options, *result = NULL;
    size_t count, held = 0;
    if (!PyArg_ParseTuple(arguments, "O&nO&O!O!", to_split, &split, &index, to_rect, &part, &PyTuple_Type,
                          &tuple, &PyDict_Type, &options) ||
        !(rects = find_rects(split, index, part, &count)))
        return NULL;
    Py_buffer *buffers = PyMem_Calloc(count, sizeof *buffers);
    void **arrays = PyMem_Calloc(count, sizeof *arrays);
    if (!buffers || !arrays)
        PyErr_NoMemory();
    for (; buffers && arrays && held < count; held++) {
        const bool is_result = held == count - 1;
        const vastpix_phase *of = vastpix_split_phase(
            split, is_result ? (size_t)index : vastpix_split_phase(split, index)->operands[held]);
        PyObject *array = PyTuple_GetItem(tuple, (Py_ssize_t)held);
        if (!array || !hold_bytes(array, rects[held].width * rects[held].height * of->depth,
                                  vastpix_type_size(of->type), is_result, &buffers[held]))
            break;
        arrays[held] = buffers[held].buf;
    }
    call c = {0};
    if (held == count && begin_call(&c, options))
        result = end_call(&c, vastpix_split_run(split, index, part, arrays, &c.options, &c.error));
    while (held--)
        PyBuffer_Release(&buffers[held]);
    PyMem_Free(arrays);
    PyMem_Free(buffers);
    PyMem_Free(rects);
    return result;
}

static FUNCTION(split_merge) {
    vastpix_split *split;
    Py_ssize_t index;
    vastpix_rect whole, from_rect;
    PyObject *to_array, *from_array, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&nO&OO&O", to_split, &split, &index, to_rect, &whole, &to_array,
                          to_rect, &from_rect, &from_array))
        return NULL;
    const vastpix_phase *phase = vastpix_split_phase(split, index);
    const int64_t depth = phase ? phase->depth : 0;
    Py_buffer to, from;
    call c = {0};
    if (!hold_bytes(to_array, whole.width * whole.height * depth, sizeof(int64_t), true, &to))
        return NULL;
    if (hold_bytes(from_array, from_rect.width * from_rect.height * depth, sizeof(int64_t), false, &from)) {
        if (begin_call(&c, NULL))
            result =
                end_call(&c, vastpix_split_merge(split, index, whole, to.buf, from_rect, from.buf, &c.error));
        PyBuffer_Release(&from);
    }
    PyBuffer_Release(&to);
    return result;
}

static FUNCTION(split_solve) {
    vastpix_split *split;
    Py_ssize_t index;
    Py_buffer widths, heights, pixels;
    PyObject *array, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&ny*y*O", to_split, &split, &index, &widths, &heights, &array))
        return NULL;
    const vastpix_phase *phase = vastpix_split_phase(split, index);
    const int64_t columns = widths.len / 8, rows = heights.len / 8;
    call c = {0};
    if (hold_bytes(array, phase ? columns * rows * phase->depth : 0, sizeof(int32_t), true, &pixels)) {
        if (begin_call(&c, NULL))
            result = end_call(&c, vastpix_split_solve(split, index, widths.buf, columns, heights.buf, rows,
                                                      pixels.buf, &c.error));
        PyBuffer_Release(&pixels);
    }
    PyBuffer_Release(&widths);
    PyBuffer_Release(&heights);
    return result;
}

PyMethodDef split_functions[] = {METHOD(split_open),
                                 METHOD(split_phases),
                                 METHOD(split_rects),
                                 METHOD(split_run),
                                 METHOD(split_merge),
                                 METHOD(split_solve),
                                 {0}};
