// A sentence may go into a letter, so it must be true of its row, and may name no hidden column
// unless the rule's author did.
#include "runtime/decide/reasons.h"

#include <math.h>

#include "runtime/data/cells/values.h"
#include "runtime/decide/precedent.h"
#include "runtime/decide/tile.h"
#include "runtime/rules/reason.h"

// The row and label in hand.
typedef struct question {
    pv_reasons *reasons;
    const pv_program *program;
    const pv_decisions *tile;
    size_t row;
    int32_t against, output;
    pv_buffer *text;
} question;

static pv_status find_label(const pv_input *label, const char *name, pv_arena *arena, int32_t *out,
                            pv_error *err) {
    const int32_t *found = pv_values_match_names(label, &name, 1, arena);
    if (!found) return pv_fail_memory(err);
    *out = *found;
    if (*found >= 0) return PV_OK;
    pv_suggestion suggestion = {.word = pv_text_of(name)};
    for (size_t i = 0; i < label->value_count; i++)
        pv_suggestion_offer(&suggestion, label->values[i]);
    bool near = suggestion.best.data;
    return pv_fail(err, PV_ERROR_USAGE, "--against has `%s`, which is no label%s%s%s",
                   pv_show_text(suggestion.word).text, near ? "; did you mean `" : "",
                   near ? pv_show_text(suggestion.best).text : "", near ? "`?" : "");
}

pv_status pv_reasons_ask(const pv_decider *decider, size_t most, const char *against,
                         pv_fields *fields, pv_reasons_request *out, pv_error *err) {
    const pv_program *program = pv_rules_program(decider->rules);
    *out = (pv_reasons_request){
        most, PV_NO_LABEL, .has_factors = decider->model && pv_model_has_factors(decider->model)};
    if (out->has_factors) out->text_fields = pv_factors_add_fields(decider->model, fields);
    return against ? find_label(&program->label, against, &fields->arena, &out->against, err)
                   : PV_OK;
}

// The best-scoring label but the output. With no scores, the first that the rules speak against.
static int32_t runner_up(const pv_tile_plan *plan, const pv_decisions *tile, size_t row) {
    const double *scores = tile->scores ? tile->scores + row * plan->labels : NULL;
    int32_t best = PV_NO_LABEL;
    for (int32_t label = 0; label < (int32_t)plan->labels; label++) {
        if (label == tile->labels[row]) continue;
        if (scores && (best < 0 || scores[label] > scores[best])) best = label;
        if (!scores && (tile->labels[row] != PV_OPEN ||
                        !pv_mask_has(tile->masks + row * plan->words, (size_t)label)))
            return label;
    }
    return best;
}

pv_status pv_reasons_load(pv_reasons *reasons, const pv_reasons_request *request,
                          const pv_decisions *tile, pv_error *err) {
    const pv_tile_plan *plan = tile->tools->plan;
    if (!reasons->request) {
        reasons->request = request;
        reasons->against = PV_NEW(&reasons->arena, int32_t, plan->tile_rows);
        reasons->ends = PV_NEW(&reasons->arena, size_t, request->most + 1);
        reasons->tracer = pv_tracer_new(plan->program, &reasons->arena);
    }
    if (reasons->arena.failed) return pv_fail_memory(err);
    reasons->tracer.evaluator = tile->tools->evaluator;
    for (size_t row = 0; row < tile->count; row++) {
        int32_t label = request->against >= 0 ? request->against : runner_up(plan, tile, row);
        reasons->against[row] = tile->bad[row] || label == tile->labels[row] ? PV_NO_LABEL : label;
    }
    PV_TRY(pv_blame_for_outcomes(&reasons->forbidding, plan->program, tile, reasons->against, err));
    return pv_blame_for_avoids(&reasons->avoiding, plan->program, tile, reasons->against, err);
}

pv_text pv_reasons_at(const pv_reasons *reasons, size_t index) {
    if (index >= reasons->count) return (pv_text){0};
    return (pv_text){reasons->text.data + reasons->ends[index],
                     reasons->ends[index + 1] - reasons->ends[index]};
}

static bool has_room(const question *q) {
    return q->reasons->count < q->reasons->request->most && !q->text->failed;
}

static pv_text sentence_so_far(const question *q) {
    size_t start = q->reasons->ends[q->reasons->count];
    return (pv_text){pv_buffer_string(q->text) + start, q->text->size - start};
}

