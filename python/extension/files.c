/* Whole files from and to arrays, in pieces, so that a signal can stop them. */
#include "core.h"

static const char capsule_name[] = "vastpix reader";

static int to_reader(PyObject *capsule, void *reader) {
    return (*(void **)reader = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static void close_reader(PyObject *capsule) {
    vastpix_reader_close(PyCapsule_GetPointer(capsule, capsule_name));
}

/* One thread at a time may use a reader. */
static FUNCTION(open_reader) {
    const char *path;
    PyObject *options;
    vastpix_reader *reader = NULL;
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "yO!", &path, &PyDict_Type, &options) || !begin_call(&c, options))
        return NULL;
    const bool is_open = end_call(&c, vastpix_reader_open(path, &c.options, &reader, &c.error));
    PyObject *capsule = is_open ? PyCapsule_New(reader, capsule_name, close_reader) : NULL;
    if (!capsule)
        vastpix_reader_close(reader);
    return capsule;
}

static FUNCTION(describe) {
    vastpix_reader *reader;
    const char *json = NULL;
    PyObject *options;
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "O&O!", to_reader, &reader, &PyDict_Type, &options) ||
        !begin_call(&c, options) ||
        !end_call(&c, vastpix_reader_describe(reader, &c.options, &json, &c.error)))
        return NULL;
    return PyUnicode_FromString(json);
}

static FUNCTION(read_series) {
    vastpix_reader *reader;
    long offset;
    Py_buffer buffer;
    if (!PyArg_ParseTuple(arguments, "O&lw*", to_reader, &reader, &offset, &buffer))
        return NULL;
    call c = {0};
    const bool is_done =
        begin_call(&c, NULL) &&
        end_call(&c, vastpix_reader_read_series(reader, offset, buffer.len, buffer.buf, &c.error));
    PyBuffer_Release(&buffer);
    return none_if(is_done);
}

/* Converts a tuple that has a number for each axis. */
static int to_numbers(PyObject *tuple, void *numbers) {
    long *each = memset(numbers, 0, VASTPIX_MAX_RANK * sizeof *each);
    return PyArg_ParseTuple(tuple, "l|lllll", each, each + 1, each + 2, each + 3, each + 4, each + 5);
}

/* The caller sees to it that the buffers are as large as the part, here and in store_write. */
static FUNCTION(read_part) {
    vastpix_reader *reader;
    int64_t start[VASTPIX_MAX_RANK], length[VASTPIX_MAX_RANK];
    Py_buffer buffer;
    if (!PyArg_ParseTuple(arguments, "O&O&O&w*", to_reader, &reader, to_numbers, start, to_numbers, length,
                          &buffer))
        return NULL;
    call c = {0};
    const bool is_done = begin_call(&c, NULL) &&
                         end_call(&c, vastpix_reader_read_part(reader, start, length, buffer.buf, &c.error));
    PyBuffer_Release(&buffer);
    return none_if(is_done);
}

static FUNCTION(store_write) {
    const char *store;
    int64_t start[VASTPIX_MAX_RANK], length[VASTPIX_MAX_RANK];
    long level;
    Py_buffer samples, halved;
    if (!PyArg_ParseTuple(arguments, "slO&O&y*w*", &store, &level, to_numbers, start, to_numbers, length,
                          &samples, &halved))
        return NULL;
    call c = {0};
    const bool is_done =
        begin_call(&c, NULL) && end_call(&c, vastpix_store_write(store, level, start, length, samples.buf,
                                                                 halved.len ? halved.buf : NULL, &c.error));
    PyBuffer_Release(&samples);
    PyBuffer_Release(&halved);
    return none_if(is_done);
}

static FUNCTION(is_folder) {
    const char *path;
    return PyArg_ParseTuple(arguments, "y", &path) ? PyBool_FromLong(vastpix_is_folder(path)) : NULL;
}

static int64_t pixel_bytes(const vastpix_shape *shape) {
    return shape->channels * (int64_t)vastpix_type_size(shape->type);
}

static bool write_piece(vastpix_writer *writer, const vastpix_shape *shape, PyObject *piece) {
    Py_buffer buffer;
    call c = {0};
    if (PyErr_CheckSignals() || PyObject_GetBuffer(piece, &buffer, PyBUF_SIMPLE))
        return false;
    const bool is_done =
        begin_call(&c, NULL) &&
        end_call(&c, vastpix_writer_write(writer, buffer.buf, buffer.len / pixel_bytes(shape), &c.error));
    PyBuffer_Release(&buffer);
    return is_done;
}

static bool write_pieces(vastpix_writer *writer, const vastpix_shape *shape, PyObject *pieces) {
    bool written = true;
    for (PyObject *piece; written && (piece = PyIter_Next(pieces)); Py_DECREF(piece))
        written = write_piece(writer, shape, piece);
    call c = {0};
    return !PyErr_Occurred() && begin_call(&c, NULL) && end_call(&c, vastpix_writer_commit(writer, &c.error));
}

static FUNCTION(write_file) {
    const char *path;
    vastpix_shape shape;
    PyObject *pieces, *options, *masks;
    bool is_open = false;
    vastpix_writer *writer = NULL;
    held_arrays held = {0};
    call c = {0};
    if (!PyArg_ParseTuple(arguments, "yO&OO!O!", &path, to_shape, &shape, &pieces, &PyTuple_Type, &masks,
                          &PyDict_Type, &options))
        return NULL;
    if ((!PyTuple_Size(masks) || hold_arrays(masks, false, &held)) && begin_call(&c, options)) {
        c.options.mask = held.count ? &held.items->array : NULL;
        is_open = end_call(&c, vastpix_writer_open(path, &shape, &c.options, &writer, &c.error));
    }
    release_arrays(&held);
    const bool is_done = is_open && write_pieces(writer, &shape, pieces);
    vastpix_writer_close(writer);
    return none_if(is_done);
}

PyMethodDef file_functions[] = {
    METHOD(open_reader), METHOD(describe),  METHOD(read_series), METHOD(read_part),
    METHOD(store_write), METHOD(is_folder), METHOD(write_file),  {0}};
