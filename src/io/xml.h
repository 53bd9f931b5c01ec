/* Small XML documents, as trees of jansson's objects. */
#ifndef VP_XML_H
#define VP_XML_H

#include "base/text.h"

#include <jansson.h>

/* The root element; NULL if the text is no sound XML, if memory ran out, or if this build has no expat. */
json_t *vp_parse_xml(const char *text, int64_t bytes);

/* These take NULL too. What is absent is "", or NULL for a child. */
const char *vp_xml_tag(const json_t *element);
const char *vp_xml_text(const json_t *element);
const char *vp_xml_attribute(const json_t *element, const char *name);
json_t *vp_xml_child(const json_t *element, size_t index);
json_t *vp_xml_find(const json_t *element, const char *tag);

/* Appends text so that it stays text, in an element or an attribute. */
void vp_append_xml(vp_string *xml, const char *text);

#endif