// Rules may share a reason, and it is said once.
static void end_sentence(const question *q) {
    pv_reasons *reasons = q->reasons;
    pv_text sentence = sentence_so_far(q);
    for (size_t i = 0; i < reasons->count; i++) {
        if (!pv_text_equal(sentence, pv_reasons_at(reasons, i))) continue;
        q->text->size -= sentence.size;
        return;
    }
    reasons->ends[++reasons->count] = q->text->size;
}

static pv_shown name_of(const question *q, int32_t label) {
    return pv_show_text(q->program->label.values[label]);
}

static bool says_missing(pv_text text) {
    return memmem(text.data, text.size, "missing", strlen("missing"));
}

// Lists the traced inputs that have the flag and are not hidden, each with its value: "a is 1 and b
// is missing". Returns whether there is any, and only then writes the lead.
static bool list_inputs(const question *q, unsigned flag, const char *lead) {
    const pv_program *program = q->program;
    bool any = false;
    for (size_t i = 0; i < program->input_count; i++) {
        const pv_input *input = &program->inputs[i];
        if (!(q->reasons->tracer.inputs[i] & flag) || input->flags & PV_INPUT_HIDDEN) continue;
        pv_buffer_printf(q->text, "%s%s is ", any ? " and " : lead, input->name);
        if (flag == PV_TRACED_MISSING)
            pv_buffer_puts(q->text, "missing");
        else
            pv_cell_describe(input, &q->tile->table->columns[i], q->tile->first + q->row, q->text);
        any = true;
    }
    return any;
}

static void say_own_reason(const question *q, const pv_rule *rule) {
    pv_tracer *tracer = &q->reasons->tracer;
    pv_reason_write(q->program, rule, tracer->evaluator, &tracer->at, q->text);
}

// A rule's own reason would claim what nobody knows, unless it was written for a missing value.
static void say_missing(const question *q, const pv_statement *statement, const char *verb) {
    const pv_rule *rule = &q->program->rules[statement->rule];
    if (rule->reason.size && says_missing(pv_place_text(q->program, statement->place))) {
        say_own_reason(q, rule);
        if (!says_missing(sentence_so_far(q)) && list_inputs(q, PV_TRACED_MISSING, " ("))
            pv_buffer_puts(q->text, ")");
        return;
    }
    if (!list_inputs(q, PV_TRACED_MISSING, "")) {
        pv_buffer_puts(q->text, "A value is missing or cannot be worked out");
        if (list_inputs(q, PV_TRACED_READ, " (")) pv_buffer_puts(q->text, ")");
    }
    pv_buffer_printf(q->text, ", so rule %s %s %s", rule->name, verb, name_of(q, q->against).text);
}

// By the first of its statements that fires for certain, or else the first that fires.
static void say_rule(const question *q, const pv_rule *rule, pv_statement_kind kind) {
    pv_tracer *tracer = &q->reasons->tracer;
    const char *verb = kind == PV_STATEMENT_AVOID ? "avoids" : "forbids";
    const pv_statement *first = q->program->statements + rule->first_statement, *lacking = NULL;
    bool certain = false;
    for (const pv_statement *each = first; !certain && each < first + rule->statement_count;
         each++) {
        if (each->kind != kind ||
            pv_evaluate_condition(tracer->evaluator, each->condition, &tracer->at))
            continue;
        pv_tracer_clear(tracer);
        certain = !pv_trace(tracer, each->condition);
        if (!lacking) lacking = each;
    }
    if (!certain && lacking) {
        pv_tracer_clear(tracer);
        pv_trace(tracer, lacking->condition);
        say_missing(q, lacking, verb);
    } else if (rule->reason.size) {
        say_own_reason(q, rule);
    } else {
        pv_buffer_printf(q->text, "Rule %s %s %s", rule->name, verb, name_of(q, q->against).text);
        if (certain) list_inputs(q, PV_TRACED_READ, ", because ");
    }
    end_sentence(q);
}

static void say_rules(const question *q, const pv_blame *blame, pv_statement_kind kind) {
    PV_EACH_LABEL (rule, pv_blame_row(blame, q->row), blame->words)
        if (has_room(q)) say_rule(q, &q->program->rules[rule], kind);
}

static void say_batch_rule(const question *q, uint32_t which) {
    const pv_rule *rule = which == PV_NONE ? NULL : &q->program->rules[which];
    if (!has_room(q)) return;
    if (rule && rule->reason.size)
        say_own_reason(q, rule);
    else
        pv_buffer_printf(q->text, "Given the other rows, %s%s leave%s no room for %s",
                         rule ? "rule " : "the batch rules", rule ? rule->name : "",
                         rule ? "s" : "", name_of(q, q->against).text);
    end_sentence(q);
}

