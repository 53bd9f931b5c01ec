/* The module, and what this build and this machine offer. */
#include "core.h"

void append(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item)))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static FUNCTION(steps) {
    PyObject *list = PyList_New(0);
    const vastpix_step_info *step;
    const vastpix_param_info *p;
    for (size_t i = 0; list && (step = vastpix_step(i)); i++) {
        PyObject *params = PyList_New(0);
        for (size_t k = 0; (p = vastpix_step_param(i, k)); k++)
            append(&params, Py_BuildValue("ssszO", p->name, p->help, p->values, p->default_value,
                                          p->required ? Py_True : Py_False));
        append(&list,
               Py_BuildValue("sssNz", step->name, step->help, step->example, params, step->further_keys));
    }
    return list;
}

static FUNCTION(formats) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; vastpix_format(i); i++)
        append(&list, PyUnicode_FromString(vastpix_format(i)));
    return list;
}

static FUNCTION(devices) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list; i++) {
        vastpix_device_info info;
        PyThreadState *saved = PyEval_SaveThread();
        bool exists = vastpix_device(i, &info);
        PyEval_RestoreThread(saved);
        if (!exists)
            break;
        append(&list, Py_BuildValue("sON", info.name, info.usable ? Py_True : Py_False,
                                    PyUnicode_DecodeFSDefault(info.description)));
    }
    return list;
}

static FUNCTION(release_memory) {
    PyThreadState *saved = PyEval_SaveThread();
    vastpix_release_memory();
    PyEval_RestoreThread(saved);
    return Py_NewRef(Py_None);
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {
        METHOD(steps), METHOD(formats), METHOD(devices), METHOD(release_memory), {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "vastpix._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (!module)
        return NULL;
    job_error = PyErr_NewExceptionWithDoc(
        "vastpix.Error", "A job failed: a file, the GPU, or memory. The message names the remedy.",
        PyExc_RuntimeError, NULL);
    if (PyModule_AddObjectRef(module, "Error", job_error) ||
        PyModule_AddStringConstant(module, "version", vastpix_version()) ||
        PyModule_AddFunctions(module, pipeline_functions) || PyModule_AddFunctions(module, file_functions) ||
        PyModule_AddFunctions(module, live_functions) || PyModule_AddFunctions(module, split_functions))
        Py_CLEAR(module);
    return module;
}
