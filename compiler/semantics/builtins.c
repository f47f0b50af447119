// The built-in functions: their table, and the lowering of those on numbers, texts and vectors.
#include <math.h>

#include "compiler/semantics/compiler.h"

// A FUNCTION row of the table of operations.
static pv_value lower_function(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    const pv_op_info *op = &pv_ops[self->operation];
    pv_node_id args[2] = {0};
    bool sound = true;
    for (size_t i = 0; i < op->arity; i++) {
        pv_value value = pv_lower_argument(c, call, i);
        value = op->signature[i + 1] == 'd' ? pv_need_date(c, value) : pv_need_number(c, value);
        sound &= value.kind != PV_KIND_ERROR;
        args[i] = value.node;
    }
    if (!sound) return pv_error_value();
    if (self->operation == PV_OP_FLOOR || self->operation == PV_OP_CEIL)
        return pv_number_value(pv_round_amount(c, self->operation, args[0]));
    return (pv_value){.kind = op->signature[0] == 'd' ? PV_KIND_DATE : PV_KIND_NUMBER,
                      .node = op->arity == 1
                                  ? pv_ir_unary(&c->ir, self->operation, args[0])
                                  : pv_ir_binary(&c->ir, self->operation, args[0], args[1])};
}

static pv_value lower_round(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    enum { MOST_DIGITS = 15 };
    pv_value number = pv_need_number(c, pv_lower_argument(c, call, 0));
    double digits = 0;
    if (pv_count_arguments(call) == 2 &&
        !pv_need_constant(c, pv_need_number(c, pv_lower_argument(c, call, 1)), &digits))
        return pv_error_value();
    if (digits != floor(digits) || fabs(digits) > MOST_DIGITS)
        return pv_refuse(c, call->args.items[2]->place,
                         "the digits are a whole number from -%d to %d", MOST_DIGITS, MOST_DIGITS);
    if (number.kind == PV_KIND_ERROR) return number;
    if (digits == 0) return pv_number_value(pv_round_amount(c, self->operation, number.node));
    // Powers of ten are exact and their inverses are not, so the result is the double of its
    // decimal.
    pv_node_id scale = pv_ir_number(&c->ir, pow(10, fabs(digits)));
    pv_node_id scaled =
        pv_arithmetic(c, digits > 0 ? PV_OP_MULTIPLY : PV_OP_DIVIDE, number.node, scale);
    return pv_number_value(pv_ir_binary(&c->ir, digits > 0 ? PV_OP_DIVIDE : PV_OP_MULTIPLY,
                                        pv_round_amount(c, self->operation, scaled), scale));
}

static pv_value lower_extreme(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    size_t count = pv_count_arguments(call);
    pv_value result = pv_error_value();
    for (size_t i = 0; i < count; i++) {
        pv_value value = pv_plain(c, pv_lower_argument(c, call, i));
        if (value.kind == PV_KIND_VECTOR) {
            pv_op op = self->operation == PV_OP_MIN ? PV_OP_VECTOR_MIN : PV_OP_VECTOR_MAX;
            value.node = pv_ir_leaf(&c->ir, op, value.index, value.node);
            value.kind = PV_KIND_NUMBER;
        } else if (count == 1 && value.kind != PV_KIND_ERROR) {
            pv_mistake(&c->reporter, call->place, "`%s` takes two or more values, or a vector",
                       self->name);
            pv_advise(&c->reporter,
                      "to bound a value on every row, compare it in a plain `require`");
            return pv_error_value();
        }
        if (i && result.kind == PV_KIND_ERROR) continue;
        if (result.kind == PV_KIND_DATE && value.kind == PV_KIND_MOMENT)
            result = pv_need_moment(c, result);
        pv_kind kind = (i ? result : value).kind;
        value = kind == PV_KIND_MOMENT ? pv_need_moment(c, value)
                : kind == PV_KIND_DATE ? pv_need_date(c, value)
                                       : pv_need_number(c, value);
        pv_node_id node =
            i ? pv_ir_binary(&c->ir, self->operation, result.node, value.node) : value.node;
        result = (pv_value){.kind = value.kind, .node = node};
    }
    return result;
}

