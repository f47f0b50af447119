// Writes a data set's profile in the requirement language.
#include "compiler/starter.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "compiler/syntax/ast.h"
#include "runtime/base/list.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/profile.h"
#include "runtime/rules/describe.h"

enum { LINE_WIDTH = 96, COMMENT_COLUMN = 44, SUSPICIOUS_LABELS = 100, MOST_ITEMS = 1000 };

typedef struct writer {
    const pv_read_options *options;
    pv_buffer *out;
    size_t line_start;
    pv_names taken; // the header keys of the names in use
    pv_buffer name, key, scratch;
    pv_buffer example; // the first input that a sample rule can compare with a number
    double example_limit;
} writer;

static void end_line(writer *self) {
    pv_buffer_puts(self->out, "\n");
    self->line_start = self->out->size;
}

static void begin_comment(writer *self) {
    size_t used = self->out->size - self->line_start;
    pv_buffer_printf(self->out, "%*s# ",
                     used + 2 < COMMENT_COLUMN ? (int)(COMMENT_COLUMN - used) : 2, "");
}

static void put_quoted(pv_buffer *out, pv_text text) {
    pv_buffer_puts(out, "\"");
    for (size_t at = 0; at < text.size; at++) {
        char byte = text.data[at];
        if (byte == '"' || byte == '\\') pv_buffer_puts(out, "\\");
        // Only a header gets here with a carriage return, and there any white space matches it.
        if (byte == '\n' || byte == '\r' || byte == '\t')
            pv_buffer_puts(out, byte == '\t' ? "\\t" : "\\n");
        else
            pv_buffer_add(out, &byte, 1);
    }
    pv_buffer_puts(out, "\"");
}

// List items, unlike labels and a category's values, always need quotes.
static void put_values(writer *self, const pv_input *input) {
    bool items = input->type == PV_INPUT_LIST;
    for (size_t i = 0; i < input->value_count; i++) {
        pv_text value = input->values[i];
        pv_buffer_puts(self->out, i ? "," : "");
        if (i && self->out->size - self->line_start + value.size > LINE_WIDTH) {
            end_line(self);
            pv_buffer_puts(self->out, "   ");
        }
        pv_buffer_puts(self->out, items && !i ? "" : " ");
        if (!items && (pv_is_plain_word(value) || pv_is_plainly_whole(value)))
            pv_buffer_add(self->out, value.data, value.size);
        else
            put_quoted(self->out, value);
    }
}

static bool is_run_of_numbers(const pv_input *input) {
    for (size_t i = 0; i < input->value_count; i++) {
        if (!pv_is_plainly_whole(input->values[i]) ||
            strtoll(input->values[i].data, NULL, 10) !=
                strtoll(input->values[0].data, NULL, 10) + (long long)i)
            return false;
    }
    return input->value_count > 2;
}

// Backticks hold any header but one with a backtick, given that white space is all alike.
static void put_column_name(writer *self, const char *header) {
    pv_text key = pv_text_header_key(pv_text_of(header), &self->key);
    pv_buffer_printf(self->out, pv_is_plain_word(key) ? "%s" : "`%s`", key.data);
}

// Returns whether the name was free.
static bool take_name(writer *self, pv_text name) {
    size_t count = self->taken.count;
    pv_text key = pv_text_header_key(name, &self->key);
    int32_t number = pv_names_add(&self->taken, key.data, key.size);
    self->key.failed |= number < 0;
    return self->key.failed || (size_t)number == count;
}

static void write_labels(writer *self, const pv_input *label) {
    pv_buffer_puts(self->out, "labels ");
    put_column_name(self, label->header);
    take_name(self, pv_text_of(label->header));
    take_name(self, pv_text_of("label"));
    pv_buffer_puts(self->out, ":");
    if (is_run_of_numbers(label))
        pv_buffer_printf(self->out, " %s..%s", label->values[0].data,
                         label->values[label->value_count - 1].data);
    else
        put_values(self, label);
    end_line(self);
    end_line(self);
}

