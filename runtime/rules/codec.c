// The stored form of a program. One walk both writes and reads it, so the two cannot drift apart.
//
//   magic (8 bytes), version (u64), size of the body (u64), its checksum (u64), body
#include "runtime/rules/codec.h"

#include "runtime/base/memory.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"

enum { FORMAT_VERSION = 1 };
static const char magic[8] = {'P', 'V', 'R', 'U', 'L', 'E', 'S', '\n'};

// Writes to `out`, or if that is NULL reads from `in`.
typedef struct codec {
    pv_buffer *out;
    pv_cursor in;
    pv_arena *arena;
} codec;

static bool stopped(const codec *self) {
    return self->out ? self->out->failed : self->in.failed || self->arena->failed;
}

static void move_bytes(codec *self, void *at, size_t size) {
    if (self->out) {
        pv_buffer_add(self->out, at, size);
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
    if (!self->out) *flag = moved;
}

static void move_text(codec *self, pv_text *text) {
    if (self->out)
        pv_buffer_text(self->out, *text);
    else
        *text = pv_cursor_text(&self->in, self->arena);
}

static void move_name(codec *self, const char **name) {
    if (!move_flag(self, *name != NULL)) return;
    if (self->out)
        pv_buffer_text(self->out, pv_text_of(*name));
    else
        *name = pv_cursor_text(&self->in, self->arena).data;
}

// When reading, points `items_at` at new zeroed items.
static void make_items(codec *self, void *items_at, size_t count, size_t size) {
    if (self->out || stopped(self)) return;
    void *items = pv_arena_alloc(self->arena, count, size);
    memcpy(items_at, &items, sizeof items);
}

static void move_count(codec *self, void *items_at, size_t *count, size_t size) {
    if (self->out) pv_buffer_u64(self->out, *count);
    if (self->out) return;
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
    if (self->out) {
        if (count) pv_buffer_add(self->out, items, count * size);
        return;
    }
    items = pv_cursor_array(&self->in, self->arena, count, size);
    memcpy(items_at, &items, sizeof items);
}

// All the sizes, then all the bytes with their NULs, so that a million texts are one copy.
static void move_texts(codec *self, void *texts_at, size_t *count) {
    pv_text *texts;
    MOVE(self, *count);
    if (self->out) {
        memcpy(&texts, texts_at, sizeof texts);
        for (size_t i = 0; i < *count; i++) pv_buffer_u32(self->out, (uint32_t)texts[i].size);
        for (size_t i = 0; i < *count; i++) {
            pv_buffer_add(self->out, texts[i].size ? texts[i].data : "", texts[i].size);
            pv_buffer_add(self->out, "", 1);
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
    move_texts(self, &input->values, &input->value_count);
}

static void move_key(codec *self, pv_key *key) {
    move_name(self, &key->name);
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
    move_name(self, &limit->data);
}

static void move_statement(codec *self, pv_statement *statement) {
    MOVE(self, statement->kind);
    MOVE(self, statement->rule);
    MOVE(self, statement->condition);
    MOVE_EACH(self, statement->per, statement->per_count, move_key);
    MOVE_OPTIONAL(self, statement->order, move_key);
    MOVE_OPTIONAL(self, statement->limit, move_limit);
    move_name(self, &statement->binding);
    MOVE(self, statement->place);
}

static void move_rule(codec *self, pv_rule *rule) {
    move_name(self, &rule->name);
    move_text(self, &rule->reason);
    MOVE(self, rule->first_statement);
    MOVE(self, rule->statement_count);
    MOVE(self, rule->place);
}

static void move_claim(codec *self, pv_claim *claim) {
    move_text(self, &claim->title);
    move_bool(self, &claim->always);
    MOVE(self, claim->labels);
    MOVE(self, claim->condition);
    MOVE(self, claim->place);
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
    move_bool(self, &pattern->ignore_case);
}

static void move_lookup(codec *self, pv_lookup *lookup) {
    move_name(self, &lookup->name);
    MOVE(self, lookup->rows);
    move_count(self, &lookup->fields, &lookup->field_count, sizeof *lookup->fields);
    for (size_t i = 0; i < lookup->field_count && !stopped(self); i++) {
        pv_lookup_field *field = &lookup->fields[i];
        move_name(self, &field->name);
        MOVE(self, field->type);
        if (field->type == PV_TYPE_NUMBER)
            move_plain(self, &field->numbers, lookup->rows, sizeof(double));
        else
            move_plain(self, &field->strings, lookup->rows, sizeof(uint32_t));
    }
}

static void move_program(codec *self, pv_program *program) {
    move_input(self, &program->label);
    MOVE(self, program->label_place);
    if (move_flag(self, program->fallback.data != NULL)) move_text(self, &program->fallback);
    MOVE_EACH(self, program->inputs, program->input_count, move_input);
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
    size_t start = out->size;
    uint64_t summary[2] = {0};
    pv_buffer_add(out, magic, sizeof magic);
    pv_buffer_u64(out, FORMAT_VERSION);
    pv_buffer_add(out, summary, sizeof summary);
    pv_sources_encode(&program->sources, out);
    move_program(&(codec){.out = out}, (pv_program *)program);
    if (out->failed) return;
    char *body = out->data + start + PV_PROGRAM_HEAD_SIZE;
    summary[0] = out->size - start - PV_PROGRAM_HEAD_SIZE;
    summary[1] = pv_checksum((pv_text){body, summary[0]});
    memcpy(body - sizeof summary, summary, sizeof summary);
}

static pv_status fail_damaged(pv_error *err) {
    return pv_fail(err, PV_ERROR_FORMAT, "the rules in it are damaged; compile them again");
}

static pv_status read_head(pv_cursor *in, pv_error *err) {
    const char *start = pv_cursor_take(in, 1, sizeof magic);
    uint64_t version = pv_cursor_u64(in), size = pv_cursor_u64(in), hash = pv_cursor_u64(in);
    if (in->failed || memcmp(start, magic, sizeof magic) != 0) return fail_damaged(err);
    if (version > FORMAT_VERSION) {
        return pv_fail(err, PV_ERROR_FORMAT,
                       "it is in format %llu, from a newer Proviso; this one reads format %d",
                       (unsigned long long)version, FORMAT_VERSION);
    }
    if (!version || size > in->left || pv_checksum((pv_text){in->at, size}) != hash)
        return fail_damaged(err);
    in->left = size;
    return PV_OK;
}

pv_status pv_program_decode(pv_text bytes, pv_program **out, pv_error *err) {
    *out = NULL;
    codec self = {.in = {.at = bytes.data, .left = bytes.size}};
    PV_TRY(read_head(&self.in, err));
    pv_program *program = pv_alloc(1, sizeof *program);
    if (!program) return pv_fail_memory(err);
    self.arena = &program->arena;
    pv_sources_decode(&self.in, &program->sources);
    if (!program->sources.arena.failed) move_program(&self, program);
    bool starved = program->arena.failed || program->sources.arena.failed;
    if (starved || self.in.failed || self.in.left || !pv_program_validate(program)) {
        pv_program_free(program);
        return starved ? pv_fail_memory(err) : fail_damaged(err);
    }
    *out = program;
    return PV_OK;
}
