// Where a lookup table starts and ends in its file, which may also hold a title and footnotes.
#include <math.h>

#include "compiler/semantics/tables/tables.h"
#include "grammar/parser.h"
#include "runtime/base/unicode.h"
#include "runtime/data/format.h"

bool pv_may_read_column(pv_compiler *c, pv_text key) {
    for (const pv_rule_file *unit = c->units; unit < c->units + c->unit_count; unit++) {
        const pv_token *tokens = unit->syntax.tokens;
        for (size_t i = 1; i < unit->syntax.token_count && pv_ir_spend(&c->ir, i % 64 == 0); i++) {
            if (tokens[i - 1].kind == PV_TOKEN_DOT && tokens[i].text.size &&
                pv_text_equal(key, pv_text_header_key(tokens[i].text, &c->scratch)))
                return true;
        }
    }
    return false;
}

static void want_column(pv_fields *wanted, const char *header) {
    pv_input column = pv_input_plain(header, PV_INPUT_TEXT);
    pv_fields_add(wanted, &column, 0);
}

// The words after `table.`, or after `x.` where x was last bound by `x in table`.
static void want_named_columns(const pv_syntax *syntax, pv_text table, pv_fields *wanted) {
    pv_text variable = {0};
    for (size_t i = 0; i + 2 < syntax->token_count; i++) {
        const pv_token *first = &syntax->tokens[i], *last = first + 2;
        pv_text owner = first->kind == PV_TOKEN_LABEL ? pv_text_of("labels") : first->text;
        if (!owner.size || !last->text.size) continue;
        bool is_variable = pv_text_equal(owner, variable);
        if (first[1].kind == PV_TOKEN_IN && pv_text_equal(last->text, table))
            variable = owner;
        else if (first[1].kind == PV_TOKEN_IN && is_variable)
            variable = (pv_text){0};
        else if (first[1].kind == PV_TOKEN_DOT && (is_variable || pv_text_equal(owner, table)))
            want_column(wanted, last->text.data);
    }
}

pv_status pv_find_header(pv_compiler *c, const char *table, pv_columns_syntax declared,
                         pv_source *source, pv_error *err) {
    pv_fields wanted = {0};
    for (size_t i = 0; i < declared.count; i++) {
        const pv_column_syntax *column = &declared.items[i];
        want_column(&wanted, (column->header ? column->header : column->name)->text.data);
    }
    for (size_t i = 0; i < c->unit_count; i++)
        want_named_columns(&c->units[i].syntax, pv_text_of(table), &wanted);
    pv_status status =
        wanted.arena.failed ? pv_fail_memory(err) : pv_source_expect(source, &wanted, err);
    pv_fields_free(&wanted);
    return status;
}

typedef struct row_shape {
    size_t filled; // cells
    pv_text text;  // the last of them that is text, or empty
    size_t spaces; // within that
} row_shape;

static row_shape shape_of(const pv_fields *fields, const pv_table *table, bool names_labels,
                          size_t row) {
    row_shape shape = {.text = pv_text_of("")};
    for (size_t i = 0; i < table->column_count; i++) {
        const pv_column *column = &table->columns[i];
        // The column that names the labels is read twice if it is also declared.
        if (i && names_labels &&
            !strcmp(fields->items[i].input.header, fields->items->input.header))
            continue;
        shape.filled += column->storage == PV_FLOAT64 ? !isnan(pv_column_numbers(column)[row])
                                                      : pv_column_codes(column)[row] >= 0;
        if (column->dictionary && pv_loaded_text(column, row).size)
            shape.text = pv_loaded_text(column, row);
    }
    pv_text trimmed = pv_unicode_trim(shape.text);
    for (size_t at = 0; at < trimmed.size; at++) shape.spaces += trimmed.data[at] == ' ';
    return shape;
}

static bool is_one_text(row_shape shape) {
    return shape.filled == 1 && shape.text.size;
}

// A sentence, a heading such as `Removed:`, or `Source: BNF` under rows of single words.
static bool reads_as_a_note(row_shape shape, row_shape above, size_t most_spaces) {
    return is_one_text(shape) &&
           (shape.spaces > most_spaces + (above.filled < 2) ||
            shape.text.data[shape.text.size - 1] == ':' ||
            (shape.spaces > most_spaces && memchr(shape.text.data, ':', shape.text.size)));
}

static void report_gap(pv_compiler *c, const pv_expr *path, const pv_source *source, size_t row,
                       bool refused) {
    pv_shown place = source->sheet ? pv_xlsx_cell_name(source, row, 0) : pv_show_count(row + 1);
    const char *said = pv_arena_printf(
        &c->arena, "%s: %s %s follows an empty row, so it may be a note or another table",
        pv_show_text(path->text).text, source->sheet ? "the row of cell" : "row", place.text);
    if (!said) return;
    if (refused)
        pv_mistake(&c->reporter, path->place, "%s", said);
    else
        pv_warn(&c->reporter, path->place, "%s; it is read as part of this one", said);
    pv_advise(&c->reporter, "delete the empty row if the table goes on, and otherwise %s",
              source->sheet ? "say which cells are meant, as in `range \"A1:C9\"`"
                            : "what follows it");
}

// Delimited files often have stray empty rows, or one after every row. So there a row is doubted
// only if it reads as a note, or starts a short tail of lone texts.
bool pv_check_gaps(pv_compiler *c, const pv_expr *path, const pv_source *source,
                   const pv_fields *fields, const pv_table *table, bool names_labels) {
    enum { LONGEST_TAIL = 2 }; // under rows that are lone texts themselves
    if (!source->gap_count || source->options.range.top) return true;
    size_t tail = table->rows, seen = 0, most_spaces = 0;
    while (tail && is_one_text(shape_of(fields, table, names_labels, tail - 1))) tail--;
    row_shape above = {0};
    bool all_wide = true; // each row so far has several cells
    for (size_t i = 0; i < source->gap_count; i++) {
        size_t row = source->gaps[i];
        if (!row || row >= table->rows) continue;
        for (; seen < row; seen++) {
            above = shape_of(fields, table, names_labels, seen);
            all_wide &= above.filled > 1;
            if (above.spaces > most_spaces) most_spaces = above.spaces;
        }
        row_shape shape = shape_of(fields, table, names_labels, row);
        size_t left = table->rows - row;
        bool double_spaced = i && source->gaps[i - 1] == row - 1;
        bool trails =
            row >= tail && !double_spaced && (all_wide || (left <= LONGEST_TAIL && left < row));
        bool doubted = source->sheet || trails;
        bool stands_out = is_one_text(shape) && (source->sheet ? above.filled > 1 : all_wide);
        bool refused =
            reads_as_a_note(shape, above, most_spaces) || (doubted && (names_labels || stands_out));
        if (refused || doubted) report_gap(c, path, source, row, refused);
        if (refused) return false;
    }
    return true;
}