static pv_value lower_length(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_builder *ir = &c->ir;
    pv_value value = pv_resolve(c, pv_lower_argument(c, call, 0));
    pv_parts members;
    if (value.kind == PV_KIND_CHOICE) value = pv_plain(c, value);
    if (value.kind == PV_KIND_VECTOR)
        return pv_number_value(pv_ir_number(ir, c->program->inputs[value.index].width));
    if (value.kind == PV_KIND_TABLE)
        return pv_number_value(pv_ir_number(ir, (double)value.table->rows));
    if (pv_is_collection(value.kind)) {
        pv_check_words(c, value);
        if (!pv_list_members(c, value, NULL, &members)) return pv_error_value();
        return pv_number_value(pv_ir_number(ir, (double)members.count));
    }
    if (value.kind != PV_KIND_LIST) value = pv_need_text(c, value);
    if (value.kind == PV_KIND_ERROR) return value;
    if (value.kind == PV_KIND_TEXT && !value.exact)
        value.node = pv_ir_unary(ir, PV_OP_CLEAN, value.node);
    return pv_number_value(pv_ir_unary(ir, self->operation, value.node));
}

// Written text keeps its outer spaces here, so that it can stand between words, but is put in NFC.
static pv_node_id piece(pv_compiler *c, pv_value text, bool exact) {
    if (exact || (!text.raw && !text.literal)) return text.node;
    if (text.raw) return pv_ir_unary(&c->ir, PV_OP_CLEAN, text.node);
    return pv_ir_text(&c->ir, pv_clean_within(c, text.literal->text));
}

static pv_value lower_join(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_value texts = pv_compound(c, PV_KIND_SET, pv_count_arguments(call)),
             result = {.kind = PV_KIND_TEXT};
    if (texts.kind == PV_KIND_ERROR) return texts;
    pv_value *items = texts.parts->items;
    for (size_t i = 0; i < texts.parts->count; i++) {
        items[i] = pv_need_text(c, pv_lower_argument(c, call, i));
        result.exact |= items[i].exact;
        if (items[i].kind == PV_KIND_ERROR) result.kind = PV_KIND_ERROR;
    }
    if (result.kind == PV_KIND_ERROR) return result;
    for (size_t i = 0; i < texts.parts->count; i++)
        items[i].node = piece(c, items[i], result.exact);
    result.node = items[0].node;
    if (self->operation == PV_OP_REPLACE)
        result.node = pv_ir_replace(&c->ir, result.node, items[1].node, items[2].node);
    for (size_t i = 1; self->operation == PV_OP_JOIN && i < texts.parts->count; i++)
        result.node = pv_ir_binary(&c->ir, PV_OP_JOIN, result.node, items[i].node);
    return result;
}

static pv_value lower_affix(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_value text = pv_need_text(c, pv_lower_argument(c, call, 0));
    double count;
    if (!pv_need_constant(c, pv_need_number(c, pv_lower_argument(c, call, 1)), &count))
        return pv_error_value();
    if (count != floor(count) || count < 1 || count > INT32_MAX)
        return pv_refuse(c, call->args.items[2]->place, "the length is a whole number, 1 or more");
    if (text.kind == PV_KIND_ERROR) return text;
    if (!text.exact) text.node = pv_ir_unary(&c->ir, PV_OP_CLEAN, text.node);
    return (pv_value){.kind = PV_KIND_TEXT,
                      .exact = text.exact,
                      .node = pv_ir_affix(&c->ir, self->operation, text.node, (uint32_t)count)};
}

static pv_value lower_mentions(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_value text = pv_need_text(c, pv_lower_argument(c, call, 0));
    return pv_compare_texts(c, self->operation, text,
                            pv_need_text(c, pv_lower_argument(c, call, 1)));
}

