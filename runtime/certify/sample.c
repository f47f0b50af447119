// Draws outputs for review by reservoir sampling, so only the sample is held in memory, and reads
// the answers back.
#include <stdlib.h>
#include <sys/stat.h>

#include "runtime/base/memory.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/certify/audit.h"
#include "runtime/objective/bounds.h"

typedef struct line {
    uint64_t row;
    int32_t outcome;
    pv_buffer text;
} line;

typedef struct sampler {
    const pv_program *program;
    size_t first_field, columns, wanted;
    pv_random random;
    uint64_t seen;
    line *lines;
    size_t count, capacity;
} sampler;

static void write_line(const sampler *self, const pv_decisions *tile, size_t row, line *out) {
    out->row = tile->table->first_row + tile->first + row;
    pv_buffer_clear(&out->text);
    for (size_t i = 0; i < self->columns; i++) {
        const pv_column *column = &tile->table->columns[self->first_field + i];
        int32_t code = pv_column_codes(column)[tile->first + row];
        if (code >= 0) pv_csv_inert_cell(&out->text, pv_column_entry(column, code));
        pv_buffer_puts(&out->text, ",");
    }
    out->outcome = tile->labels[row];
}

static pv_status draw(void *context, size_t worker, const pv_decisions *tile, pv_error *err) {
    (void)worker;
    sampler *self = context;
    for (size_t row = 0; row < tile->count; row++) {
        if (!pv_outcome_text(self->program, tile->labels[row]).data) continue;
        uint64_t place = self->seen++;
        if (place >= self->wanted) place = pv_random_bits(&self->random) % self->seen;
        if (place >= self->wanted) continue;
        if (place == self->count) {
            if (!PV_RESERVE(self->lines, self->capacity, self->count + 1))
                return pv_fail_memory(err);
            self->lines[self->count++] = (line){0};
        }
        write_line(self, tile, row, &self->lines[place]);
        if (self->lines[place].text.failed) return pv_fail_memory(err);
    }
    return PV_OK;
}

// Marks the columns that the program hides, or with `read` those that its rules read.
static void mark_columns(const pv_program *program, const pv_source *source, bool read, bool *marks,
                         pv_arena *arena) {
    bool *inputs = PV_NEW(arena, bool, program->input_count);
    if (arena->failed) return;
    for (size_t i = 0; !read && i < program->hidden_count; i++) {
        pv_input column = pv_input_plain(program->hidden[i], PV_INPUT_TEXT);
        pv_source_mark_columns(source, &column, marks);
    }
    // A program has only the nodes that it uses.
    for (pv_node_id id = 0; read && id < program->node_count; id++)
        if (!pv_ops[program->nodes[id].op].arity)
            arena->failed |= !pv_node_mark_inputs(program, id, inputs);
    for (size_t i = 0; i < program->input_count; i++)
        if (read ? inputs[i] : program->inputs[i].flags & PV_INPUT_HIDDEN)
            pv_source_mark_columns(source, &program->inputs[i], marks);
}

static void add_columns(const pv_decider *decider, const pv_source *source, pv_fields *fields,
                        pv_buffer *heading) {
    static const char *const added[] = {"draw", "prediction", "ok"};
    size_t count = pv_source_column_count(source);
    bool *hidden = PV_NEW(&fields->arena, bool, count), *read = PV_NEW(&fields->arena, bool, count);
    if (decider->model)
        mark_columns(pv_model_program(decider->model), source, false, hidden, &fields->arena);
    mark_columns(pv_rules_program(decider->rules), source, false, hidden, &fields->arena);
    mark_columns(pv_rules_program(decider->rules), source, true, read, &fields->arena);
    for (size_t i = 0; i < count && !fields->arena.failed; i++) {
        if (hidden[i] && !read[i]) continue;
        const char *name = pv_source_column_name(source, i);
        pv_input column = pv_input_plain(name, PV_INPUT_TEXT);
        column.flags |= PV_INPUT_EXACT;
        pv_fields_add(fields, &column, 0);
        for (size_t own = 0; name && own < PV_COUNT(added); own++)
            if (pv_source_find(source, added[own]) == (ptrdiff_t)i)
                name = pv_arena_printf(&fields->arena, "%s in the data", name);
        if (name) pv_csv_inert_cell(heading, pv_text_of(name));
        pv_buffer_puts(heading, ",");
    }
    pv_buffer_puts(heading, "draw,prediction,ok\n");
}

static int by_row(const void *a, const void *b) {
    uint64_t first = ((const line *)a)->row, second = ((const line *)b)->row;
    return (first > second) - (first < second);
}

