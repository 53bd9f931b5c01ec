/* Split jobs. A box is its starts and its lengths. Whatever is given by axis is in NumPy's order: batch, z,
 * y, x. */
#include "core.h"

static const char capsule_name[] = "vastpix split";

static int to_split(PyObject *capsule, void *split) {
    return (*(void **)split = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

#define BY_AXIS(values) values[3], values[2], values[1], values[0] /* NOLINT: it may start with & */

static int to_box(PyObject *tuple, void *box) {
    vastpix_box *b = box;
    return PyArg_ParseTuple(tuple, "(llll)(llll)", BY_AXIS(&b->start), BY_AXIS(&b->length));
}

static int64_t pixels_of(const vastpix_box *box) {
    return box->length[0] * box->length[1] * box->length[2] * box->length[3];
}

/* Its context is the pipeline's capsule. */
static void close_split(PyObject *capsule) {
    vastpix_split_close(PyCapsule_GetPointer(capsule, capsule_name));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

static FUNCTION(split_open) {
    PyObject *owner, *tuple, *capsule = NULL;
    vastpix_pipeline *pipeline;
    int64_t largest[VASTPIX_AXES];
    const char *description;
    int gives_mask;
    if (!PyArg_ParseTuple(arguments, "OO!(llll)zp", &owner, &PyTuple_Type, &tuple, BY_AXIS(&largest),
                          &description, &gives_mask) ||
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
        capsule = vastpix_split_open(pipeline, shapes, largest, description, gives_mask, &split, &error)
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
        append(&phases, Py_BuildValue("i(llll)(llll)iliN", (int)phase->kind, BY_AXIS(phase->length),
                                      BY_AXIS(phase->largest_part), phase->connected_axes, phase->values,
                                      (int)phase->type, operands));
    }
    return phases;
}

/* Free them with PyMem_Free. */
static vastpix_box *find_boxes(const vastpix_split *split, size_t index, vastpix_box part, size_t *count) {
    const vastpix_phase *phase = vastpix_split_phase(split, index);
    vastpix_box *boxes = PyMem_Calloc(*count = phase ? phase->operand_count + 1 : 1, sizeof *boxes);
    vastpix_error error;
    if (!boxes)
        return (void *)PyErr_NoMemory();
    if (!vastpix_split_boxes(split, index, &part, boxes, &error))
        return boxes;
    PyMem_Free(boxes);
    return (void *)raise_error(&error);
}

static FUNCTION(split_boxes) {
    vastpix_split *split;
    Py_ssize_t index;
    vastpix_box part, *boxes;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&nO&", to_split, &split, &index, to_box, &part) ||
        !(boxes = find_boxes(split, index, part, &count)))
        return NULL;
    PyObject *list = PyList_New(0);
    for (const vastpix_box *r = boxes; r < boxes + count; r++)
        append(&list, Py_BuildValue("(llll)(llll)", BY_AXIS(r->start), BY_AXIS(r->length)));
    PyMem_Free(boxes);
    return list;
}

/* Messages are bytes, which have the alignment of malloc. None is one without data. */
static int to_message(PyObject *bytes, void *message) {
    char *data = NULL;
    Py_ssize_t length = 0;
    if (bytes != Py_None && PyBytes_AsStringAndSize(bytes, &data, &length))
        return false;
    *(vastpix_message *)message = (vastpix_message){.data = data, .bytes = length};
    return true;
}

/* Frees the message. If the call that made it is done, it gives its bytes. */
static PyObject *from_message(vastpix_message *message, bool is_done) {
    PyObject *bytes = is_done ? PyBytes_FromStringAndSize(message->data, (Py_ssize_t)message->bytes) : NULL;
    free(message->data);
    return bytes;
}

/* Without an array for the result, it gives the summary. */
static FUNCTION(split_run) {
    vastpix_split *split;
    Py_ssize_t index;
    vastpix_box part, *boxes;
    PyObject *tuple, *options, *result = NULL;
    size_t count, held = 0;
    vastpix_message message;
    if (!PyArg_ParseTuple(arguments, "O&nO&O!O&O!", to_split, &split, &index, to_box, &part, &PyTuple_Type,
                          &tuple, to_message, &message, &PyDict_Type, &options) ||
        !(boxes = find_boxes(split, index, part, &count)))
        return NULL;
    Py_buffer *buffers = PyMem_Calloc(count, sizeof *buffers);
    void **arrays = PyMem_Calloc(count, sizeof *arrays);
    if (!buffers || !arrays)
        PyErr_NoMemory();
    const bool summarises = (size_t)PyTuple_Size(tuple) < count;
    for (; buffers && arrays && held < count - summarises; held++) {
        const bool is_result = held == count - 1;
        const vastpix_phase *of = vastpix_split_phase(
            split, is_result ? (size_t)index : vastpix_split_phase(split, index)->operands[held]);
        PyObject *array = PyTuple_GetItem(tuple, (Py_ssize_t)held);
        if (!array || !hold_bytes(array, pixels_of(&boxes[held]) * of->values, vastpix_type_size(of->type),
                                  is_result, &buffers[held]))
            break;
        arrays[held] = buffers[held].buf;
    }
    call c = {0};
    if (buffers && arrays && held == count - summarises && begin_call(&c, options))
        result = summarises
                     ? from_message(&message,
                                    end_call(&c, vastpix_split_summarise(split, index, &part, arrays,
                                                                         &message, &c.options, &c.error)))
                     : none_if(end_call(&c, vastpix_split_run(split, index, &part, arrays,
                                                              message.data ? &message : NULL, &c.options,
                                                              &c.error)));
    while (held--)
        PyBuffer_Release(&buffers[held]);
    PyMem_Free(arrays);
    PyMem_Free(buffers);
    PyMem_Free(boxes);
    return result;
}

static FUNCTION(split_merge) {
    vastpix_split *split;
    Py_ssize_t index;
    vastpix_box whole, from_box;
    PyObject *to_array, *from_array, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&nO&OO&O", to_split, &split, &index, to_box, &whole, &to_array, to_box,
                          &from_box, &from_array))
        return NULL;
    const vastpix_phase *phase = vastpix_split_phase(split, index);
    const int64_t values = phase ? phase->values : 0;
    Py_buffer to, from;
    call c = {0};
    if (!hold_bytes(to_array, pixels_of(&whole) * values, sizeof(int64_t), true, &to))
        return NULL;
    if (hold_bytes(from_array, pixels_of(&from_box) * values, sizeof(int64_t), false, &from)) {
        result =
            none_if(begin_call(&c, NULL) && end_call(&c, vastpix_split_merge(split, index, &whole, to.buf,
                                                                             &from_box, from.buf, &c.error)));
        PyBuffer_Release(&from);
    }
    PyBuffer_Release(&to);
    return result;
}

