// The .pvm file. Numbers are little-endian.
//
//   magic (8 bytes), format version (u32), the whole file's size (u64)
//   sections: a tag (4 bytes), a size (u64) and that many bytes
//   CRC-32 of all that comes before it (u32)
//
// A reader passes over an unknown section whose tag starts with a small letter, and refuses any
// other. The checksum finds accidents; the sections are read as if it had been forged.
#include <zlib.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/data/cells/values.h"
#include "runtime/learn/model/parts.h"
#include "runtime/rules/codec.h"
#include "runtime/rules/stored/format1.h"

static const char MAGIC[8] = "\x89PVM\r\n\x1a\n";
enum { VERSION = 2, SIZE_AT = 12, HEAD_SIZE = 20, TAG_SIZE = 4, CHECKSUM_SIZE = 4 };
enum { THROUGH_RULES = 1, HAS_RECORDED = 2, HAS_CORRECTION = 4 };
static const size_t MOST_BYTES = (size_t)16 << 30;

// The rules that it was trained under, and then any newer ones that it obeys.
static void write_rules(const pv_model *model, pv_buffer *out) {
    pv_program_encode(model->program, out);
    if (model->newer) pv_program_encode(model->newer, out);
}

static pv_status read_program(pv_cursor *cursor, pv_program **out, pv_error *err) {
    pv_text bytes = {cursor->at, cursor->left};
    pv_cursor_take(cursor, pv_program_encoded_size(bytes), 1);
    return pv_program_decode(bytes, out, err);
}

static pv_status read_rules(pv_cursor *cursor, pv_model *model, pv_error *err) {
    if (model->format == 1) return pv_format1_read_model_rules(cursor, &model->program, err);
    PV_TRY(read_program(cursor, &model->program, err));
    if (!cursor->left || !pv_program_is_lowered(model->program)) return PV_OK;
    return read_program(cursor, &model->newer, err);
}

static size_t feature_count(const pv_model *model) {
    return model->encoding.shape.dense + model->encoding.shape.sparse;
}

static void write_features(const pv_model *model, pv_buffer *out) {
    pv_texts_write(model->labels, model->encoding.shape.labels, out);
    pv_encoding_write(&model->encoding, out);
    pv_sketch_write(&model->sketch, out);
    if (model->usual) pv_buffer_add(out, model->usual, feature_count(model) * sizeof *model->usual);
}

static pv_status read_features(pv_cursor *cursor, pv_model *model, pv_error *err) {
    size_t labels;
    model->labels = pv_texts_read(cursor, &model->arena, &labels);
    if (!labels) return pv_fail(err, PV_ERROR_FORMAT, "it has no labels");
    PV_TRY(pv_encoding_read(cursor, labels, &model->arena, &model->encoding, err));
    for (size_t i = 0; model->format == 1 && i < model->encoding.column_count; i++)
        pv_format1_migrate_input(&model->encoding.columns[i].input);
    if (cursor->left) pv_sketch_read(cursor, &model->sketch);
    if (cursor->left)
        model->usual =
            pv_cursor_array(cursor, &model->arena, feature_count(model), sizeof(pv_usual));
    return model->arena.failed ? pv_fail_memory(err) : pv_model_attach(model, err);
}

static void write_weights(const pv_model *model, pv_buffer *out) {
    pv_buffer_text(out, pv_text_of(model->learner->name));
    pv_buffer_u32(out, (model->through_rules ? THROUGH_RULES : 0) |
                           (model->recorded ? HAS_RECORDED : 0) |
                           (model->correction ? HAS_CORRECTION : 0));
    if (model->recorded)
        pv_buffer_add(out, model->recorded,
                      pv_mask_words(model->encoding.shape.labels) * sizeof *model->recorded);
    if (model->correction) pv_correction_encode(model->correction, out);
    model->learner->encode(model->weights, out);
}

static pv_status read_weights(pv_cursor *cursor, pv_model *model, pv_error *err) {
    pv_text name = pv_cursor_text(cursor, &model->arena);
    const pv_feature_shape *shape = &model->encoding.shape;
    uint32_t flags = pv_cursor_u32(cursor);
    model->through_rules = flags & THROUGH_RULES;
    model->learner = pv_text_equal(name, pv_text_of(pv_learner_outside.name))
                         ? &pv_learner_outside
                         : pv_learner_find(name);
    if (flags & HAS_RECORDED)
        model->recorded =
            pv_cursor_array(cursor, &model->arena, pv_mask_words(shape->labels), sizeof(uint32_t));
    if (model->arena.failed) return pv_fail_memory(err);
    if (!model->learner) {
        return pv_fail(err, PV_ERROR_FORMAT, "this release has no learner `%s`",
                       pv_show_text(name).text);
    }
    if (flags & HAS_CORRECTION) {
        PV_TRY(pv_correction_decode(cursor, shape, &model->arena, &model->correction, err));
        bool has_base =
            model->learner == &pv_learner_outside || pv_program_has_costs(model->program);
        if (!has_base || model->correction->labels != pv_label_count(model->program))
            return pv_fail(err, PV_ERROR_FORMAT, "its correction does not fit its rules");
    }
    return model->learner->decode(cursor, shape, &model->arena, &model->weights, err);
}

