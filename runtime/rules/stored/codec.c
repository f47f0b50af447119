// The stored form of a program. One walk both writes and reads it, so the two cannot drift apart.
//
//   magic (8 bytes), version (u64), size of the body (u64), its checksum (u64), body
//
// A member that an earlier format lacks is left zero, which must mean what that format meant.
#include "runtime/rules/codec.h"

#include <sha2.h>

#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/rules/stored/format1.h"

enum { FORMAT_VERSION = 2 };
static const char magic[8] = {'P', 'V', 'R', 'U', 'L', 'E', 'S', '\n'};

// Reads from `in`, or writes to `out` or into `digest`.
typedef struct codec {
    uint64_t version;
    bool writing;
    pv_buffer *out;
    size_t *starts; // of the fields that are still to be written, or NULL
    SHA2_CTX *digest;
    pv_cursor in;
    pv_arena *arena;
} codec;

static bool stopped(const codec *self) {
    return !self->writing && (self->in.failed || self->arena->failed);
}

static void put(codec *self, const void *bytes, size_t size) {
    if (!size) return;
    if (self->digest)
        SHA256Update(self->digest, bytes, size);
    else
        pv_buffer_add(self->out, bytes, size);
}

static void move_bytes(codec *self, void *at, size_t size) {
    if (self->writing) {
        put(self, at, size);
        return;
    }
    const void *bytes = pv_cursor_take(&self->in, 1, size);
    if (bytes) memcpy(at, bytes, size);
}

// Only for members whose size is the same on every machine that Proviso supports.
#define MOVE(self, member) move_bytes(self, &(member), sizeof(member))
_Static_assert(sizeof(size_t) == 8 && sizeof(pv_type) == 4 && sizeof(pv_place) == 20, "layout");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

static bool move_flag(codec *self, bool flag) {
    uint8_t byte = flag;
    MOVE(self, byte);
    return byte;
}

static void move_bool(codec *self, bool *flag) {
    bool moved = move_flag(self, *flag);
    if (!self->writing) *flag = moved;
}

static void move_text(codec *self, pv_text *text) {
    if (self->writing) {
        MOVE(self, text->size);
        put(self, text->data, text->size);
    } else {
        *text = pv_cursor_text(&self->in, self->arena);
    }
}

static void move_name(codec *self, const char **name) {
    if (!move_flag(self, *name != NULL)) return;
    pv_text text = pv_text_of(*name ? *name : "");
    move_text(self, &text);
    if (!self->writing) *name = text.data;
}

// The fingerprint leaves out all that a formatter changes: places, and quotes of the source.
static void move_place(codec *self, pv_place *place) {
    if (!self->digest) MOVE(self, *place);
}

static void move_quote(codec *self, const char **quote) {
    if (!self->digest) move_name(self, quote);
}

// It takes the source itself without white space. Any that has a meaning is in the program.
static void digest_source(codec *self, pv_text source) {
    size_t at = pv_text_starts_with(source, "\xEF\xBB\xBF") ? 3 : 0;
    for (size_t size; at < source.size; at += size + 1) {
        size = strcspn(source.data + at, " \t\f\v\r\n");
        put(self, source.data + at, size);
    }
    put(self, "", 1);
}

static void move_path(codec *self, const char **path) {
    const char *stored = *path ? pv_path_to_store(*path) : NULL;
    move_name(self, self->writing ? &stored : path);
}

// When reading, points `items_at` at new zeroed items.
static void make_items(codec *self, void *items_at, size_t count, size_t size) {
    if (self->writing || stopped(self)) return;
    void *items = pv_arena_alloc(self->arena, count, size);
    memcpy(items_at, &items, sizeof items);
}

static void move_count(codec *self, void *items_at, size_t *count, size_t size) {
    if (self->writing)
        MOVE(self, *count);
    else
        *count = pv_cursor_count(&self->in, 8); // Every item takes at least so many bytes.
    make_items(self, items_at, *count, size);
}

#define MOVE_EACH(self, items, count, move)                                                        \
    do {                                                                                           \
        move_count(self, &(items), &(count), sizeof *(items));                                     \
        for (size_t at_ = 0; at_ < (count) && !stopped(self); at_++)                               \
            move(self, (void *)&(items)[at_]);                                                     \
    } while (0)