uint32_t pv_input_set(pv_compiler *c, const pv_expr *call, size_t first, unsigned types,
                      const char *wanted) {
    size_t count = pv_count_arguments(call) - first;
    double *inputs = PV_NEW(&c->arena, double, count);
    bool sound = inputs != NULL;
    pv_context outer = c->at;
    c->at.view = PV_VIEW_ROW;
    for (size_t i = 0; inputs && i < count; i++) {
        pv_value value = pv_plain(c, pv_lower_argument(c, call, first + i));
        uint32_t input = pv_input_of(c, value);
        bool fits = input != PV_NONE && types >> c->program->inputs[input].type & 1;
        if (!fits && value.kind != PV_KIND_ERROR)
            pv_mistake(&c->reporter, value.origin->place, "`%s` is not %s",
                       pv_quote(c, value.origin->place).text, wanted);
        inputs[i] = input;
        sound &= fits;
    }
    c->at = outer;
    return sound ? pv_ir_set(&c->ir, inputs, count) : PV_NONE;
}

static pv_value refuse_distance(pv_compiler *c, const pv_builtin *self, const pv_expr *call,
                                const char *why) {
    pv_mistake(&c->reporter, call->place, "%s", why);
    pv_advise(&c->reporter, "write %s", self->usage);
    return pv_error_value();
}

static pv_value lower_distance(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_builder *ir = &c->ir;
    pv_value a = pv_plain(c, pv_lower_argument(c, call, 0)),
             b = pv_plain(c, pv_lower_argument(c, call, 1));
    bool has_inputs = pv_count_arguments(call) > 2;
    if (a.kind == PV_KIND_ERROR || b.kind == PV_KIND_ERROR) return pv_error_value();
    if (a.kind == PV_KIND_ROW && b.kind == PV_KIND_ROW && a.index != b.index && has_inputs) {
        uint32_t inputs =
            pv_input_set(c, call, 2, PV_MEASURABLE_TYPES, "an input that holds numbers");
        if (inputs == PV_NONE) return pv_error_value();
        const pv_set *measured = &c->program->sets[inputs];
        for (size_t i = 0; i < measured->count; i++)
            pv_flag_input(c, (uint32_t)measured->members[i], PV_INPUT_DATE, PV_INPUT_WHOLE_DAYS);
        return pv_number_value(pv_ir_leaf(ir, PV_OP_ROW_DISTANCE, inputs, 0));
    }
    if (has_inputs || a.kind != b.kind || (a.kind != PV_KIND_VECTOR && a.kind != PV_KIND_NUMBER))
        return refuse_distance(
            c, self, call,
            "`distance` is between two vectors, or between two rows over some inputs");
    if (a.kind == PV_KIND_NUMBER)
        return pv_number_value(
            pv_ir_unary(ir, PV_OP_ABS, pv_arithmetic(c, PV_OP_SUBTRACT, a.node, b.node)));
    if (c->program->inputs[a.index].width != c->program->inputs[b.index].width)
        return refuse_distance(c, self, call, "these vectors differ in length");
    if (a.node == 0 && b.node == 0)
        return pv_number_value(pv_ir_leaf(ir, PV_OP_VECTOR_DISTANCE, a.index, b.index));
    if (a.node == b.node || a.index != b.index)
        return refuse_distance(c, self, call,
                               "between two rows, `distance` compares an input with itself");
    return pv_number_value(
        pv_ir_leaf(ir, PV_OP_ROW_DISTANCE, pv_ir_set(ir, &(double){a.index}, 1), 0));
}

static pv_value lower_probability(pv_compiler *c, const pv_builtin *self, const pv_expr *call) {
    pv_value labels = pv_compound(c, PV_KIND_SET, pv_count_arguments(call));
    if (!pv_need_expect(c, call->args.items[0], c->at.view) || labels.kind == PV_KIND_ERROR)
        return pv_error_value();
    labels.origin = call;
    for (size_t i = 0; i < labels.parts->count; i++)
        labels.parts->items[i] = pv_lower_argument(c, call, i);
    uint32_t set = pv_set_of_values(c, labels, c->truths);
    return set == PV_NONE ? pv_error_value()
                          : pv_number_value(pv_ir_leaf(&c->ir, self->operation, set, 0));
}

