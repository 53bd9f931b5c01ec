/* Tables whose rows depend on the samples. */
#include "core.h"

/* What it raises stays raised until end_call. */
static bool place_rows(void *context, vastpix_array *rows) {
    const placed_table *self = context;
    call *c = self->running;
    Py_buffer buffer = {0};
    PyEval_RestoreThread(c->saved);
    PyObject *array = c->is_interrupted ? NULL
                                        : PyObject_CallFunction(self->place, "((ll))", rows->shape.height,
                                                                rows->shape.width);
    c->is_interrupted = !array || !hold_samples(array, "yx", true, &buffer, rows);
    PyBuffer_Release(&buffer);
    Py_XDECREF(array);
    c->saved = PyEval_SaveThread();
    return !c->is_interrupted;
}

void start_table(placed_table *table, call *running, PyObject *place) {
    *table =
        (placed_table){.table = {.place = place_rows, .context = table}, .running = running, .place = place};
}

PyObject *finish_table(placed_table *table, bool is_done) {
    PyObject *list = is_done ? PyList_New(0) : NULL;
    for (int64_t i = 0; list && i < table->table.column_count; i++)
        append(&list, Py_BuildValue("si", table->table.columns[i].name, (int)table->table.columns[i].type));
    vastpix_table_free(&table->table);
    return list;
}