// Keeps the header's letters and digits: `Weight (kg)` gives weight_kg.
static void make_word(writer *self, const char *header) {
    pv_text key = pv_text_header_key(pv_text_of(header), &self->key);
    pv_buffer *name = &self->name;
    pv_buffer_clear(name);
    bool gap = false;
    for (size_t at = 0, size; at < key.size; at += size) {
        for (size = 1; size < 4 && (key.data[at + size] & 0xC0) == 0x80;) size++;
        char probe[6] = "_";
        memcpy(probe + 1, key.data + at, size);
        bool letter = key.data[at] != '_' && pv_is_plain_word((pv_text){probe, size + 1});
        if (letter) pv_buffer_printf(name, "%s%s", gap && name->size ? "_" : "", probe + 1);
        gap = !letter;
    }
    if (pv_is_plain_word((pv_text){pv_buffer_string(name), name->size})) return;
    pv_text word = pv_text_clean((pv_text){pv_buffer_string(name), name->size}, &self->scratch);
    pv_buffer_clear(name);
    pv_buffer_printf(name, "column%s%s", word.size ? "_" : "", word.data);
}

static pv_text choose_name(writer *self, const pv_column_profile *column) {
    make_word(self, column->input.header);
    pv_buffer *name = &self->name;
    size_t size = name->size;
    // A twin is found by its exact spelling only where its name differs from that.
    for (size_t number = column->has_twin; !name->failed; number++) {
        name->size = size;
        if (number) pv_buffer_printf(name, "_%zu", column->has_twin ? number : number + 1);
        if (take_name(self, (pv_text){name->data, name->size})) break;
    }
    return (pv_text){pv_buffer_string(name), name->size};
}

// The cell's items, packed. No data if it has none.
static pv_text split(writer *self, const pv_column_profile *column, pv_text cell) {
    pv_buffer_clear(&self->scratch);
    char *room = pv_buffer_room(&self->scratch, cell.size + 1);
    if (!room || !column->came_as_lists || *cell.data != '[')
        return room ? pv_list_split(cell, room) : (pv_text){0};
    for (size_t at = 0; at + 1 < cell.size; at++)
        room[at] = (char)(at == 0 || cell.data[at] == ';' ? *PV_ITEM_START : cell.data[at]);
    return (pv_text){room, cell.size - 1};
}

// An item that spells a missing value would, once declared, change what such a cell means.
static bool can_be_declared(const writer *self, pv_text item) {
    bool fit = !pv_is_missing_marker(item);
    for (size_t at = 0; at < item.size; at++) fit &= (unsigned char)item.data[at] >= ' ';
    for (size_t i = 0; i < self->options->missing_count; i++) {
        const char *mark = self->options->missing[i];
        fit &= strlen(mark) != item.size || strncasecmp(mark, item.data, item.size) != 0;
    }
    return fit;
}

static int by_spelling(const void *left, const void *right) {
    return strcasecmp(((const pv_text *)left)->data, ((const pv_text *)right)->data);
}

// With its items declared, a misspelt one is caught, in a rule or in the data.
static void put_vocabulary(writer *self, const pv_column_profile *column) {
    pv_names folded = {0};
    pv_arena arena = {0};
    pv_text *items = PV_NEW(&arena, pv_text, MOST_ITEMS + 1);
    bool fit = items != NULL;
    for (size_t i = 0; fit && i < column->input.value_count; i++) {
        pv_text rest = split(self, column, column->input.values[i]), item;
        while (fit && pv_list_next(&rest, &item)) {
            size_t count = folded.count;
            pv_text key = pv_text_fold(item, &self->key);
            arena.failed |= pv_names_add(&folded, key.data, key.size) < 0;
            if (folded.count > count) items[count] = pv_arena_text(&arena, item);
            fit = !arena.failed && key.size && folded.count <= MOST_ITEMS &&
                  can_be_declared(self, item);
        }
    }
    if (fit && folded.count) {
        qsort(items, folded.count, sizeof *items, by_spelling);
        pv_buffer_puts(self->out, " of {");
        put_values(
            self, &(pv_input){.type = PV_INPUT_LIST, .values = items, .value_count = folded.count});
        pv_buffer_puts(self->out, "}");
    }
    self->key.failed |= arena.failed;
    pv_names_free(&folded);
    pv_arena_free(&arena);
}

