// The server's description in OpenAPI 3.1, with the record that this model takes.
#include <math.h>

#include "runtime/base/json.h"
#include "runtime/serve/serve.h"

// Written with single quotes, so that it can be read.
static const char outline[] =
    "{'openapi': '3.1.0', 'info': {'title': 'Proviso', 'version': '" PV_VERSION "'}, 'paths': {"
    " '/predict': {'post': {'operationId': 'predict', 'summary': 'Decide one record or several',"
    "  'requestBody': {'required': true, 'content': {'application/json': {'schema': {'oneOf': ["
    "   {'$ref': '#/components/schemas/Record'},"
    "   {'type': 'array', 'items': {'$ref': '#/components/schemas/Record'}}]}}}},"
    "  'responses': {"
    "   '200': {'description': 'An answer for each record', 'content': {'application/json': {"
    "    'schema': {'oneOf': [{'$ref': '#/components/schemas/Answer'},"
    "     {'type': 'array', 'items': {'$ref': '#/components/schemas/Answer'}}]}}}},"
    "   'default': {'description': 'Nothing was decided', 'content': {'application/json': {"
    "    'schema': {'$ref': '#/components/schemas/Error'}}}}}}},"
    " '/health': {'get': {'operationId': 'health', 'security': [],"
    "  'responses': {'200': {'description': 'The server is up'}}}},"
    " '/metrics': {'get': {'operationId': 'metrics',"
    "  'responses': {'200': {'description': 'Counts, in the text format of Prometheus'}}}},"
    " '/openapi.json': {'get': {'operationId': 'openapi',"
    "  'responses': {'200': {'description': 'This description'}}}}},"
    " 'security': [{'token': []}],"
    " 'components': {'securitySchemes': {'token': {'type': 'http', 'scheme': 'bearer'}},"
    "  'schemas': {"
    "   'Error': {'type': 'object', 'required': ['error'],"
    "    'properties': {'error': {'type': 'string'}}},"
    "   'Answer': {'type': 'object', 'required': ['row', 'prediction', 'status'], 'properties': {"
    "    'row': {'type': 'integer'}, 'prediction': {'type': ['string', 'null']},"
    "    'status': {'enum': ['ok', 'fallback', 'none', 'infeasible', 'open', 'bad']},"
    "    'preferred': {'type': ['string', 'null']}, 'rules': {'type': ['string', 'null']}}}}}}";

static json_t *typed(const char *type, bool optional) {
    return optional ? json_pack("{s:[s,s]}", "type", type, "null")
                    : json_pack("{s:s}", "type", type);
}

static json_t *number_schema(const pv_input *input, bool optional) {
    json_t *schema = typed(input->type == PV_INPUT_INTEGER ? "integer" : "number", optional);
    if (isfinite(input->low)) schema = pv_json_set(schema, "minimum", json_real(input->low));
    if (isfinite(input->high)) schema = pv_json_set(schema, "maximum", json_real(input->high));
    return schema;
}

static json_t *schema_of(const pv_field *field) {
    const pv_input *input = &field->input;
    bool optional = input->flags & PV_INPUT_OPTIONAL;
    json_t *schema, *values;
    switch (input->type) {
    case PV_INPUT_BOOL: return typed("boolean", optional);
    case PV_INPUT_TEXT: return typed("string", optional);
    case PV_INPUT_DATE:
    case PV_INPUT_DATETIME:
        return pv_json_set(typed("string", optional), "format",
                           json_string(input->type == PV_INPUT_DATE ? "date" : "date-time"));
    case PV_INPUT_CATEGORY:
        // Values that were learnt come from the training data, and so are not given away.
        if (field->flags & PV_FIELD_LEARNT) return typed("string", optional);
        values = pv_json_texts(input->values, input->value_count);
        return pv_json_set(typed("string", optional), "enum",
                           optional ? pv_json_append(values, json_null()) : values);
    case PV_INPUT_LIST:
        return pv_json_set(typed("array", optional), "items", typed("string", false));
    case PV_INPUT_VECTOR:
    case PV_INPUT_IMAGE:
        schema = pv_json_set(typed("array", optional), "items", number_schema(input, optional));
        schema = pv_json_set(schema, "minItems", json_integer(input->width));
        return pv_json_set(schema, "maxItems", json_integer(input->width));
    default: return number_schema(input, optional);
    }
}

static json_t *record_schema(const pv_fields *fields) {
    json_t *properties = json_object(), *required = json_array();
    for (const pv_field *field = fields->items; field < fields->items + fields->count; field++) {
        const char *name = field->input.header;
        if (field->flags & PV_FIELD_SKIP || json_object_get(properties, name)) continue;
        properties = pv_json_set(properties, name, schema_of(field));
        if (!(field->input.flags & PV_INPUT_OPTIONAL))
            required = pv_json_append(required, pv_json_string(name));
    }
    json_t *schema = pv_json_set(typed("object", false), "properties", properties);
    return pv_json_set(schema, "required", required);
}

json_t *pv_openapi(const pv_program *program, const pv_fields *fields, bool guarded) {
    char text[sizeof outline];
    for (size_t i = 0; i < sizeof outline; i++)
        text[i] = (char)(outline[i] == '\'' ? '"' : outline[i]);
    json_t *description = json_loads(text, 0, NULL), *schemas, *prediction, *several;
    if (json_unpack(description, "{s:{s:o}}", "components", "schemas", &schemas) != 0) return NULL;
    json_unpack(schemas, "{s:{s:{s:o}}}", "Answer", "properties", "prediction", &prediction);
    json_unpack(description, "{s:{s:{s:{s:{s:{s:{s:{s:o}}}}}}}}", "paths", "/predict", "post",
                "requestBody", "content", "application/json", "schema", "oneOf", &several);
    json_t *answers = pv_json_texts(program->label.values, pv_label_count(program));
    if (program->fallback.data) answers = pv_json_append(answers, pv_json_text(program->fallback));
    if (!guarded) json_object_del(description, "security");
    if (json_object_set_new(prediction, "enum", pv_json_append(answers, json_null())) == 0 &&
        json_object_set_new(json_array_get(several, 1), "maxItems",
                            json_integer(PV_SERVE_MOST_ROWS)) == 0 &&
        json_object_set_new(schemas, "Record", record_schema(fields)) == 0)
        return description;
    json_decref(description);
    return NULL;
}