pv_status pv_audit_sample(const pv_decider *decider, pv_source *source, size_t wanted,
                          uint64_t seed, const pv_listing *listing, const pv_job *job,
                          size_t *drawn, pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    pv_fields fields = pv_decide_fields(program);
    sampler self = {program, fields.count, 0, wanted, .random = {seed}};
    pv_buffer text = {0};
    pv_decide_report report;
    pv_status status = pv_source_expect(source, &fields, err);
    if (status == PV_OK) add_columns(decider, source, &fields, &text);
    self.columns = fields.count - self.first_field;
    pv_sink sink = {PV_WANT_IN_ORDER, draw, .context = &self};
    if (status == PV_OK) status = pv_decide(decider, source, &fields, &sink, job, &report, err);
    if (self.count) qsort(self.lines, self.count, sizeof *self.lines, by_row);
    for (size_t i = 0; i < self.count; i++) {
        pv_buffer_add(&text, pv_buffer_string(&self.lines[i].text), self.lines[i].text.size);
        pv_buffer_printf(&text, "%zu of %zu,", i + 1, self.count);
        pv_csv_inert_cell(&text, pv_outcome_text(program, self.lines[i].outcome));
        pv_buffer_puts(&text, ",\n");
        pv_buffer_free(&self.lines[i].text);
    }
    if (status == PV_OK && text.failed) status = pv_fail_memory(err);
    // Spreadsheets take a file for UTF-8 only if it starts with this mark.
    if (status == PV_OK && !pv_unicode_is_ascii((pv_text){text.data, text.size}))
        status = pv_listing_write(listing, &(pv_buffer){(char[]){"\xef\xbb\xbf"}, .size = 3}, err);
    if (status == PV_OK) status = pv_listing_write(listing, &text, err);
    *drawn = self.count;
    free(self.lines);
    pv_buffer_free(&text);
    pv_fields_free(&fields);
    return status;
}

pv_status pv_audit_check_unanswered(const char *path, const pv_job *job, pv_error *err) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || !about.st_size) return PV_OK;
    pv_source *source = NULL;
    pv_table *table = NULL;
    pv_fields fields = {0};
    pv_input ok = pv_input_plain("ok", PV_INPUT_TEXT);
    pv_fields_add(&fields, &ok, 0);
    pv_status status =
        fields.arena.failed ? pv_fail_memory(err) : pv_source_open(&path, 1, NULL, &source, err);
    if (status == PV_OK)
        status = pv_source_load(source, &fields, &(pv_job){.pool = job->pool}, &table, err);
    bool answered = false;
    for (size_t row = 0; status == PV_OK && row < table->rows; row++)
        answered |= pv_column_codes(table->columns)[row] >= 0;
    pv_table_free(table);
    pv_source_free(source);
    pv_fields_free(&fields);
    if (status == PV_ERROR_MEMORY || (status == PV_OK && !answered)) return status;
    return pv_fail(
        err, PV_ERROR_USAGE,
        "%s already exists and %s a reviewer's answers; remove it, or choose another name", path,
        answered ? "holds" : "may hold");
}

// Leaving out the hard cases, or copying easy ones, would flatter the bound.
static pv_status check_draws(const pv_column *draws, const char *name, pv_arena *arena,
                             pv_error *err) {
    bool *seen = PV_NEW(arena, bool, draws->length + 1);
    if (!seen) return pv_fail_memory(err);
    for (size_t row = 0; row < draws->length; row++) {
        int32_t code = pv_column_codes(draws)[row];
        pv_shown cell = pv_show_text(code < 0 ? (pv_text){0} : pv_column_entry(draws, code));
        char *end;
        size_t place = strtoull(cell.text, &end, 10);
        size_t drawn = strncasecmp(end, " of ", 4) == 0 ? strtoull(end + 4, NULL, 10) : 0;
        if (drawn > draws->length)
            return pv_fail(err, PV_ERROR_DATA,
                           "%s has %s, but %s were drawn; a bound needs an answer for every one, "
                           "so put back the rows that were deleted",
                           name, pv_show_counted(draws->length, "row").text,
                           pv_show_count(drawn).text);
        if (!place || place > drawn || seen[place])
            return pv_fail(err, PV_ERROR_DATA,
                           "%s: row %zu, column `draw`: `%s` is not one of the draws, or is there "
                           "twice; each output that was drawn must be there once",
                           name, row + 1, cell.text);
        seen[place] = true;
    }
    return PV_OK;
}

pv_status pv_audit_reviewed(pv_source *source, double delta, const pv_job *job, pv_audit *out,
                            pv_error *err) {
    const char *name = pv_source_name(source);
    pv_fields fields = {0};
    pv_table *table = NULL;
    pv_input ok = pv_input_plain("ok", PV_INPUT_BOOL), draw = pv_input_plain("draw", PV_INPUT_TEXT);
    ok.flags &= ~(uint32_t)PV_INPUT_OPTIONAL;
    pv_fields_add(&fields, &ok, 0);
    pv_fields_add(&fields, &draw, PV_FIELD_IF_PRESENT);
    pv_status status = fields.arena.failed ? pv_fail_memory(err)
                                           : pv_source_load(source, &fields, job, &table, err);
    if (status == PV_OK && !table->rows)
        status = pv_fail(err, PV_ERROR_DATA, "%s has no rows", name);
    if (status == PV_OK) status = check_draws(&table->columns[1], name, &fields.arena, err);
    if (status == PV_OK) {
        *out = (pv_audit){.rows = table->rows, .units = table->rows};
        for (size_t row = 0; row < table->rows; row++)
            out->breaches += pv_column_codes(table->columns)[row] != 1;
        out->upper = pv_share_upper(out->breaches, out->rows, delta);
        if (table->bad_count)
            pv_job_remark(job, PV_LEVEL_WARNING, "counted %s with no answer as breaches",
                          pv_show_counted(table->bad_count, "row").text);
        if (!table->columns[1].length)
            pv_job_remark(
                job, PV_LEVEL_NOTE,
                "%s has no `draw` column, so the bound takes its rows to be a whole random sample",
                name);
    }
    pv_table_free(table);
    pv_fields_free(&fields);
    return status;
}