#define MOVE_OPTIONAL(self, item, move)                                                            \
    do {                                                                                           \
        if (!move_flag(self, (item) != NULL)) break;                                               \
        make_items(self, &(item), 1, sizeof *(item));                                              \
        if (!stopped(self)) move(self, item);                                                      \
    } while (0)

static void move_plain(codec *self, void *items_at, size_t count, size_t size) {
    void *items;
    memcpy(&items, items_at, sizeof items);
    if (self->writing) {
        put(self, items, count * size);
        return;
    }
    items = pv_cursor_array(&self->in, self->arena, count, size);
    memcpy(items_at, &items, sizeof items);
}

// All the sizes, then all the bytes with their NULs, so that a million texts are one copy.
static void move_texts(codec *self, void *texts_at, size_t *count) {
    pv_text *texts;
    MOVE(self, *count);
    if (self->writing) {
        memcpy(&texts, texts_at, sizeof texts);
        for (size_t i = 0; i < *count; i++) put(self, &texts[i].size, sizeof(uint32_t));
        for (size_t i = 0; i < *count; i++) {
            put(self, texts[i].data, texts[i].size);
            put(self, "", 1);
        }
        return;
    }
    const char *sizes = pv_cursor_take(&self->in, *count, sizeof(uint32_t));
    make_items(self, texts_at, *count, sizeof *texts);
    memcpy(&texts, texts_at, sizeof texts);
    if (stopped(self)) return;
    size_t total = 0;
    for (size_t i = 0; i < *count; i++) {
        memcpy(&texts[i].size, sizes + i * sizeof(uint32_t), sizeof(uint32_t));
        total += texts[i].size + 1;
    }
    char *bytes = pv_cursor_array(&self->in, self->arena, total, 1);
    for (size_t i = 0; bytes && i < *count; bytes += texts[i++].size + 1) {
        texts[i].data = bytes;
        bytes[texts[i].size] = '\0';
    }
}

static void move_input(codec *self, pv_input *input) {
    move_name(self, &input->name);
    move_name(self, &input->header);
    MOVE(self, input->type);
    MOVE(self, input->flags);
    MOVE(self, input->low);
    MOVE(self, input->high);
    MOVE(self, input->width);
    MOVE(self, input->shape);
    size_t count = pv_input_text_count(input), extra = count - input->value_count;
    move_texts(self, &input->values, &count);
    self->in.failed |= count < extra;
    if (!self->writing && count >= extra) input->value_count = count - extra;
    if (self->version == 1) pv_format1_migrate_input(input);
}

static void move_key(codec *self, pv_key *key) {
    move_quote(self, &key->name);
    MOVE(self, key->node);
    MOVE(self, key->shown_as);
    MOVE(self, key->input);
}

static void move_term(codec *self, pv_term *term) {
    MOVE(self, term->factor);
    MOVE(self, term->measure);
    MOVE(self, term->low);
    MOVE(self, term->high);
    MOVE(self, term->given);
    MOVE(self, term->spread);
    MOVE_EACH(self, term->by, term->by_count, move_key);
}

static void move_limit(codec *self, pv_limit *limit) {
    MOVE_EACH(self, limit->terms, limit->term_count, move_term);
    MOVE(self, limit->relation);
    MOVE(self, limit->bound);
    MOVE(self, limit->perturbation.kind);
    MOVE(self, limit->perturbation.size);
    MOVE(self, limit->perturbation.inputs);
    move_path(self, &limit->data);
}

static void move_statement(codec *self, pv_statement *statement) {
    MOVE(self, statement->kind);
    MOVE(self, statement->rule);
    MOVE(self, statement->condition);
    if (statement->kind == PV_STATEMENT_COST) MOVE(self, statement->amount);
    MOVE_EACH(self, statement->per, statement->per_count, move_key);
    MOVE_OPTIONAL(self, statement->order, move_key);
    MOVE_OPTIONAL(self, statement->limit, move_limit);
    move_quote(self, &statement->binding);
    move_place(self, &statement->place);
}