static void put_type(writer *self, const pv_column_profile *column) {
    const pv_input *input = &column->input;
    pv_buffer_puts(self->out, pv_input_type_name(input->type));
    if (input->type == PV_INPUT_CATEGORY) put_values(self, input);
    if (input->type == PV_INPUT_LIST && !column->items_blurred) put_vocabulary(self, column);
    if (input->type == PV_INPUT_VECTOR) pv_buffer_printf(self->out, "(%u)", input->width);
    if (input->type == PV_INPUT_IMAGE) {
        pv_buffer_printf(self->out, "(%u, %u", input->shape[0], input->shape[1]);
        if (input->shape[2] > 1) pv_buffer_printf(self->out, ", %u", input->shape[2]);
        pv_buffer_puts(self->out, ")");
    }
    if (column->is_bytes) pv_buffer_puts(self->out, " in 0..255");
    if (input->flags & PV_INPUT_OPTIONAL) pv_buffer_puts(self->out, " optional");
    for (size_t i = 0; input->flags & PV_INPUT_OPTIONAL && i < self->options->missing_count; i++) {
        pv_buffer_puts(self->out, i ? ", " : " missing {");
        put_quoted(self->out, pv_text_of(self->options->missing[i]));
        if (i + 1 == self->options->missing_count) pv_buffer_puts(self->out, "}");
    }
}

// The range seen is only a remark: declared, it would make bad rows of new data just outside it.
static void put_remark(writer *self, const pv_column_profile *column) {
    const pv_input *input = &column->input;
    bool ranged = isfinite(input->low) && !column->is_bytes;
    bool marked = column->marker.size && input->type == PV_INPUT_CATEGORY;
    if (column->known && !ranged && !marked && input->type != PV_INPUT_TEXT) return;
    begin_comment(self);
    if (!column->known)
        pv_buffer_puts(self->out, "always missing");
    else if (marked)
        pv_buffer_printf(self->out, "`%s` is missing, unless you add it to the values",
                         column->marker.data);
    else if (ranged)
        pv_buffer_printf(self->out, "seen: %s..%s", pv_show_typed(input->type, input->low).text,
                         pv_show_typed(input->type, input->high).text);
    else if (column->stray_row)
        pv_buffer_printf(
            self->out,
            "mostly numbers, but row %zu has `%s`; if that marks a missing value, give --missing",
            column->stray_row, pv_show_text(column->stray).text);
    else
        pv_buffer_puts(self->out, pv_show_counted(column->distinct, "different value").text);
    if (input->type == PV_INPUT_TEXT && column->marker.size)
        pv_buffer_printf(self->out, "; `%s` is missing, unless you say `exact text`",
                         column->marker.data);
}

static void write_repeated(writer *self, const char *header) {
    pv_buffer_printf(self->out, "# More than one column is called `%s`. Rename them to use them.",
                     pv_show_text(pv_text_of(header)).text);
    end_line(self);
    if (strchr(header, '`') || !take_name(self, pv_text_of(header))) return;
    pv_buffer_puts(self->out, "hide ");
    put_column_name(self, header);
    end_line(self);
}

static void write_input(writer *self, const pv_column_profile *column) {
    const pv_input *input = &column->input;
    if (column->is_nested) {
        pv_buffer_printf(self->out,
                         "# `%s` holds objects, nested lists or null items, which no input takes.",
                         pv_show_text(pv_text_of(input->header)).text);
        end_line(self);
        return;
    }
    pv_text name = choose_name(self, column);
    pv_buffer_printf(self->out, "input %s: ", name.data);
    put_type(self, column);
    if (!pv_text_equal(pv_text_header_key(name, &self->scratch),
                       pv_text_header_key(pv_text_of(input->header), &self->key))) {
        pv_buffer_puts(self->out, " from ");
        put_quoted(self->out, pv_text_of(input->header));
    }
    put_remark(self, column);
    end_line(self);
    if (self->example.size || input->type > PV_INPUT_INTEGER || input->low >= input->high) return;
    pv_buffer_add(&self->example, name.data, name.size);
    self->example_limit = ceil(input->low / 2 + input->high / 2);
}

