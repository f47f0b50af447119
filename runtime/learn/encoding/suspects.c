// Columns that would mislead a learner: ids, and numbers that a stray cell turns into text.
#include <math.h>
#include <strings.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"
#include "runtime/data/cells/spelling.h"
#include "runtime/learn/encoding/summary.h"

enum { LEAST_ROWS_TO_SUSPECT = 30 };

static bool is_named_like_an_id(const char *name) {
    size_t size = strlen(name);
    if (size < 2 || strcasecmp(name + size - 2, "id") != 0) return false;
    return size == 2 || strchr("_-. ", name[size - 3]) ||
           (name[size - 2] == 'I' && name[size - 3] >= 'a');
}

static bool count_number_signs(pv_id_signs *signs, const pv_moments *moments,
                               const pv_column *cells, const uint8_t *bad) {
    // In so narrow a range, nearly all cells repeat.
    double span = moments->most - moments->least + 1;
    signs->repeats = signs->known = moments->known;
    if (span * PV_LEAST_SHARED < (double)moments->known) return true;
    double *numbers = pv_alloc(cells->length, sizeof *numbers);
    if (!numbers) return false;
    size_t count = 0;
    for (size_t row = 0; row < cells->length && !signs->fractions; row++) {
        double number = pv_column_element(cells, row, 0);
        if (bad[row] || isnan(number)) continue;
        signs->fractions += number != floor(number);
        signs->steps += count > 0;
        signs->rises += count && number > numbers[count - 1];
        signs->falls += count && number < numbers[count - 1];
        numbers[count++] = number;
    }
    if (signs->rises < signs->steps) qsort(numbers, count, sizeof *numbers, pv_compare_doubles);
    signs->repeats = 0;
    for (size_t i = 1; i < count; i++) signs->repeats += numbers[i] == numbers[i - 1];
    free(numbers);
    return true;
}

bool pv_summary_count_signs(pv_column_summary *summary, const pv_column *cells,
                            const uint8_t *bad) {
    pv_input_type type = summary->column.input.type;
    pv_id_signs *signs = &summary->signs;
    if (type == PV_INPUT_NUMBER || type == PV_INPUT_INTEGER)
        return count_number_signs(signs, summary->moments, cells, bad);
    if (type != PV_INPUT_TEXT || !cells->dictionary) return true;
    bool *seen = pv_alloc(cells->dictionary->length + 1, sizeof *seen);
    for (size_t row = 0; seen && row < cells->length; row++) {
        int32_t code = pv_column_codes(cells)[row];
        if (bad[row] || code < 0) continue;
        signs->known++;
        signs->repeats += seen[code];
        if (seen[code]) continue;
        seen[code] = true;
        pv_text text = pv_unicode_trim(pv_column_entry(cells, code));
        signs->spaced += memchr(text.data, ' ', text.size) != NULL;
    }
    bool counted = seen != NULL;
    free(seen);
    return counted;
}

bool pv_summary_looks_like_an_id(const pv_column_summary *summary) {
    const pv_input *input = &summary->column.input;
    const pv_id_signs *signs = &summary->signs;
    double rows = (double)signs->known, different = rows - (double)signs->repeats;
    if (summary->vouched || rows < LEAST_ROWS_TO_SUSPECT || signs->fractions) return false;
    if (summary->uses) different = (double)input->value_count;
    // A `store_id` that many rows share does say something of new rows.
    if (is_named_like_an_id(input->header) && different * PV_LEAST_SHARED > rows) return true;
    if (pv_feature_kind_of(input) == PV_FEATURE_NUMBERS) {
        // In order throughout, or packed as row numbers are.
        double span = summary->moments->most - summary->moments->least + 1;
        bool ordered =
            signs->steps && (signs->rises == signs->steps || signs->falls == signs->steps);
        return different >= 0.98 * rows && span >= 0.98 * rows && (ordered || span <= 4 * rows);
    }
    if (different < 0.95 * rows) return false;
    if (input->type == PV_INPUT_CATEGORY) return true;
    // Unlike prose, names and codes are short, and nearly each has a word of its own.
    double words = 0, own_words = 0;
    for (size_t i = 0; i < summary->token_count; i++) {
        words += (double)summary->tokens[i].uses;
        own_words += summary->tokens[i].uses == 1;
    }
    return own_words >= 0.9 * rows && words <= (signs->spaced ? 4 : 9) * rows;
}

bool pv_rules_measure(const pv_program *program, size_t input) {
    for (const pv_node *node = program->nodes; node < program->nodes + program->node_count;
         node++) {
        if (!pv_op_is(node->op, PV_CLASS_FUNCTION) && node->op != PV_OP_LESS &&
            node->op != PV_OP_AT_MOST)
            continue;
        for (size_t i = 0; i < pv_ops[node->op].arity; i++) {
            const pv_node *argument = &program->nodes[node->args[i]];
            if (argument->op == PV_OP_INPUT && argument->refs[0] == input) return true;
        }
    }
    return false;
}

typedef enum spelt { UNREAD, BLANK, NUMBER, DATE, OTHER, SPELT_COUNT } spelt;

static spelt spelt_as(pv_text text) {
    double value;
    if (pv_is_missing_marker(text)) return BLANK;
    if (pv_number_read(text, PV_MARK_POINT, &value) == PV_FLAW_NONE ||
        pv_number_read(text, PV_MARK_COMMA, &value) == PV_FLAW_NONE)
        return NUMBER;
    pv_flaw flaw = pv_date_read(text, (pv_notation){0}, &value, NULL);
    return flaw == PV_FLAW_NONE || flaw == PV_FLAW_AMBIGUOUS ? DATE : OTHER;
}

// A few values that are all common, as in `1, 2, 3+`, are a category.
pv_status pv_refuse_stray_cell(const char *header, const pv_column *cells, const uint8_t *bad,
                               pv_error *err) {
    enum { FEW_VALUES = 10, FEW_MARKS = 5 };
    if (!cells->dictionary || is_named_like_an_id(header)) return PV_OK;
    uint8_t *kinds = pv_alloc(cells->dictionary->length, 1);
    if (!kinds) return pv_fail_memory(err);
    size_t rows[SPELT_COUNT] = {0}, values[SPELT_COUNT] = {0}, first = 0;
    for (size_t row = 0; row < cells->length; row++) {
        int32_t code = pv_column_codes(cells)[row];
        if (bad[row] || code < 0) continue;
        if (kinds[code] == UNREAD)
            values[kinds[code] = spelt_as(pv_unicode_trim(pv_column_entry(cells, code)))]++;
        if (rows[kinds[code]]++ == 0 && kinds[code] == OTHER) first = row;
    }
    free(kinds);
    spelt most = rows[DATE] > rows[NUMBER] ? DATE : NUMBER;
    bool many = values[most] > FEW_VALUES, rare = values[most] > 2 && rows[OTHER] < PV_LEAST_SHARED;
    size_t times = many && values[OTHER] <= FEW_MARKS ? 1 : 9;
    if (!rows[OTHER] || !(many || rare) || rows[most] < times * rows[OTHER]) return PV_OK;
    pv_shown name = pv_show_text(pv_text_of(header));
    pv_shown cell = pv_show_text(pv_column_entry(cells, pv_column_codes(cells)[first]));
    return pv_fail(err, PV_ERROR_DATA,
                   "row %s, column `%s`: `%s` is no %s, though most of the column's cells are. "
                   "Mend the cell, or name it with --missing if it marks a missing value; for a "
                   "column of codes, declare an `input` of type `text`",
                   pv_show_count(first + 1).text, name.text, cell.text,
                   most == DATE ? "date" : "number");
}
