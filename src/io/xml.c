#include "io/xml.h"

#include "base/blob.h"

#include <stdlib.h>
#include <string.h>

#ifdef VP_HAVE_TIFF
#include <expat.h>

enum { MAX_DEPTH = 64 };

typedef struct {
    XML_Parser parser;
    json_t *root, *open[MAX_DEPTH];
    int depth;
    vp_blob text; /* since the last tag */
    bool failed;
} tree_builder;

static void stop_if(tree_builder *tree, bool failed) {
    if ((tree->failed |= failed))
        XML_StopParser(tree->parser, XML_FALSE);
}

static void start_element(void *context, const char *tag, const char **attributes) {
    tree_builder *tree = context;
    json_t *element = tree->failed || tree->depth == MAX_DEPTH
                          ? NULL
                          : json_pack("{ss s{} s[]}", "tag", tag, "attributes", "children");
    bool failed = !element ||
                  (tree->depth &&
                   json_array_append_new(json_object_get(tree->open[tree->depth - 1], "children"), element));
    for (; !failed && *attributes; attributes += 2)
        failed = json_object_set_new(json_object_get(element, "attributes"), attributes[0],
                                     json_string(attributes[1]));
    tree->root = tree->root ? tree->root : element;
    if (!failed)
        tree->open[tree->depth++] = element;
    tree->text.bytes = 0;
    stop_if(tree, failed);
}

static void end_element(void *context, const char *tag) {
    (void)tag;
    tree_builder *tree = context;
    stop_if(tree, tree->failed || json_object_set_new(tree->open[--tree->depth], "text",
                                                      json_stringn(tree->text.bytes ? tree->text.data : "",
                                                                   tree->text.bytes)));
    tree->text.bytes = 0;
}

static void take_text(void *context, const char *text, int length) {
    stop_if(context, !vp_append_blob(&((tree_builder *)context)->text, text, length));
}

/* Entities could make a small text huge. */
static void refuse_doctype(void *context, const char *name, const char *system, const char *public_id,
                           int has_subset) {
    (void)name, (void)system, (void)public_id, (void)has_subset;
    stop_if(context, true);
}

json_t *vp_parse_xml(const char *text, int64_t bytes) {
    tree_builder tree = {.parser = XML_ParserCreate(NULL)};
    if (!tree.parser)
        return NULL;
    XML_SetUserData(tree.parser, &tree);
    XML_SetElementHandler(tree.parser, start_element, end_element);
    XML_SetCharacterDataHandler(tree.parser, take_text);
    XML_SetStartDoctypeDeclHandler(tree.parser, refuse_doctype);
    if (XML_Parse(tree.parser, text, (int)bytes, true) != XML_STATUS_OK) {
        json_decref(tree.root);
        tree.root = NULL;
    }
    XML_ParserFree(tree.parser);
    free(tree.text.data);
    return tree.root;
}
#else
json_t *vp_parse_xml(const char *text, int64_t bytes) {
    (void)text, (void)bytes;
    return NULL;
}
#endif

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *vp_xml_tag(const json_t *element) {
    return text_at(element, "tag");
}

const char *vp_xml_text(const json_t *element) {
    return text_at(element, "text");
}

const char *vp_xml_attribute(const json_t *element, const char *name) {
    return text_at(json_object_get(element, "attributes"), name);
}

json_t *vp_xml_child(const json_t *element, size_t index) {
    return json_array_get(json_object_get(element, "children"), index);
}

json_t *vp_xml_find(const json_t *element, const char *tag) {
    json_t *child;
    for (size_t i = 0; (child = vp_xml_child(element, i)) && strcmp(vp_xml_tag(child), tag) != 0;)
        i++;
    return child;
}

/* XML has no way to write most control characters, so they become spaces. */
void vp_append_xml(vp_string *xml, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"\t\r\n", *text))
            vp_append(xml, "&#%d;", *text);
        else
            vp_append(xml, "%c", (uint8_t)*text < ' ' ? ' ' : *text);
    }
}
