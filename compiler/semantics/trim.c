// Takes out of a finished program all that must not travel with it: comments, the folders of
// absolute paths, and the columns of tables that no rule names.
#include "compiler/semantics/compiler.h"
#include "runtime/base/memory.h"
#include "runtime/base/order.h"

// Bytes that leave a file. No line break is among them, so every line keeps its number.
typedef struct cut {
    uint32_t start, end;
    uint32_t before; // bytes that earlier cuts take
} cut;

typedef struct cuts {
    cut *items;
    size_t count;
} cuts;

static void add_cut(pv_compiler *c, cuts *list, uint32_t start, uint32_t end) {
    cut *added = PV_PUSH(&c->arena, list->items, list->count);
    if (added) *added = (cut){start, end, 0};
}

static void cut_folder(pv_compiler *c, cuts *list, const pv_expr *path) {
    if (!path || path->kind != PV_EXPR_TEXT || path->text.data[0] != '/') return;
    pv_text written = pv_place_text(c->program, path->place);
    const char *slash = memrchr(written.data, '/', written.size);
    uint32_t quote = path->place.offset;
    if (slash) add_cut(c, list, quote + 1, quote + 1 + (uint32_t)(slash - written.data));
}

static int by_start(const void *left, const void *right) {
    const cut *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void find_cuts(pv_compiler *c, const pv_syntax *syntax, pv_text text, cuts *list) {
    for (size_t i = 0; i < syntax->comment_count; i++) {
        uint32_t start = syntax->comments[i].offset, end = start + syntax->comments[i].size;
        while (start && (text.data[start - 1] == ' ' || text.data[start - 1] == '\t')) start--;
        add_cut(c, list, start, end);
    }
    for (size_t i = 0; i < syntax->declaration_count; i++) {
        const pv_declaration *declaration = &syntax->declarations[i];
        if (declaration->kind == PV_DECLARE_USE || declaration->kind == PV_DECLARE_TABLE ||
            declaration->kind == PV_DECLARE_LABELS || declaration->kind == PV_DECLARE_TRUTH ||
            declaration->kind == PV_DECLARE_DECIDE)
            cut_folder(c, list, declaration->value);
        for (size_t j = 0; j < declaration->statement_count; j++)
            cut_folder(c, list, declaration->statements[j].on);
    }
    if (list->count) qsort(list->items, list->count, sizeof(cut), by_start);
}

static void apply_cuts(pv_text *text, const cuts *list) {
    char *bytes = (char *)text->data; // the sources' own copy
    uint32_t gone = 0;
    for (size_t i = 0; i < list->count; i++) {
        cut *this = &list->items[i];
        size_t next = i + 1 < list->count ? this[1].start : text->size;
        this->before = gone;
        gone += this->end - this->start;
        memmove(bytes + this->end - gone, bytes + this->end, next - this->end);
    }
    text->size -= gone;
    if (gone) bytes[text->size] = '\0';
}

static uint32_t moved_offset(const cuts *list, uint32_t offset) {
    size_t earlier =
        pv_lower_bound(&(cut){.start = offset}, list->items, list->count, sizeof(cut), by_start);
    if (!earlier) return offset;
    const cut *last = &list->items[earlier - 1];
    return last->start - last->before + (offset > last->end ? offset - last->end : 0);
}

static void move_place(const cuts *by_file, pv_place *place) {
    uint32_t end = moved_offset(&by_file[place->file], place->offset + place->size);
    place->offset = moved_offset(&by_file[place->file], place->offset);
    place->size = end - place->offset;
}

static void trim_sources(pv_compiler *c) {
    pv_program *program = c->program;
    pv_source_file *files = program->sources.files;
    cuts *by_file = PV_NEW(&c->arena, cuts, program->sources.file_count);
    for (size_t i = 0; by_file && i < c->unit_count; i++) {
        uint32_t file = c->units[i].file;
        find_cuts(c, &c->units[i].syntax, files[file].content, &by_file[file]);
        apply_cuts(&files[file].content, &by_file[file]);
    }
    if (c->arena.failed) return;
    move_place(by_file, &program->label_place);
    move_place(by_file, &program->truth_place);
    for (size_t i = 0; i < program->decision_table_count; i++)
        move_place(by_file, &program->decision_tables[i].place);
    for (size_t i = 0; i < program->input_count; i++)
        move_place(by_file, &program->input_places[i]);
    for (size_t i = 0; i < program->rule_count; i++) move_place(by_file, &program->rules[i].place);
    for (size_t i = 0; i < program->claim_count; i++)
        move_place(by_file, &program->claims[i].place);
    for (size_t i = 0; i < program->feature_count; i++)
        move_place(by_file, &program->features[i].place);
    bool names_data = false;
    for (size_t i = 0; i < program->statement_count; i++) {
        move_place(by_file, &program->statements[i].place);
        names_data |= program->statements[i].limit && program->statements[i].limit->data;
    }
    // The first file's folder says where the data after `on` is, and serves nothing else.
    const char *slash = strrchr(files->name, '/');
    if (slash && !names_data) files->stored_name = slash + 1;
}

// Fields that lowering derived follow the table's own, and all stay.
static void drop_unread_fields(pv_compiler *c, const pv_declared_table *table,
                               uint32_t **new_fields) {
    pv_lookup *lookup = &c->program->lookups[table->lookup];
    pv_lookup_field *kept = PV_NEW(&c->program->arena, pv_lookup_field, lookup->field_count);
    uint32_t *new_field = PV_NEW(&c->arena, uint32_t, lookup->field_count), count = 0;
    if (!kept || !new_field) return;
    for (size_t i = 0; i < lookup->field_count; i++) {
        bool read = i >= table->field_count || table->fields[i].read;
        new_field[i] = read ? count : PV_NONE;
        if (read) kept[count++] = lookup->fields[i];
    }
    lookup->columns = lookup->fields;
    lookup->column_count = table->field_count;
    lookup->fields = kept;
    lookup->field_count = count;
    new_fields[table->lookup] = new_field;
}

// Strings are numbered anew as they are met, so that no trace of an unread column is left even in
// their order, and a stored program compiles again to the same bytes.
typedef struct numbering {
    const pv_text *old;
    pv_text *strings;
    uint32_t *new_number; // plus one, or 0 until it is met
    uint32_t count;
} numbering;

static void renumber(numbering *n, uint32_t *strings, size_t count) {
    for (uint32_t *string = strings; strings && string < strings + count; string++) {
        if (*string == PV_NONE) continue;
        if (!n->new_number[*string]) {
            n->strings[n->count] = n->old[*string];
            n->new_number[*string] = ++n->count;
        }
        *string = n->new_number[*string] - 1;
    }
}

static void trim_tables(pv_compiler *c) {
    pv_program *program = c->program;
    uint32_t **new_fields = PV_NEW(&c->arena, uint32_t *, program->lookup_count);
    numbering n = {.old = program->strings,
                   .strings = PV_NEW(&program->arena, pv_text, program->string_count),
                   .new_number = PV_NEW(&c->arena, uint32_t, program->string_count)};
    for (const pv_declared_table *table = c->tables; new_fields && table; table = table->next)
        drop_unread_fields(c, table, new_fields);
    if (pv_out_of_memory(c)) return;

    for (size_t i = 0; i < program->lookup_count; i++) {
        const pv_lookup *lookup = &program->lookups[i];
        for (size_t j = 0; j < lookup->field_count; j++)
            renumber(&n, lookup->fields[j].strings, lookup->rows);
    }
    for (pv_node *node = program->nodes; node < program->nodes + program->node_count; node++) {
        if (node->op == PV_OP_TEXT) renumber(&n, node->refs, 1);
        if ((node->op == PV_OP_FIELD || node->op == PV_OP_FIND) && new_fields[node->refs[0]])
            node->refs[1] = new_fields[node->refs[0]][node->refs[1]];
    }
    program->strings = n.strings;
    program->string_count = n.count;
    for (size_t i = 0; i < program->lookup_count; i++) {
        const pv_lookup *lookup = &program->lookups[i];
        for (size_t j = 0; j < lookup->column_count; j++)
            if (new_fields[i][j] == PV_NONE) renumber(&n, lookup->columns[j].strings, lookup->rows);
    }
}

void pv_trim_program(pv_compiler *c) {
    trim_sources(c);
    trim_tables(c);
}