#define CALLED(id, name, signature, traits, value, by_a, by_b, usage, summary)                     \
    {name,           usage,     summary, sizeof(signature) - 2, sizeof(signature) - 2,             \
     lower_function, PV_OP_##id},

const pv_builtin pv_builtins[] = {
    PV_OPERATIONS(PV_OP_SKIP, PV_OP_SKIP, CALLED) // and those that take more than one operation:
    {"round", "round(x) or round(x, digits)",
     "The nearest whole number, or decimal. Halves go away from zero.", 1, 2, lower_round,
     PV_OP_ROUND},
    {"date", "date(moment)", "The day on which the moment falls.", 1, 1, pv_lower_date,
     PV_OP_FLOOR},
    {"hours_between", "hours_between(earlier, later)",
     "Hours between two moments, with their fraction.", 2, 2, pv_lower_hours, 0},
    {"add_months", "add_months(date, n)", "The same day n months on, or else that month's last.", 2,
     2, pv_lower_add_months, PV_OP_ADD_MONTHS},
    {"min", "min(a, b, ...)", "The smallest of some numbers or dates, or of a vector.", 1, SIZE_MAX,
     lower_extreme, PV_OP_MIN},
    {"max", "max(a, b, ...)", "The largest of some numbers or dates, or of a vector.", 1, SIZE_MAX,
     lower_extreme, PV_OP_MAX},
    {"length", "length(x)", "Code points of text, or items of a list or set.", 1, 1, lower_length,
     PV_OP_LENGTH},
    {"join", "join(a, b, ...)", "The texts, one after another.", 2, SIZE_MAX, lower_join,
     PV_OP_JOIN},
    {"replace", "replace(text, old, new)", "The text with each `old` replaced.", 3, 3, lower_join,
     PV_OP_REPLACE},
    {"prefix", "prefix(text, n)", "The text's first n characters.", 2, 2, lower_affix,
     PV_OP_PREFIX},
    {"suffix", "suffix(text, n)", "The text's last n characters.", 2, 2, lower_affix, PV_OP_SUFFIX},
    {"mentions", "mentions(text, word)", "Whether the word, or phrase, stands whole in the text.",
     2, 2, lower_mentions, PV_OP_HAS_WORD},
    {"characters", "characters(text, 2..4)",
     "After `feature`: the runs of so many characters in each word.", 2, 2, pv_lower_characters, 0},
    {"distance", "distance(a, b, INPUT, ...) or distance(VECTOR, VECTOR)", "Euclidean distance.", 2,
     SIZE_MAX, lower_distance, 0},
    {"probability", "probability(LABELS)", "The model's probability for those labels.", 1, SIZE_MAX,
     lower_probability, PV_OP_PROBABILITY},
    {"count", "count(CONDITION) or count(x in SET: CONDITION)",
     "How many rows of the batch, or members of the set, meet the condition.", 1, 1,
     pv_lower_measure, PV_MEASURE_COUNT},
    {"share", "share(CONDITION [given CONDITION])", "The fraction of rows that meet it.", 1, 1,
     pv_lower_measure, PV_MEASURE_SHARE},
    {"sum", "sum(NUMBER [given CONDITION])", "The total over rows.", 1, 1, pv_lower_measure,
     PV_MEASURE_SUM},
    {"mean", "mean(NUMBER [given CONDITION])", "The average over rows.", 1, 1, pv_lower_measure,
     PV_MEASURE_MEAN},
    {"worst", "worst(NUMBER [given CONDITION])", "The largest value over rows.", 1, 1,
     pv_lower_measure, PV_MEASURE_WORST},
    {"gap", "gap(AGGREGATE by COLUMN, ...)", "Largest minus smallest over the groups.", 1, 1,
     pv_lower_spread, PV_SPREAD_GAP},
    {"ratio", "ratio(AGGREGATE by COLUMN, ...)", "Smallest over largest of the groups.", 1, 1,
     pv_lower_spread, PV_SPREAD_RATIO},
    {0},
};

const pv_builtin *pv_find_builtin(pv_text name) {
    for (const pv_builtin *builtin = pv_builtins; builtin->name; builtin++)
        if (pv_text_is(name, builtin->name)) return builtin;
    return NULL;
}
