#include "runtime/rules/order.h"

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/rules/loaded.h"

const pv_statement *pv_order_find(const pv_program *program, uint32_t input) {
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *each = &program->statements[i];
        if (pv_statement_is_order(each) && (input == PV_NONE || each->order->input == input))
            return each;
    }
    return NULL;
}

const char *pv_order_name(const pv_program *program, const pv_statement *order, pv_arena *arena) {
    const char *name =
        pv_arena_printf(arena, "rule `%s` makes the label %s with `%s`",
                        pv_show_text(pv_text_of(program->rules[order->rule].name)).text,
                        order->kind == PV_STATEMENT_RISES ? "rise" : "fall",
                        pv_show_text(pv_text_of(program->inputs[order->order->input].name)).text);
    return name ? name : "a rule orders the label";
}

static pv_status refuse(const pv_program *program, const pv_statement *order, pv_status status,
                        const char *why, pv_error *err) {
    pv_arena arena = {0};
    pv_error_set(err, status, "%s, which %s", pv_order_name(program, order, &arena), why);
    pv_arena_free(&arena);
    return status;
}

pv_status pv_order_refuse(const pv_program *program, const char *why, pv_error *err) {
    const pv_statement *order = pv_order_find(program, PV_NONE);
    return order ? refuse(program, order, PV_ERROR_USAGE, why, err) : PV_OK;
}

bool pv_order_meets_row_rules(const pv_program *program, const pv_statement *order) {
    bool *read = pv_alloc(program->input_count, sizeof *read), meets = !read;
    for (size_t i = 0; i < program->statement_count && !meets; i++) {
        const pv_statement *each = &program->statements[i];
        meets = (each->kind == PV_STATEMENT_ROW || each->kind == PV_STATEMENT_AVOID) &&
                (!pv_node_mark_inputs(program, each->condition, read) || read[order->order->input]);
    }
    free(read);
    return meets;
}

pv_status pv_order_vouch(const pv_rules *rules, const pv_job *job, pv_error *err) {
    const pv_program *program = rules->program;
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *order = &program->statements[i];
        if (!pv_statement_is_order(order) || !pv_order_meets_row_rules(program, order)) continue;
        if (rules->prove_orders) return rules->prove_orders(rules, job, err);
        return refuse(program, order, PV_ERROR_MISSING,
                      "needs a proof, and these rules were loaded without the compiler; open them "
                      "from their source",
                      err);
    }
    return PV_OK;
}

bool pv_inputs_share_values(const pv_input *a, const pv_input *b) {
    bool same = a->value_count == b->value_count;
    for (size_t i = 0; same && i < a->value_count; i++)
        same = pv_text_equal(a->values[i], b->values[i]);
    return same;
}

static bool was_kept(const pv_program *trained, const pv_program *newer,
                     const pv_statement *order) {
    const pv_input *input = &newer->inputs[order->order->input];
    for (uint32_t i = 0; i < trained->input_count; i++) {
        const pv_input *old = &trained->inputs[i];
        const pv_statement *kept =
            strcmp(old->header, input->header) == 0 ? pv_order_find(trained, i) : NULL;
        if (kept && kept->kind == order->kind && old->type == input->type &&
            pv_inputs_share_values(old, input))
            return pv_inputs_share_values(&trained->label, &newer->label);
    }
    return false;
}

pv_status pv_order_inherit(const pv_program *trained, const pv_rules *newer, pv_error *err) {
    const pv_program *program = newer->program;
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_statement *order = &program->statements[i];
        if (pv_statement_is_order(order) && !was_kept(trained, program, order)) {
            return refuse(program, order, PV_ERROR_USAGE,
                          "the model was never trained to keep; train it again under the new rules",
                          err);
        }
    }
    return pv_order_vouch(newer, &(pv_job){0}, err);
}