static void say_precedent(const question *q, pv_precedent earlier) {
    if (!has_room(q)) return;
    if (earlier.state == PV_PRECEDENT_STANDS)
        pv_buffer_puts(q->text, "An earlier decision stands");
    else if (earlier.state == PV_PRECEDENT_UNANSWERED)
        pv_buffer_puts(q->text, "An earlier row with the same id got no label");
    else
        pv_buffer_printf(q->text, "The earlier decision was %s, and %s",
                         pv_show_text(pv_outcome_text(q->program, earlier.outcome)).text,
                         earlier.state == PV_PRECEDENT_FORBIDDEN ? "the rules now forbid that"
                                                                 : "the row is fixed to another");
    end_sentence(q);
}

// What a row with that outcome adds to a term, or to its `given`.
static double amount_at(const question *q, pv_node_id node, int32_t outcome) {
    pv_point at = {.rows = {q->tile->first + q->row}, .labels = {outcome}};
    return node == PV_NONE || outcome < 0
               ? 0
               : pv_evaluate_number(q->reasons->tracer.evaluator, node, &at);
}

// False if no batch statement of the rule can tell the label from what the row got.
static bool could_block(const question *q, uint32_t which) {
    const pv_rule *rule = &q->program->rules[which];
    for (size_t i = 0; i < rule->statement_count; i++) {
        const pv_statement *statement = &q->program->statements[rule->first_statement + i];
        if (!pv_statement_is_batch(statement)) continue;
        if (!statement->limit) return true;
        for (size_t t = 0; t < statement->limit->term_count; t++) {
            const pv_term *term = &statement->limit->terms[t];
            if (amount_at(q, term->high, q->against) != amount_at(q, term->high, q->output) ||
                (q->output >= 0 &&
                 amount_at(q, term->given, q->against) != amount_at(q, term->given, q->output)))
                return true;
        }
    }
    return false;
}

// The one rule that could block the label, or PV_NONE.
static uint32_t only_blocker(const question *q) {
    uint32_t found = PV_NONE;
    for (uint32_t rule = 0; rule < q->program->rule_count; rule++) {
        if (!could_block(q, rule)) continue;
        if (found != PV_NONE) return PV_NONE;
        found = rule;
    }
    return found;
}

// Moves say what kept a row from its own first choice, or from having any label.
static void say_batch_rules(const question *q) {
    const pv_decisions *tile = q->tile;
    bool own = q->against == tile->unrepaired[q->row], said = false;
    for (size_t i = 0; (own || q->output < 0) && i < tile->move_count; i++) {
        if (tile->moves[i].row != tile->first + q->row) continue;
        if (!could_block(q, tile->moves[i].rule)) continue;
        say_batch_rule(q, tile->moves[i].rule);
        said = true;
    }
    if (!said) say_batch_rule(q, only_blocker(q));
}

static void say_value(const question *q, const pv_feature_column *column, const pv_column *cells) {
    size_t row = q->tile->first + q->row;
    double number = column->derived && column->input.type == PV_INPUT_NUMBER
                        ? pv_column_numbers(cells)[row]
                        : NAN;
    if (fabs(number) < 1000) // A quotient has more digits than anyone reads.
        pv_buffer_puts(q->text, pv_show_figure(number, false).text);
    else
        pv_cell_describe(&column->input, cells, row, q->text);
}

static pv_status say_columns(const question *q, pv_error *err) {
    const pv_encoding *encoding = pv_model_encoding(q->tile->tools->plan->decider->model);
    pv_factors *factors = &q->reasons->factors;
    PV_TRY(pv_factors_find(factors, q->tile, q->row,
                           (pv_contrast){(size_t)q->output, (size_t)q->against}, err));
    for (size_t i = 0; i < factors->count && has_room(q); i++) {
        pv_factor factor = factors->items[i];
        if (!(factor.contribution > 1e-9 * fabs(factors->items->contribution))) continue;
        const pv_feature_column *column = &encoding->columns[factor.column];
        pv_column cells =
            pv_factors_cells(q->tile, q->reasons->request->text_fields, factor.column);
        pv_buffer_printf(q->text, "%s is ", column->input.header);
        say_value(q, column, &cells);
        pv_buffer_printf(q->text, ", which counted against %s", name_of(q, q->against).text);
        end_sentence(q);
    }
    return PV_OK;
}

// Whether only limits moved the row. Under other batch rules its score may have had no part.
static bool lost_place_to_limit(const question *q) {
    const pv_decisions *tile = q->tile;
    bool any = false;
    for (size_t i = 0; i < tile->move_count; i++) {
        if (tile->moves[i].row != tile->first + q->row) continue;
        if (!pv_rule_has(q->program, tile->moves[i].rule, PV_STATEMENT_LIMIT)) return false;
        any = true;
    }
    return any;
}

