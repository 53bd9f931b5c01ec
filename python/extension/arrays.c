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

static const char read_only[] = "out= is read-only; leave it out to get a new array";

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

/* `roles` has x, y, z, c or n for each axis. `strides` count `unit` bytes, and may be NULL. */
static bool set_axes(vastpix_array *array, const char *roles, int rank, const int64_t *lengths,
                     const int64_t *strides, int64_t unit) {
    if (strlen(roles) != (size_t)rank || roles[strspn(roles, "xyzcn")])
        return refuse(PyExc_ValueError, "the array does not have the axes that were named");
    vastpix_shape shape = {.height = 1, .type = array->shape.type, .is_signal = !strpbrk(roles, "yz")};
    int64_t channels = 1;
    int64_t *const length_of[] = {['x' - 'a'] = &shape.width,
                                  ['y' - 'a'] = &shape.height,
                                  ['z' - 'a'] = &shape.depth,
                                  ['c' - 'a'] = &channels,
                                  ['n' - 'a'] = &shape.batch};
    int64_t *const stride_of[] = {['x' - 'a'] = &array->pixel_stride,
                                  ['y' - 'a'] = &array->row_stride,
                                  ['z' - 'a'] = &array->plane_stride,
                                  ['c' - 'a'] = &array->channel_stride,
                                  ['n' - 'a'] = &array->batch_stride};
    for (int axis = 0; axis < rank; axis++)
        *length_of[roles[axis] - 'a'] = lengths[axis];
    shape.channels = (int32_t)Py_MIN(channels, INT32_MAX);
    /* A depth or a batch of 0 would read as none. */
    for (int axis = 0; axis < rank; axis++)
        if (!lengths[axis] && strchr("zn", roles[axis]))
            shape.width = 0, *length_of[roles[axis] - 'a'] = 1;
    *array = vastpix_packed(array->data, shape);
    /* The stride of an axis of one sample is arbitrary, and would only hide that the array is packed. */
    int64_t packed = (int64_t)vastpix_type_size(shape.type);
    for (int axis = rank - 1; axis >= 0; packed *= lengths[axis--])
        if (lengths[axis] > 1)
            *stride_of[roles[axis] - 'a'] = strides ? strides[axis] * unit : packed;
    return true;
}

/* The capsule is only borrowed, so it frees its tensor itself. */
static bool describe_capsule(PyObject *capsule, const char *roles, bool writes, vastpix_array *array) {
    const char *name = PyCapsule_GetName(capsule);
    const bool has_version = name && !strcmp(name, "dltensor_versioned");
    const void *content = PyCapsule_GetPointer(capsule, has_version ? name : "dltensor");
    const versioned_tensor *versioned = content;
    if (!content)
        return false;
    if (has_version && versioned->major != 1)
        return refuse(PyExc_TypeError, "the array speaks a DLPack newer than 1; update vastpix");
    if (has_version && writes && versioned->flags & (DL_READ_ONLY | DL_COPIED))
        return refuse(PyExc_ValueError, read_only);
    const tensor *t = has_version ? &versioned->content : content;
    const bool on_gpu = t->device_type == DL_CUDA || t->device_type == DL_CUDA_MANAGED;
    if (!on_gpu && t->device_type != DL_CPU && t->device_type != DL_CUDA_HOST)
        return refuse(PyExc_TypeError,
                      "the array is neither on the host nor on an NVIDIA GPU; move it to one of them");
    array->data = t->data ? t->data + t->byte_offset : NULL;
    const char kind = "iuf?"[t->type_code < 3 && t->lanes == 1 ? t->type_code : 3];
    if (!set_type(array, kind, t->bits / 8) ||
        !set_axes(array, roles, t->axes, t->shape, t->strides, t->bits / 8))
        return false;
    array->on_gpu = on_gpu;
    return true;
}

bool hold_samples(PyObject *object, const char *roles, bool writes, Py_buffer *buffer, vastpix_array *array) {
    if (PyCapsule_CheckExact(object))
        return describe_capsule(object, roles, writes, array);

    if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO))
        return false;
    if (writes && buffer->readonly)
        return refuse(PyExc_ValueError, read_only);
    const char letter = buffer->format[strspn(buffer->format, "@=<")];
    const char kind = (char)(strchr("hilq", letter) ? 'i'
                             : strchr("BH", letter) ? 'u'
                             : strchr("fd", letter) ? 'f'
                                                    : '?');
    array->data = buffer->buf;
    return set_type(array, kind, buffer->itemsize) &&
           set_axes(array, roles, buffer->ndim, buffer->shape, buffer->strides, 1);
}

static bool set_no_data(PyObject *value, vastpix_shape *shape) {
    shape->has_no_data = value != Py_None;
    shape->no_data = shape->has_no_data ? PyFloat_AsDouble(value) : 0;
    return !shape->has_no_data || !PyErr_Occurred();
}

static bool hold_array(PyObject *object, bool writes, struct held_array *held) {
    if (PyBytes_Check(object))
        return !PyBytes_AsStringAndSize(object, (char **)&held->path, NULL);
    const char *roles;
    PyObject *no_data = Py_None, *mask = Py_None;
    if (!PyArg_ParseTuple(object, "Os|OOz", &object, &roles, &no_data, &mask, &held->description) ||
        !hold_samples(object, roles, writes, &held->buffer, &held->array) ||
        !set_no_data(no_data, &held->array.shape))
        return false;
    if (mask == Py_None)
        return true;
    held->array.mask = &held->mask;
    const bool is_held = hold_samples(mask, roles, writes, &held->mask_buffer, &held->mask);
    held->array.shape.mask_channels = held->mask.shape.channels;
    return is_held;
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
    for (Py_ssize_t i = 0; held->items && i <= held->count; i++) {
        PyBuffer_Release(&held->items[i].buffer);
        PyBuffer_Release(&held->items[i].mask_buffer);
    }
    PyMem_Free(held->items);
    PyMem_Free(held->named);
}

void name_inputs(const vastpix_pipeline *pipeline, held_arrays *held, vastpix_options *options) {
    options->inputs = held->named;
    for (const char *name; (Py_ssize_t)options->input_count + 1 < held->count &&
                           (name = vastpix_pipeline_input(pipeline, options->input_count));) {
        const struct held_array *item = &held->items[options->input_count + 1];
        held->named[options->input_count++] = (vastpix_input){.name = name,
                                                              .array = item->path ? NULL : &item->array,
                                                              .path = item->path,
                                                              .description = item->description};
    }
}

int to_shape(PyObject *tuple, void *shape) {
    vastpix_shape *s = shape;
    int is_signal;
    PyObject *no_data;
    if (!PyArg_ParseTuple(tuple, "lllliipOi", &s->batch, &s->depth, &s->height, &s->width, &s->channels,
                          &s->type, &is_signal, &no_data, &s->mask_channels))
        return false;
    s->is_signal = is_signal;
    return set_no_data(no_data, s);
}

PyObject *from_shape(const vastpix_shape *shape) {
    return Py_BuildValue("lllliiONi", shape->batch, shape->depth, shape->height, shape->width,
                         shape->channels, (int)shape->type, shape->is_signal ? Py_True : Py_False,
                         shape->has_no_data ? PyFloat_FromDouble(shape->no_data) : Py_NewRef(Py_None),
                         shape->mask_channels);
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