/* The tuple's messages, followed by as many zeroed ones. Free them with PyMem_Free. */
static vastpix_message *borrow_messages(PyObject *tuple) {
    vastpix_message *messages = PyMem_Calloc(2 * PyTuple_Size(tuple) + 1, sizeof *messages);
    for (Py_ssize_t i = 0; messages && i < PyTuple_Size(tuple); i++) {
        if (!to_message(PyTuple_GetItem(tuple, i), &messages[i])) {
            PyMem_Free(messages);
            return NULL;
        }
    }
    return messages ? messages : (void *)PyErr_NoMemory();
}

static FUNCTION(split_join) {
    vastpix_split *split;
    Py_ssize_t index;
    PyObject *tuple;
    vastpix_message *summaries, joined = {0};
    if (!PyArg_ParseTuple(arguments, "O&nO!", to_split, &split, &index, &PyTuple_Type, &tuple) ||
        !(summaries = borrow_messages(tuple)))
        return NULL;
    const size_t count = PyTuple_Size(tuple);
    call c = {0};
    const bool is_done = begin_call(&c, NULL) &&
                         end_call(&c, vastpix_split_join(split, index, summaries, count, &joined, &c.error));
    PyMem_Free(summaries);
    return from_message(&joined, is_done);
}

static FUNCTION(split_answer) {
    vastpix_split *split;
    Py_ssize_t index;
    PyObject *tuple;
    vastpix_message *summaries, answer;
    if (!PyArg_ParseTuple(arguments, "O&nO!O&", to_split, &split, &index, &PyTuple_Type, &tuple, to_message,
                          &answer) ||
        !(summaries = borrow_messages(tuple)))
        return NULL;
    const size_t count = PyTuple_Size(tuple);
    call c = {0};
    const bool is_done =
        begin_call(&c, NULL) &&
        end_call(&c, vastpix_split_answer(split, index, summaries, count, answer.data ? &answer : NULL,
                                          summaries + count, &c.error));
    PyObject *list = is_done ? PyList_New(0) : NULL;
    for (size_t i = 0; i < count; i++)
        append(&list, from_message(&summaries[count + i], list != NULL));
    PyMem_Free(summaries);
    return list;
}

static FUNCTION(split_table) {
    vastpix_split *split;
    vastpix_message summary;
    PyObject *place;
    placed_table table;
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "O&O&O", to_split, &split, to_message, &summary, &place) ||
        !begin_call(&c, NULL))
        return NULL;
    start_table(&table, &c, place);
    return finish_table(&table, end_call(&c, vastpix_split_table(split, summary.data ? &summary : NULL,
                                                                 &table.table, &c.error)));
}

PyMethodDef split_functions[] = {METHOD(split_open),   METHOD(split_phases), METHOD(split_boxes),
                                 METHOD(split_run),    METHOD(split_merge),  METHOD(split_join),
                                 METHOD(split_answer), METHOD(split_table),  {0}};