// Columns are a reason if the label lost on its score, or lost its place in the batch to rows that
// scored it higher, but not if a rule alone refused it. All that is known of the columns behind
// outside scores is their part in the correction, so that must have turned the choice.
static bool columns_decided(const question *q) {
    const pv_tile_plan *plan = q->tile->tools->plan;
    const double *scores = q->tile->scores + q->row * plan->labels;
    if (scores[q->against] > scores[q->output])
        return !plan->scores.values && q->against == q->tile->unrepaired[q->row] &&
               lost_place_to_limit(q);
    if (!plan->scores.values) return true;
    const double *base =
        q->tile->costs ? q->tile->costs + q->row * plan->labels
                       : plan->scores.values +
                             (q->tile->table->first_row + q->tile->first + q->row) * plan->labels;
    bool lower_is_better = q->tile->costs || plan->scores.kind == PV_SCORES_COSTS;
    return lower_is_better ? base[q->against] < base[q->output]
                           : base[q->against] > base[q->output];
}

// For a row of which nothing more particular can be said.
static void say_scores(const question *q) {
    size_t start = q->row * pv_label_count(q->program);
    const double *scores = q->tile->scores + start;
    const double *costs = q->tile->costs ? q->tile->costs + start : NULL;
    pv_shown against = name_of(q, q->against), output = name_of(q, q->output);
    if (costs && costs[q->against] - costs[q->output] > 1e-9 * fabs(costs[q->output]))
        pv_buffer_printf(q->text, "The expected cost of %s is %s, and that of %s is %s",
                         against.text, pv_show_figure(costs[q->against], false).text, output.text,
                         pv_show_figure(costs[q->output], false).text);
    else
        pv_buffer_printf(q->text, "The model scores %s %s %s", against.text,
                         scores[q->against] < scores[q->output] ? "below" : "no higher than",
                         output.text);
    end_sentence(q);
}

// How many more `avoid` statements the label goes against than the row's own choice does.
static int64_t more_avoided(const question *q, int32_t own) {
    const uint16_t *avoided = q->tile->avoided;
    size_t start = q->row * pv_label_count(q->program);
    if (!avoided) return 0;
    return (int64_t)avoided[start + (size_t)q->against] -
           (own < 0 ? 0 : avoided[start + (size_t)own]);
}

static void say_why_not_chosen(const question *q) {
    const pv_decisions *tile = q->tile;
    const double *scores = tile->scores ? tile->scores + q->row * pv_label_count(q->program) : NULL;
    int64_t more = more_avoided(q, q->output);
    if (more > 0) say_rules(q, &q->reasons->avoiding, PV_STATEMENT_AVOID);
    if (!scores || q->output == tile->unrepaired[q->row]) return;
    if (q->output < 0 || q->against == tile->unrepaired[q->row] || more < 0 ||
        (more == 0 && scores[q->against] > scores[q->output]))
        say_batch_rules(q);
}

pv_status pv_reasons_find(pv_reasons *reasons, const pv_decisions *tile, size_t row,
                          pv_error *err) {
    const pv_tile_plan *plan = tile->tools->plan;
    question q = {reasons,           plan->program, tile, row, reasons->against[row],
                  tile->labels[row], &reasons->text};
    reasons->count = 0;
    pv_buffer_clear(&reasons->text);
    if (q.against < 0) return PV_OK;
    reasons->tracer.at = (pv_point){.rows = {tile->first + row}, .labels = {q.against}};
    pv_precedent earlier = pv_precedent_of(tile, row);
    if (!pv_mask_has(tile->masks + row * plan->words, (size_t)q.against))
        say_rules(&q, &reasons->forbidding, PV_STATEMENT_ROW);
    else if (!earlier.is_cause)
        say_why_not_chosen(&q);
    if (earlier.is_cause) {
        say_precedent(&q, earlier);
    } else if (q.output >= 0 && tile->scores && has_room(&q)) {
        if (reasons->request->has_factors && columns_decided(&q)) PV_TRY(say_columns(&q, err));
        if (!reasons->count) say_scores(&q);
    }
    return reasons->text.failed ? pv_fail_memory(err) : PV_OK;
}

void pv_reasons_free(pv_reasons *reasons) {
    pv_blame_free(&reasons->forbidding);
    pv_blame_free(&reasons->avoiding);
    pv_arena_free(&reasons->factors.arena);
    pv_buffer_free(&reasons->text);
    pv_arena_free(&reasons->arena);
}