static void write_example(writer *self, const pv_input *label) {
    pv_buffer_puts(
        self->out,
        "\n# Rules go here, such as:\n#\n# rule example \"Why this must hold\":\n#   forbid ");
    if (pv_is_plain_word(label->values[0]))
        pv_buffer_puts(self->out, label->values[0].data);
    else
        put_quoted(self->out, label->values[0]);
    if (self->example.size)
        pv_buffer_printf(self->out, " when %s < %s", self->example.data,
                         pv_show_number(self->example_limit).text);
    end_line(self);
}

static pv_status check_labels(const pv_source *source, const pv_profile *profile, const pv_job *job,
                              pv_error *err) {
    const pv_input *label = &profile->label;
    pv_shown column = pv_show_text(pv_text_of(label->header));
    const char *fault = NULL;
    pv_buffer folded = {0};
    for (size_t i = 0; i < label->value_count; i++) {
        pv_text value = label->values[i];
        if (memchr(value.data, '\r', value.size) || memchr(value.data, 0, value.size))
            fault = "holds a carriage return or a NUL, which no label can";
        if (!pv_text_fold(value, &folded).size)
            fault = "has a cell of only invisible characters, such as a soft hyphen";
    }
    bool failed = folded.failed;
    pv_buffer_free(&folded);
    if (failed) return pv_fail_memory(err);
    if (strchr(label->header, '`'))
        fault = "has a backtick in its name, which no rule file can write";
    if (label->value_count > PV_MAX_LABELS)
        fault = "has more different values than the limit of 1,048,576 labels";
    if (!label->value_count) fault = "holds no labels";
    if (fault)
        return pv_fail(err, PV_ERROR_DATA, "%s: column `%s` %s", pv_source_name(source),
                       column.text, fault);
    if (label->value_count > SUSPICIOUS_LABELS && 2 * label->value_count > profile->rows)
        pv_job_remark(job, PV_LEVEL_WARNING,
                      "`%s` has %s in %s, so it looks like a measurement or an id, not labels",
                      column.text, pv_show_counted(label->value_count, "different value").text,
                      pv_show_counted(profile->rows, "row").text);
    return PV_OK;
}

static void write_file(writer *self, const pv_source *source, const pv_profile *profile) {
    pv_buffer_printf(self->out, "# Written from the %s of %s.\n",
                     pv_show_counted(profile->rows, "row").text,
                     pv_show_text(pv_text_of(pv_source_name(source))).text);
    pv_buffer_puts(
        self->out,
        "# Check each type. Where values have an order, list them in it. Add a range, such as\n"
        "# `in 0..120`, where anything outside it is a mistake.\n");
    end_line(self);
    write_labels(self, &profile->label);
    for (size_t i = 0; i < profile->count; i++) {
        if (profile->columns[i].is_repeated)
            write_repeated(self, profile->columns[i].input.header);
        else
            write_input(self, &profile->columns[i]);
    }
    write_example(self, &profile->label);
    pv_buffer_puts(
        self->out,
        "\n# Then `proviso check` this file, and `proviso train` it with `--learner trees`.\n");
}

pv_status pv_starter_write(pv_source *source, const char *label, const pv_job *job, pv_buffer *out,
                           pv_error *err) {
    pv_profile profile = {0};
    writer self = {.options = pv_source_options(source), .out = out};
    pv_status status = pv_profile_make(&profile, source, label, job, err);
    if (status == PV_OK) status = check_labels(source, &profile, job, err);
    if (status == PV_OK) write_file(&self, source, &profile);
    if (out->failed || self.name.failed || self.key.failed || self.scratch.failed ||
        self.example.failed)
        status = pv_fail_memory(err);
    pv_profile_free(&profile);
    pv_names_free(&self.taken);
    pv_buffer_free(&self.name);
    pv_buffer_free(&self.key);
    pv_buffer_free(&self.scratch);
    pv_buffer_free(&self.example);
    return status;
}
