#include "core.h"

/* The layout of DLPack 1's DLTensor, with which an unversioned capsule's struct starts. */
typedef struct {
    char *data;
    int32_t device_type, device_id, axes;
    uint8_t type_code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides; /* the latter in samples; NULL if packed */
    uint64_t byte_offset;
} tensor;

typedef struct {
    uint32_t major, minor;
    void *owner, *deleter;
    uint64_t flags;
    tensor content;
} versioned_tensor;

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13, DL_READ_ONLY = 1, DL_COPIED = 2 };

static bool refuse(PyObject *exception, const char *message) {
    PyErr_SetString(exception, message);
    return false;
}

/* `kind` is i, u or f. */
static bool set_type(vastpix_array *array, char kind, Py_ssize_t bytes) {
    for (vastpix_type type = 0; vastpix_type_name(type); type++) {
        array->shape.type = type;
        if (*vastpix_type_name(type) == kind && vastpix_type_size(type) == (size_t)bytes)
            return true;
    }
    return refuse(PyExc_TypeError,
                  "the array's type is none of uint8, uint16, int16, int32, float32 and float64");
}

/* `strides` count `unit` bytes, and may be NULL. */
static bool set_axes(vastpix_array *array, int axes, const int64_t *lengths, const int64_t *strides,
                     int64_t unit) {
    if (axes < 1 || axes > 3) {
        PyErr_Format(PyExc_ValueError,
                     "the array has %d axes, but a signal is (n,) and an image (h, w) or (h, w, c); filter a "
                     "stack an image at a time",
                     axes);
        return false;
    }
    const int64_t channels = axes == 3 ? lengths[2] : 1;
    *array = vastpix_packed(array->data,
                            (vastpix_shape){.width = lengths[axes > 1],
                                            .height = axes > 1 ? lengths[0] : 1,
                                            .channels = channels > INT32_MAX ? INT32_MAX : (int32_t)channels,
                                            .type = array->shape.type,
                                            .is_signal = axes == 1});
    int64_t *const fields[] = {&array->row_stride, &array->pixel_stride, &array->channel_stride};
    /* The stride of an axis of one sample is arbitrary, and would only hide that the array is packed. */
    for (int axis = 0; strides && axis < axes; axis++)
        if (lengths[axis] > 1)
            *fields[axis + (axes == 1)] = strides[axis] * unit;
    return true;
}

/* The capsule is only borrowed, so it frees its tensor itself. */
static bool describe_capsule(PyObject *capsule, bool writes, vastpix_array *array) {
    const char *name = PyCapsule_GetName(capsule);
    const bool has_version = name && !strcmp(name, "dltensor_versioned");
    const void *content = PyCapsule_GetPointer(capsule, has_version ? name : "dltensor");
    const versioned_tensor *versioned = content;
    if (!content)
        return false;
    if (has_version && versioned->major != 1)
        return refuse(PyExc_TypeError, "the array speaks a DLPack newer than 1; update vastpix");
    if (has_version && writes && versioned->flags & (DL_READ_ONLY | DL_COPIED))
        return refuse(PyExc_ValueError, "out= is read-only; leave it out to get a new array");
    const tensor *t = has_version ? &versioned->content : content;
    const bool on_gpu = t->device_type == DL_CUDA || t->device_type == DL_CUDA_MANAGED;
    if (!on_gpu && t->device_type != DL_CPU && t->device_type != DL_CUDA_HOST)
        return refuse(PyExc_TypeError,
                      "the array is neither on the host nor on an NVIDIA GPU; move it to one of them");
    array->data = t->data ? t->data + t->byte_offset : NULL;
    if (!set_type(array, "iuf?"[t->type_code < 3 && t->lanes == 1 ? t->type_code : 3], t -> bits / 8) ||
        !set_axes(array, t->axes, t->shape, t->strides, t->bits / 8))
        return false;
    array->on_gpu = on_gpu;
    return true;
}

static bool hold_array(PyObject *object, bool writes, struct held_array *held) {
    if (PyBytes_Check(object))
        return !PyBytes_AsStringAndSize(object, (char **)&held->path, NULL);
    if (PyCapsule_CheckExact(object))
        return describe_capsule(object, writes, &held->array);
    Py_buffer *buffer = &held->buffer;
    if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO))
        return false;
    if (writes && buffer->readonly)
        return refuse(PyExc_ValueError, "out= is read-only; leave it out to get a new array");
    const char letter = buffer->format[strspn(buffer->format, "@=<")];
    held->array.data = buffer->buf;
    return set_type(&held->array,
                    "iuf?"[strchr("hilq", letter) ? 0
                           : strchr("BH", letter) ? 1
                           : strchr("fd", letter) ? 2
                                                  : 3],
                    buffer -> itemsize) &&
           set_axes(&held->array, buffer->ndim, buffer->shape, buffer->strides, 1);
}

bool hold_arrays(PyObject *tuple, bool writes, held_arrays *held) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    *held = (held_arrays){0, PyMem_Calloc(count + 1, sizeof *held->items),
                          PyMem_Calloc(count + 1, sizeof *held->named)};
    if (!held->items || !held->named)
        return PyErr_NoMemory();
    for (; held->count < count; held->count++)
        if (!hold_array(PyTuple_GetItem(tuple, held->count), writes && held->count == count - 1,
                        &held->items[held->count]))
            return false;
    return count > 0 || refuse(PyExc_TypeError, "there are no arrays");
}

/* The item after the last is zeroed, or is the one that failed. */
void release_arrays(held_arrays *held) {
    for (Py_ssize_t i = 0; held->items && i <= held->count; i++)
        PyBuffer_Release(&held->items[i].buffer);
    PyMem_Free(held->items);
    PyMem_Free(held->named);
}

void name_inputs(const vastpix_pipeline *pipeline, held_arrays *held, vastpix_options *options) {
    options->inputs = held->named;
    for (const char *name; (Py_ssize_t)options->input_count + 1 < held->count &&
                           (name = vastpix_pipeline_input(pipeline, options->input_count));) {
        const struct held_array *item = &held->items[options->input_count + 1];
        held->named[options->input_count++] =
            (vastpix_input){.name = name, .array = item->path ? NULL : &item->array, .path = item->path};
    }
}

int to_shape(PyObject *tuple, void *shape) {
    long long height, width;
    int channels, type, is_signal;
    if (!PyArg_ParseTuple(tuple, "LLiip", &height, &width, &channels, &type, &is_signal))
        return false;
    *(vastpix_shape *)shape = (vastpix_shape){
        .width = width, .height = height, .channels = channels, .type = type, .is_signal = is_signal};
    return true;
}

PyObject *from_shape(const vastpix_shape *shape) {
    return Py_BuildValue("LLiiO", (long long)shape->height, (long long)shape->width, shape->channels,
                         (int)shape->type, shape->is_signal ? Py_True : Py_False);
}

bool hold_bytes(PyObject *object, int64_t count, size_t size, bool writes, Py_buffer *buffer) {
    if (PyObject_GetBuffer(object, buffer, writes ? PyBUF_WRITABLE : PyBUF_SIMPLE))
        return false;
    if (buffer->len == count * (int64_t)size)
        return true;
    PyBuffer_Release(buffer);
    return refuse(PyExc_ValueError, "an array has another size or type than was announced; check the chunks "
                                    "and the dtype of the Dask array");
}