static int add_json(const char *bytes, size_t size, void *out) {
    pv_buffer_add(out, bytes, size);
    return 0;
}

static void write_record(const pv_model *model, pv_buffer *out) {
    if (json_dump_callback(model->record, add_json, out, JSON_COMPACT) != 0) out->failed = true;
}

static pv_status read_record(pv_cursor *cursor, pv_model *model, pv_error *err) {
    size_t size = cursor->left;
    json_error_t why = {0};
    model->record = json_loadb(pv_cursor_take(cursor, size, 1), size, JSON_ALLOW_NUL, &why);
    if (json_is_object(model->record)) return PV_OK;
    if (!model->record && (!why.text[0] || json_error_code(&why) == json_error_out_of_memory))
        return pv_fail_memory(err);
    return pv_fail(err, PV_ERROR_FORMAT, "its training record cannot be read");
}

// In the order of the file. Each may rely on those before it.
static const struct section {
    char tag[TAG_SIZE + 1];
    void (*write)(const pv_model *model, pv_buffer *out);
    pv_status (*read)(pv_cursor *cursor, pv_model *model, pv_error *err);
} sections[] = {
    {"RULE", write_rules, read_rules},
    {"FEAT", write_features, read_features},
    {"WGHT", write_weights, read_weights},
    {"RECD", write_record, read_record},
};

static uint32_t checksum(const char *bytes, size_t size) {
    return (uint32_t)crc32_z(0, (const unsigned char *)bytes, size);
}

static void patch_size(pv_buffer *out, size_t at, uint64_t size) {
    if (!out->failed) memcpy(out->data + at, &size, sizeof size);
}

pv_status pv_model_encode(const pv_model *model, pv_buffer *out, pv_error *err) {
    size_t start = out->size;
    model = pv_model_original(model);
    pv_buffer_add(out, MAGIC, sizeof MAGIC);
    pv_buffer_u32(out, VERSION);
    pv_buffer_u64(out, 0);
    for (size_t i = 0; i < PV_COUNT(sections); i++) {
        pv_buffer_add(out, sections[i].tag, TAG_SIZE);
        pv_buffer_u64(out, 0);
        size_t body = out->size;
        sections[i].write(model, out);
        patch_size(out, body - sizeof(uint64_t), out->size - body);
    }
    patch_size(out, start + SIZE_AT, out->size - start + CHECKSUM_SIZE);
    if (!out->failed) pv_buffer_u32(out, checksum(out->data + start, out->size - start));
    return out->failed ? pv_fail_memory(err) : PV_OK;
}

// Those that a cell may spell in another way, which a hash would not find.
static bool is_number_or_truth(pv_text value) {
    char *end;
    pv_parse_double(value.data, &end);
    return !*end || (value.size <= 5 && strstr(" yes no true false y n t f ", value.data));
}

// A file of format 1 does not say which inferred values few rows shared, so all are hashed.
static void disguise_values(pv_encoding *encoding, pv_arena *arena) {
    encoding->columns =
        pv_arena_copy(arena, encoding->columns, encoding->column_count * sizeof *encoding->columns);
    for (size_t i = 0; i < encoding->column_count && !arena->failed; i++) {
        pv_input *input = &encoding->columns[i].input;
        if (encoding->columns[i].declared || input->type != PV_INPUT_CATEGORY) continue;
        size_t count = pv_input_text_count(input);
        pv_text *values = pv_arena_copy(arena, input->values, count * sizeof *values);
        for (size_t j = 0; values && j < input->value_count; j++)
            if (!is_number_or_truth(values[j]))
                values[j] = pv_arena_text(arena, pv_text_of(pv_value_disguise(values[j]).text));
        input->values = values;
    }
}

pv_status pv_model_encode_under(const pv_model *model, const pv_program *program,
                                const pv_program *former, pv_buffer *out, pv_error *err) {
    pv_arena arena = {0};
    pv_model stored = *pv_model_original(model);
    stored.program = (pv_program *)(former ? former : program);
    stored.newer = former ? (pv_program *)program : NULL;
    if (stored.format == 1) disguise_values(&stored.encoding, &arena);
    pv_status status = arena.failed ? pv_fail_memory(err) : pv_model_encode(&stored, out, err);
    pv_arena_free(&arena);
    return status;
}