static void move_rule(codec *self, pv_rule *rule) {
    move_name(self, &rule->name);
    move_text(self, &rule->reason);
    MOVE(self, rule->first_statement);
    MOVE(self, rule->statement_count);
    move_place(self, &rule->place);
}

static void move_claim(codec *self, pv_claim *claim) {
    move_text(self, &claim->title);
    move_bool(self, &claim->always);
    MOVE(self, claim->labels);
    MOVE(self, claim->condition);
    move_place(self, &claim->place);
}

static void move_feature(codec *self, pv_feature *feature) {
    pv_input unnamed = feature->input;
    unnamed.name = unnamed.header = NULL; // They quote the expression.
    move_input(self, self->digest && feature->node != PV_NONE ? &unnamed : &feature->input);
    MOVE(self, feature->node);
    MOVE(self, feature->runs);
    move_place(self, &feature->place);
}

static void move_node(codec *self, pv_node *node) {
    MOVE(self, node->op);
    MOVE(self, node->type);
    MOVE(self, node->args);
    MOVE(self, node->refs);
    MOVE(self, node->number);
}

static void move_set(codec *self, pv_set *set) {
    MOVE(self, set->count);
    move_plain(self, &set->members, set->count, sizeof(double));
}

static void move_pattern(codec *self, pv_pattern *pattern) {
    move_text(self, &pattern->source);
    MOVE(self, pattern->options);
}

static void move_lookup(codec *self, pv_lookup *lookup) {
    move_name(self, &lookup->name);
    MOVE(self, lookup->rows);
    move_count(self, &lookup->fields, &lookup->field_count, sizeof *lookup->fields);
    for (size_t i = 0; i < lookup->field_count && !stopped(self); i++) {
        pv_lookup_field *field = &lookup->fields[i];
        move_name(self, &field->name);
        MOVE(self, field->type);
        if (self->version > 1) MOVE(self, field->read_as);
        if (self->starts) *self->starts++ = self->out->size;
        if (field->type == PV_TYPE_NUMBER)
            move_plain(self, &field->numbers, lookup->rows, sizeof(double));
        else
            move_plain(self, &field->strings, lookup->rows, sizeof(uint32_t));
    }
    if (self->version > 1) move_name(self, &lookup->label_header);
    if (self->writing) return;
    lookup->columns = lookup->fields;
    lookup->column_count = lookup->field_count;
}

static void move_file(codec *self, pv_source_file *file) {
    MOVE(self, file->kind);
    if (self->digest && file->kind == PV_SOURCE_RULES)
        digest_source(self, file->content);
    else
        move_text(self, &file->content);
    if (file->kind == PV_SOURCE_DECISIONS) move_name(self, &file->sheet);
    if (self->digest) return; // Neither a file's name nor a column that no rule reads counts.
    MOVE(self, file->size);
    move_name(self, &file->stored_name);
    if (!self->writing) file->name = file->stored_name;
}

static void move_sources(codec *self, pv_sources *sources) {
    MOVE_EACH(self, sources->files, sources->file_count, move_file);
    MOVE_EACH(self, sources->settings, sources->setting_count, move_name);
    MOVE(self, sources->former);
    move_bool(self, &sources->verbatim);
    if (move_flag(self, sources->inherited.text[0]))
        move_bytes(self, sources->inherited.text, sizeof sources->inherited.text - 1);
}

static void move_about(codec *self, pv_about *about) {
    move_name(self, &about->key);
    move_text(self, &about->text);
}

static void move_decision_table(codec *self, pv_decision_table *table) {
    move_name(self, &table->name);
    MOVE(self, table->policy);
    MOVE(self, table->first_rule);
    MOVE(self, table->rule_count);
    MOVE(self, table->rows);
    MOVE(self, table->width);
    self->in.failed |= table->rows >= UINT32_MAX || table->width >= UINT32_MAX;
    move_plain(self, &table->cells, (table->rows + 1) * table->width, sizeof(pv_place));
    move_plain(self, &table->matches, table->rows, sizeof(pv_node_id));
    move_place(self, &table->place);
}

static pv_lookup attributes_of(const pv_program *program) {
    return program->attributes < program->lookup_count ? program->lookups[program->attributes]
                                                       : (pv_lookup){0};
}

