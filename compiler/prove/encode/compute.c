// Operations on constants, where text stands as its code.
#include "compiler/prove/encode/encoder.h"
#include "runtime/base/text.h"
#include "runtime/rules/machine/machine.h"

// Codes lie far apart, so that a number which the solver picks freely is seldom one of them.
enum { CODE_STEP = 1024 };

// The first row that holds each different cell of a field.
struct pv_field_index {
    uint32_t shape;
    pv_names cells;
    uint32_t *rows;
};

double pv_code_of(pv_coder *coder, pv_text text) {
    int32_t number = pv_names_add(&coder->strings, text.data ? text.data : "", text.size);
    coder->arena.failed |= number < 0;
    return (number + 1.0) * CODE_STEP;
}

pv_text pv_string_of(const pv_coder *coder, double code) {
    double number = code / CODE_STEP - 1;
    bool known = number >= 0 && number < (double)coder->strings.count && number == floor(number);
    return known ? coder->strings.items[(size_t)number] : (pv_text){0};
}

pv_operation pv_pattern_operation(pv_coder *coder, pv_pattern pattern) {
    double key[] = {pv_code_of(coder, pattern.source), pattern.options};
    int32_t number = pv_names_add(&coder->patterns, key, sizeof key);
    coder->arena.failed |= number < 0;
    if (!coder->arena.failed && (size_t)number == coder->compiled_count)
        PV_PUSH(&coder->arena, coder->compiled, coder->compiled_count);
    return (pv_operation){.op = PV_OP_MATCHES, .shape = (uint32_t)number, .pattern = pattern};
}

static double match(pv_coder *coder, const pv_operation *operation, pv_text text) {
    pv_matcher **matcher = &coder->compiled[operation->shape];
    pv_pattern pattern = operation->pattern;
    if (!*matcher) {
        char cause[PV_CAUSE_SIZE];
        *matcher = pv_matcher_open(1, false);
        coder->arena.failed |=
            !*matcher || !pv_matcher_compile(*matcher, 0, pattern.source, pattern.options, cause);
        if (coder->arena.failed) return NAN;
    }
    int found = pv_matcher_find(*matcher, 0, text, 0);
    return found > 0 ? 1 : found == 0 ? NAN : INFINITY;
}

static double cell_at(pv_coder *coder, const pv_operation *operation, double row) {
    if (!(row >= 0 && row < (double)operation->lookup->rows) || row != floor(row)) return NAN;
    const pv_lookup_field *field = operation->field;
    if (field->type == PV_TYPE_NUMBER) return field->numbers[(size_t)row] + 0.0;
    uint32_t string = field->strings[(size_t)row];
    return string == PV_NONE ? NAN : pv_code_of(coder, operation->program->strings[string]);
}

static const struct pv_field_index *index_of(pv_coder *coder, const pv_operation *operation) {
    for (size_t i = 0; i < coder->index_count; i++) {
        if (coder->indexes[i].shape == operation->shape) return &coder->indexes[i];
    }
    struct pv_field_index *index = PV_PUSH(&coder->arena, coder->indexes, coder->index_count);
    if (!index) return NULL;
    index->shape = operation->shape;
    index->rows = PV_NEW(&coder->arena, uint32_t, operation->lookup->rows);
    for (size_t row = operation->lookup->rows; row-- && !coder->arena.failed;) {
        double cell = cell_at(coder, operation, (double)row);
        int32_t number = pv_names_add(&index->cells, &cell, sizeof cell);
        coder->arena.failed |= number < 0;
        if (number >= 0) index->rows[number] = (uint32_t)row;
    }
    return coder->arena.failed ? NULL : index;
}

static double find(pv_coder *coder, const pv_operation *operation, double cell) {
    const struct pv_field_index *index = index_of(coder, operation);
    cell += 0.0;
    int32_t number = index ? pv_names_find(&index->cells, &cell, sizeof cell) : -1;
    return number < 0 ? -1 : (double)index->rows[number];
}

static double make_text(pv_coder *coder, pv_op op, const pv_text args[3]) {
    pv_buffer out = {0};
    pv_text made = {0};
    if (op == PV_OP_CLEAN || op == PV_OP_FOLD)
        made = pv_text_normalise(args[0], op == PV_OP_FOLD,
                                 pv_program_levels(coder->space->sides[0].program), &out);
    if (op == PV_OP_REPLACE) pv_text_replace(args[0], args[1], args[2], &out);
    for (size_t i = 0; i < 2 && op == PV_OP_JOIN; i++)
        pv_buffer_add(&out, args[i].data, args[i].size);
    double code = pv_code_of(coder, made.data ? made : (pv_text){out.data, out.size});
    coder->arena.failed |= out.failed;
    pv_buffer_free(&out);
    return code;
}

static double has_affix(pv_text text, pv_text affix, bool at_end) {
    if (affix.size > text.size) return NAN;
    pv_text part = {text.data + (at_end ? text.size - affix.size : 0), affix.size};
    return pv_text_equal(part, affix) ? 1 : NAN;
}

bool pv_op_reads_text(const pv_operation *operation) {
    if (operation->op == PV_OP_FIND) return operation->field->type != PV_TYPE_NUMBER;
    return pv_op_is(operation->op, PV_CLASS_TEXT);
}

double pv_coder_compute(pv_coder *coder, const pv_operation *operation, const double args[3]) {
    pv_op op = operation->op;
    if (pv_op_is(op, PV_CLASS_FUNCTION)) return pv_calculate(op, args[0], args[1]) + 0.0;
    if (coder->arena.failed) return NAN;
    if (op == PV_OP_FIELD) return cell_at(coder, operation, args[0]);
    if (op == PV_OP_FIND) return find(coder, operation, args[0]);
    pv_text texts[3] = {{"", 0}, {"", 0}, {"", 0}};
    for (size_t i = 0; i < pv_ops[op].arity; i++) {
        texts[i] = pv_string_of(coder, args[i]);
        if (!texts[i].data) return NAN;
    }
    switch (op) {
    case PV_OP_LENGTH: return (double)pv_text_points(texts[0]);
    case PV_OP_STARTS_WITH: return has_affix(texts[0], texts[1], false);
    case PV_OP_ENDS_WITH: return has_affix(texts[0], texts[1], true);
    case PV_OP_HAS_WORD: return pv_unicode_has_word(texts[0], texts[1]) ? 1 : NAN;
    case PV_OP_PREFIX:
    case PV_OP_SUFFIX:
        return pv_code_of(coder, pv_unicode_end(texts[0], operation->shape, op == PV_OP_SUFFIX));
    case PV_OP_MATCHES: return match(coder, operation, texts[0]);
    default: return make_text(coder, op, texts);
    }
}

void pv_coder_compute_free(pv_coder *coder) {
    for (size_t i = 0; i < coder->compiled_count; i++) pv_matcher_close(coder->compiled[i]);
    for (size_t i = 0; i < coder->index_count; i++) pv_names_free(&coder->indexes[i].cells);
    pv_names_free(&coder->strings);
    pv_names_free(&coder->patterns);
}