static pv_status check_frame(const char *name, pv_text bytes, pv_error *err) {
    size_t compared = bytes.size < sizeof MAGIC ? bytes.size : sizeof MAGIC;
    if (!compared) return pv_fail(err, PV_ERROR_FORMAT, "%s is empty, so it is no model", name);
    if (memcmp(bytes.data, MAGIC, compared) != 0) {
        return pv_fail(err, PV_ERROR_FORMAT,
                       "%s is not a Proviso model, or its start is damaged; `proviso train` "
                       "writes one",
                       name);
    }
    if (bytes.size < HEAD_SIZE + CHECKSUM_SIZE) {
        return pv_fail(err, PV_ERROR_FORMAT, "%s is damaged: it is cut off after %s", name,
                       pv_show_counted(bytes.size, "byte").text);
    }
    pv_cursor head = {bytes.data + sizeof MAGIC, HEAD_SIZE - sizeof MAGIC, false};
    pv_cursor tail = {bytes.data + bytes.size - CHECKSUM_SIZE, CHECKSUM_SIZE, false};
    uint32_t version = pv_cursor_u32(&head);
    uint64_t size = pv_cursor_u64(&head);
    if (version > VERSION) {
        return pv_fail(err, PV_ERROR_FORMAT,
                       "%s is in model format %u, newer than this release reads (%d): upgrade "
                       "Proviso, unless the file is damaged",
                       name, version, VERSION);
    }
    if (size != bytes.size) {
        return pv_fail(err, PV_ERROR_FORMAT, "%s is damaged: it %s %s, and should have %s", name,
                       size > bytes.size ? "is cut off after" : "has",
                       pv_show_counted(bytes.size, "byte").text, pv_show_count(size).text);
    }
    if (!version || pv_cursor_u32(&tail) != checksum(bytes.data, bytes.size - CHECKSUM_SIZE))
        return pv_fail(err, PV_ERROR_FORMAT, "%s is damaged: its checksum does not match", name);
    return PV_OK;
}

static pv_status read_sections(pv_cursor *cursor, pv_model *model, pv_error *err) {
    size_t next = 0;
    while (cursor->left) {
        const char *tag = pv_cursor_take(cursor, TAG_SIZE, 1);
        size_t size = pv_cursor_count(cursor, 1);
        pv_cursor body = {pv_cursor_take(cursor, size, 1), size, false};
        if (cursor->failed) return pv_fail(err, PV_ERROR_FORMAT, "a section runs past its end");
        if (tag[0] >= 'a' && tag[0] <= 'z') continue;
        if (next == PV_COUNT(sections) || memcmp(tag, sections[next].tag, TAG_SIZE) != 0) {
            return pv_fail(err, PV_ERROR_FORMAT, "this release expects no section `%s` there",
                           pv_show_text((pv_text){tag, TAG_SIZE}).text);
        }
        PV_TRY(sections[next].read(&body, model, err));
        if (body.failed || body.left) {
            return pv_fail(err, PV_ERROR_FORMAT, "its section `%s` has the wrong size",
                           sections[next].tag);
        }
        next++;
    }
    if (next == PV_COUNT(sections)) return PV_OK;
    return pv_fail(err, PV_ERROR_FORMAT, "it has no section `%s`", sections[next].tag);
}

pv_status pv_model_decode(const char *name, pv_text bytes, pv_model **out, pv_error *err) {
    *out = NULL;
    PV_TRY(check_frame(name, bytes, err));
    pv_model *model = pv_alloc(1, sizeof *model);
    if (!model) return pv_fail_memory(err);
    memcpy(&model->format, bytes.data + sizeof MAGIC, sizeof model->format);
    pv_cursor cursor = {bytes.data + HEAD_SIZE, bytes.size - HEAD_SIZE - CHECKSUM_SIZE, false};
    pv_status status = read_sections(&cursor, model, err);
    if (status == PV_ERROR_FORMAT)
        pv_error_prefix(err, "%s is damaged, or from a newer release: ", name);
    if (status == PV_OK)
        *out = model;
    else
        pv_model_free(model);
    return status;
}

pv_status pv_model_read(const char *path, pv_model **out, pv_error *err) {
    pv_buffer bytes = {0};
    *out = NULL;
    pv_status status = pv_file_read(path, MOST_BYTES, &bytes, err);
    if (status == PV_OK)
        status = pv_model_decode(path, (pv_text){bytes.data, bytes.size}, out, err);
    pv_buffer_free(&bytes);
    if (status == PV_OK)
        status = pv_program_set_home((pv_program *)pv_model_program(*out), path, err);
    if (status == PV_OK) return PV_OK;
    pv_model_free(*out);
    *out = NULL;
    return status;
}

pv_status pv_model_write(const pv_model *model, const char *path, pv_error *err) {
    pv_buffer bytes = {0};
    pv_status status = pv_model_encode(model, &bytes, err);
    if (status == PV_OK) status = pv_file_write(path, bytes.data, bytes.size, err);
    pv_buffer_free(&bytes);
    return status;
}

bool pv_model_is_at(const char *path) {
    return pv_file_starts_with(path, MAGIC, sizeof MAGIC);
}