static bool has_extras(const pv_program *program) {
    bool any = program->truth.value_count || program->about_count || program->decision_table_count;
    for (size_t i = 0; i < program->rule_count; i++) any |= program->rules[i].value_count != 0;
    pv_lookup attributes = attributes_of(program);
    for (size_t i = 0; i < attributes.field_count; i++)
        any |= attributes.fields[i].value_count != 0;
    return any;
}

static void move_extras(codec *self, pv_program *program) {
    if (move_flag(self, program->truth.value_count)) {
        move_input(self, &program->truth);
        move_place(self, &program->truth_place);
    }
    MOVE_EACH(self, program->abouts, program->about_count, move_about);
    MOVE_EACH(self, program->decision_tables, program->decision_table_count, move_decision_table);
    for (size_t i = 0; i < program->rule_count && !stopped(self); i++) {
        pv_rule *rule = &program->rules[i];
        MOVE(self, rule->value_count);
        move_plain(self, &rule->values, rule->value_count, sizeof *rule->values);
    }
    pv_lookup attributes = stopped(self) ? (pv_lookup){0} : attributes_of(program);
    for (size_t i = 0; i < attributes.field_count && !stopped(self); i++)
        move_texts(self, &attributes.fields[i].values, &attributes.fields[i].value_count);
}

static void move_program(codec *self, pv_program *program) {
    if (self->version > 1) {
        move_sources(self, &program->sources);
        if (!move_flag(self, pv_program_is_lowered(program))) return;
    }
    move_input(self, &program->label);
    move_place(self, &program->label_place);
    if (move_flag(self, program->fallback.data != NULL)) move_text(self, &program->fallback);
    MOVE_EACH(self, program->inputs, program->input_count, move_input);
    if (!self->digest)
        move_plain(self, &program->input_places, program->input_count, sizeof(pv_place));
    MOVE_EACH(self, program->hidden, program->hidden_count, move_name);
    MOVE_EACH(self, program->rules, program->rule_count, move_rule);
    MOVE_EACH(self, program->statements, program->statement_count, move_statement);
    MOVE_EACH(self, program->claims, program->claim_count, move_claim);
    MOVE_EACH(self, program->nodes, program->node_count, move_node);
    move_texts(self, &program->strings, &program->string_count);
    MOVE_EACH(self, program->sets, program->set_count, move_set);
    MOVE_EACH(self, program->patterns, program->pattern_count, move_pattern);
    MOVE_EACH(self, program->lookups, program->lookup_count, move_lookup);
    MOVE(self, program->attributes);
    // A program ends early if it has nothing to put in the parts that follow.
    bool extras = self->writing && has_extras(program);
    if (self->writing ? program->feature_count || extras : self->version > 1 && self->in.left)
        MOVE_EACH(self, program->features, program->feature_count, move_feature);
    if (self->writing ? extras : self->version > 1 && self->in.left) move_extras(self, program);
}

// Four sums at once, since one would be slower than memory on a file with large tables.
uint64_t pv_checksum(pv_text bytes) {
    uint64_t sums[5] = {1, 2, 3, 4, bytes.size}, word;
    for (; bytes.size >= 32; bytes.data += 32, bytes.size -= 32) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            memcpy(&word, bytes.data + 8 * i, sizeof word);
            sums[i] = ((sums[i] << 29 | sums[i] >> 35) ^ word) * 0x9e3779b97f4a7c15U;
        }
    }
    return pv_hash(sums, sizeof sums) ^ pv_hash(bytes.data, bytes.size);
}

void pv_program_encode(const pv_program *program, pv_buffer *out) {
    pv_program_encode_tables(program, out, NULL);
}

void pv_program_encode_tables(const pv_program *program, pv_buffer *out, size_t *starts) {
    size_t start = out->size;
    uint64_t summary[2] = {0};
    pv_buffer_add(out, magic, sizeof magic);
    pv_buffer_u64(out, FORMAT_VERSION);
    pv_buffer_add(out, summary, sizeof summary);
    move_program(&(codec){FORMAT_VERSION, .writing = true, .out = out, .starts = starts},
                 (pv_program *)program);
    if (out->failed) return;
    char *body = out->data + start + PV_PROGRAM_HEAD_SIZE;
    summary[0] = out->size - start - PV_PROGRAM_HEAD_SIZE;
    summary[1] = pv_checksum((pv_text){body, summary[0]});
    memcpy(body - sizeof summary, summary, sizeof summary);
}

