#include "core.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Taking the GIL can mean waiting for another thread, so it is not done for every tile. */
static const double seconds_between_looks = 0.05;
enum { WARNING = 'w', EXPLANATION = 'e', FAILED_FILE = 'f' };

PyObject *job_error;

static PyObject *decoded(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

static PyObject *raise_message(vastpix_status status, PyObject *message) {
    if (message)
        PyErr_SetObject(status == VASTPIX_ERROR_USAGE ? PyExc_ValueError : job_error, message);
    Py_XDECREF(message);
    return NULL;
}

PyObject *raise_error(const vastpix_error *error) {
    return raise_message(error->status, decoded(error->message));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Python runs signal handlers only in its main thread. What one raises stays raised until end_call. */
static bool look_for_signals(void *context, double fraction, int64_t samples) {
    (void)fraction, (void)samples;
    call *c = context;
    if (c->is_interrupted || !c->hears_signals || !pthread_equal(pthread_self(), c->caller) ||
        now() < c->next_look)
        return c->is_interrupted;
    if ((c->hears_signals = syscall(SYS_gettid) == getpid())) {
        PyEval_RestoreThread(c->saved);
        c->is_interrupted = PyErr_CheckSignals() != 0;
        c->saved = PyEval_SaveThread();
    }
    c->next_look = now() + seconds_between_looks;
    return c->is_interrupted;
}

/* A note is its kind, then its text. */
static void add_note(call *c, char kind, const char *text) {
    size_t bytes = strlen(text) + 2;
    char *notes = realloc(c->notes, c->note_bytes + bytes);
    c->lost_notes |= !notes;
    if (!notes)
        return;
    snprintf(notes + c->note_bytes, bytes, "%c%s", kind, text);
    c->notes = notes;
    c->note_bytes += bytes;
}

static void note_warning(void *context, const char *text) {
    add_note(context, WARNING, text);
}

static void note_explanation(void *context, const char *text) {
    add_note(context, EXPLANATION, text);
}

static void note_failure(void *context, const vastpix_error *error) {
    add_note(context, FAILED_FILE, error->message);
}

/* The function takes the order and gives bytes. What it raises stays raised, as a signal's exception does. */
static bool call_delegate(void *context, const char *order, vastpix_message *numbers) {
    call *c = context;
    PyEval_RestoreThread(c->saved);
    PyObject *result = PyObject_CallFunction(c->delegate, "s", order);
    char *bytes;
    Py_ssize_t length;
    c->is_interrupted = !result || PyBytes_AsStringAndSize(result, &bytes, &length) ||
                        (!(numbers->data = malloc(length + 1)) && !PyErr_NoMemory());
    if (!c->is_interrupted && numbers->data)
        memcpy(numbers->data, bytes, numbers->bytes = length);
    Py_XDECREF(result);
    c->saved = PyEval_SaveThread();
    return !c->is_interrupted;
}

static bool wrong_type(const char *name, const char *wanted, PyObject *value) {
    PyErr_Format(PyExc_TypeError, "%s= takes %s, not %R", name, wanted, value);
    return false;
}

static bool set_text(const char *name, PyObject *value, const char **text) {
    Py_ssize_t length = 0;
    if (PyBytes_Check(value))
        return !PyBytes_AsStringAndSize(value, (char **)text, NULL);
    if (!PyUnicode_Check(value))
        return wrong_type(name, "a str", value);
    *text = PyUnicode_AsUTF8AndSize(value, &length);
    return *text && ((size_t)length == strlen(*text) || wrong_type(name, "a str without NUL", value));
}

static bool set_count(const char *name, PyObject *value, void *field) {
    if (!PyIndex_Check(value))
        return wrong_type(name, "an int", value);
    int overflow;
    int64_t count = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (count < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "%s= must be from 0 to 2**63, not %R", name, value);
    memcpy(field, &count, sizeof count);
    return count >= 0;
}

/* A tuple of pairs, each a name and the bytes of a path. */
static bool set_also(call *c, PyObject *pairs) {
    c->options.also = c->also;
    c->options.also_count = PyTuple_Size(pairs);
    for (size_t i = 0; i < Py_MIN(c->options.also_count, COUNT(c->also)); i++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, (Py_ssize_t)i), "sy", &c->also[i].name,
                              &c->also[i].path))
            return false;
    return true;
}

