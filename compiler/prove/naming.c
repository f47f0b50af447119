// Rules and labels as findings name them.
#include "compiler/prove/prover.h"

enum { MOST_NAMED = 12 };

size_t pv_count_marked(const bool *marked, size_t count) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) found += marked[i];
    return found;
}

static const char *keep(pv_prover *prover, pv_buffer *text) {
    const char *kept = pv_arena_string(&prover->arena, pv_buffer_string(text));
    prover->arena.failed |= text->failed;
    pv_buffer_free(text);
    return kept ? kept : "";
}

static void add_rule(const pv_rule *rule, pv_buffer *out) {
    pv_buffer_printf(out, "`%s`", pv_show_text(pv_text_of(rule->name)).text);
    if (rule->reason.size) pv_buffer_printf(out, " (\"%s\")", pv_show_text(rule->reason).text);
}

const char *pv_name_rule(pv_prover *prover, const pv_rule *rule) {
    pv_buffer out = {0};
    add_rule(rule, &out);
    return keep(prover, &out);
}

static const char *name_marked(pv_prover *prover, const pv_program *program, const bool *marked,
                               bool rules) {
    size_t count = rules ? program->rule_count : pv_label_count(program);
    size_t total = pv_count_marked(marked, count), named = 0;
    pv_buffer out = {0};
    for (size_t i = 0; i < count && named < MOST_NAMED; i++) {
        if (!marked[i]) continue;
        if (named++) pv_buffer_puts(&out, named == total ? " and " : ", ");
        if (rules)
            add_rule(&program->rules[i], &out);
        else
            pv_buffer_printf(&out, "`%s`", pv_show_text(program->label.values[i]).text);
    }
    if (named < total) pv_buffer_printf(&out, " and %s more", pv_show_count(total - named).text);
    return keep(prover, &out);
}

const char *pv_name_rules(pv_prover *prover, const pv_program *program, const bool *marked) {
    return name_marked(prover, program, marked, true);
}

const char *pv_name_labels(pv_prover *prover, const pv_program *program, const bool *marked) {
    return name_marked(prover, program, marked, false);
}

void pv_mark_forbidders(pv_prover *prover, pv_goal allowed, bool *marked) {
    pv_goal forbids = allowed;
    forbids.kind = PV_GOAL_RULE;
    forbids.negated = true;
    size_t count = prover->space.sides[allowed.side].program->rule_count;
    for (forbids.index = 0; forbids.index < count; forbids.index++)
        marked[forbids.index] = pv_goal_holds(&prover->space, &forbids, NULL);
}