size_t pv_program_encoded_size(pv_text bytes) {
    uint64_t summary[2];
    if (bytes.size < PV_PROGRAM_HEAD_SIZE) return bytes.size;
    memcpy(summary, bytes.data + PV_PROGRAM_HEAD_SIZE - sizeof summary, sizeof summary);
    return PV_PROGRAM_HEAD_SIZE + summary[0];
}

pv_fingerprint pv_program_fingerprint(const pv_program *program) {
    pv_fingerprint fingerprint = program->sources.inherited;
    if (fingerprint.text[0]) return fingerprint;
    SHA2_CTX digest;
    SHA256Init(&digest);
    move_program(&(codec){FORMAT_VERSION, .writing = true, .digest = &digest},
                 (pv_program *)program);
    SHA256End(&digest, fingerprint.text);
    return fingerprint;
}

static pv_status fail_damaged(pv_error *err) {
    return pv_fail(err, PV_ERROR_FORMAT, "the rules in it are damaged; compile them again");
}

static pv_status read_head(codec *self, pv_error *err) {
    pv_cursor *in = &self->in;
    const char *start = pv_cursor_take(in, 1, sizeof magic);
    self->version = pv_cursor_u64(in);
    uint64_t size = pv_cursor_u64(in), hash = pv_cursor_u64(in);
    if (in->failed || memcmp(start, magic, sizeof magic) != 0) return fail_damaged(err);
    if (self->version > FORMAT_VERSION) {
        return pv_fail(err, PV_ERROR_FORMAT,
                       "it is in format %llu, from a newer Proviso; this one reads format %d",
                       (unsigned long long)self->version, FORMAT_VERSION);
    }
    if (!self->version || size > in->left || pv_checksum((pv_text){in->at, size}) != hash)
        return fail_damaged(err);
    in->left = size;
    return PV_OK;
}

static pv_status read_body(codec *self, pv_program *program, pv_error *err) {
    if (self->version == 1) PV_TRY(pv_format1_read_sources(&self->in, &program->sources, err));
    self->arena = &program->arena;
    move_program(self, program);
    if (program->arena.failed) return pv_fail_memory(err);
    bool sound = !self->in.failed && !self->in.left && pv_program_validate(program);
    return sound ? PV_OK : fail_damaged(err);
}

pv_status pv_program_decode(pv_text bytes, pv_program **out, pv_error *err) {
    *out = NULL;
    if (pv_format1_is_pickled(bytes)) return pv_format1_read_pickled(bytes, out, err);
    codec self = {.in = {.at = bytes.data, .left = bytes.size}};
    PV_TRY(read_head(&self, err));
    pv_program *program = pv_alloc(1, sizeof *program);
    if (!program) return pv_fail_memory(err);
    pv_status status = read_body(&self, program, err);
    if (status == PV_OK)
        *out = program;
    else
        pv_program_free(program);
    return status;
}

pv_status pv_program_set_home(pv_program *program, const char *path, pv_error *err) {
    program->sources.home = path ? pv_arena_string(&program->arena, path) : NULL;
    return program->arena.failed ? pv_fail_memory(err) : PV_OK;
}

pv_status pv_program_copy(const pv_program *program, pv_program **out, pv_error *err) {
    const pv_sources *sources = &program->sources;
    pv_buffer bytes = {0};
    *out = NULL;
    pv_program_encode(program, &bytes);
    pv_status status = bytes.failed
                           ? pv_fail_memory(err)
                           : pv_program_decode((pv_text){bytes.data, bytes.size}, out, err);
    pv_buffer_free(&bytes);
    if (status == PV_OK)
        status =
            pv_program_set_home(*out, sources->home ? sources->home : sources->files->name, err);
    if (status == PV_OK) return PV_OK;
    pv_program_free(*out);
    *out = NULL;
    return status;
}