static bool set_option(call *c, const char *name, PyObject *value) {
#define FIELD(name) \
    { #name, offsetof(vastpix_options, name) }
    static const struct {
        const char *name;
        size_t offset;
    } counts[] = {FIELD(stream), FIELD(threads), FIELD(memory), FIELD(page),
                  FIELD(rate),   FIELD(series),  FIELD(level),  FIELD(zarr)},
      texts[] = {FIELD(device),   FIELD(column),  FIELD(decimal),  FIELD(raw),  FIELD(format),
                 FIELD(compress), FIELD(alpha),   FIELD(preview),  FIELD(axes), FIELD(description),
                 FIELD(nodata),   FIELD(palette), FIELD(metadata), FIELD(tile), FIELD(chunks)},
      flags[] = {FIELD(wait),   FIELD(planes),  FIELD(reads_mask),
                 FIELD(labels), FIELD(pyramid), FIELD(no_pyramid)};
    if ((!strcmp(name, "page") || !strcmp(name, "series")) && PyObject_Not(value) == 1) {
        PyErr_SetString(PyExc_ValueError,
                        *name == 'p' ? "pages are numbered from 1" : "series are numbered from 1");
        return false;
    }
    for (size_t i = 0; i < COUNT(counts); i++)
        if (!strcmp(name, counts[i].name))
            return set_count(name, value, (char *)&c->options + counts[i].offset);
    for (size_t i = 0; i < COUNT(texts); i++)
        if (!strcmp(name, texts[i].name))
            return set_text(name, value, (const char **)((char *)&c->options + texts[i].offset));
    for (size_t i = 0; i < COUNT(flags); i++)
        if (!strcmp(name, flags[i].name)) {
            *((bool *)&c->options + flags[i].offset) = value == Py_True;
            return true;
        }
    if (!strcmp(name, "also") && PyTuple_Check(value))
        return set_also(c, value);
    if (!strcmp(name, "delegate")) {
        c->delegate = value;
        c->options.delegate = call_delegate;
        return true;
    }
    if (!strcmp(name, "explain")) {
        c->explain = value;
        c->options.explain = note_explanation;
        return PyCallable_Check(value) || wrong_type(name, "a function, such as print", value);
    }
    PyErr_Format(PyExc_TypeError, "there is no option '%s'", name);
    return false;
}

bool begin_call(call *c, PyObject *options) {
    PyObject *key, *value;
    for (Py_ssize_t next = 0; options && PyDict_Next(options, &next, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name || (value != Py_None && !set_option(c, name, value)))
            return false;
    }
    c->options.size = sizeof c->options;
    c->options.progress = look_for_signals;
    c->options.warn = note_warning;
    c->options.file_failed = note_failure;
    c->options.context = c;
    c->caller = pthread_self();
    c->hears_signals = true;
    c->next_look = now() + seconds_between_looks;
    c->saved = PyEval_SaveThread();
    return true;
}

/* A failed file is added to `message`. */
static bool deliver(const call *c, const char *note, PyObject **message) {
    PyObject *text = decoded(note + 1), *result = NULL;
    bool done = text != NULL;
    if (done && *note == WARNING) {
        done = !PyErr_WarnFormat(PyExc_UserWarning, 2, "%U", text);
    } else if (done && *note == EXPLANATION) {
        done = (result = PyObject_CallFunctionObjArgs(c->explain, text, NULL)) != NULL;
    } else if (done && *message) {
        result = *message;
        done = (*message = PyUnicode_FromFormat("%U\n%U", result, text)) != NULL;
    }
    Py_XDECREF(result);
    Py_XDECREF(text);
    return done;
}

bool end_call(call *c, vastpix_status status) {
    PyEval_RestoreThread(c->saved);
    PyObject *message = status && !c->is_interrupted ? decoded(c->error.message) : NULL;
    bool delivered = !c->is_interrupted && (message || !status) && (!c->lost_notes || PyErr_NoMemory());
    for (size_t at = 0; delivered && at < c->note_bytes; at += strlen(c->notes + at) + 1)
        delivered = deliver(c, c->notes + at, &message);
    free(c->notes);
    if (delivered && status)
        raise_message(status, message);
    else
        Py_XDECREF(message);
    return delivered && !status;
}
