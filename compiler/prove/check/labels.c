// Labels that are never allowed, and the blank cells that are often to blame.
#include <math.h>

#include "compiler/prove/check/checker.h"

enum { MOST_EXPLAINED = 20 };

typedef struct exclusion {
    pv_prover *prover;
    int32_t label;
} exclusion;

static bool still_exclude(void *context, const bool *rules) {
    const exclusion *self = context;
    return pv_prover_find(self->prover, pv_goal_allowed(self->label, rules), PV_QUICKLY) ==
           PV_UNSAT;
}

static bool is_blank(const pv_lookup_field *field, size_t row) {
    return field->type == PV_TYPE_NUMBER ? isnan(field->numbers[row])
                                         : field->strings[row] == PV_NONE;
}

// A folded copy has no name, and is blank where the field that it was made from is.
static const char *field_name(const pv_lookup *lookup, const pv_lookup_field *field, size_t row) {
    for (size_t i = 0; i < lookup->field_count && !field->name; i++) {
        const pv_lookup_field *other = &lookup->fields[i];
        if (other->name && other->type == field->type && is_blank(other, row)) field = other;
    }
    return field->name;
}

// Says which blank cell the marked rules read, if any.
static const char *find_blank(pv_checker *checker, size_t label) {
    const pv_program *program = checker->program;
    pv_arena *arena = &checker->diagnostics->arena;
    const bool *used = pv_checker_nodes_used(checker, checker->marked);
    for (size_t id = 0; used && id < program->node_count; id++) {
        const pv_node *node = &program->nodes[id];
        if (!used[id] || node->op != PV_OP_FIELD) continue;
        const pv_lookup *lookup = &program->lookups[node->refs[0]];
        const pv_lookup_field *field = &lookup->fields[node->refs[1]];
        bool attribute = node->refs[0] == program->attributes;
        for (size_t row = attribute ? label : 0; row < (attribute ? label + 1 : lookup->rows);
             row++) {
            const char *name = is_blank(field, row) ? field_name(lookup, field, row) : NULL;
            if (!name) continue;
            pv_shown shown = pv_show_text(pv_text_of(name));
            if (attribute) return pv_arena_printf(arena, "its attribute `%s` is blank", shown.text);
            if (!lookup->name) continue;
            return pv_arena_printf(arena, "`%s` is blank in row %zu of the table `%s`", shown.text,
                                   row + 1, pv_show_text(pv_text_of(lookup->name)).text);
        }
    }
    return NULL;
}

static void explain(pv_checker *checker, size_t label) {
    pv_prover *prover = &checker->prover;
    const pv_program *program = checker->program;
    exclusion question = {prover, (int32_t)label};
    memcpy(checker->marked, checker->row_rules, program->rule_count);
    pv_prover_shrink(prover, checker->marked, program->rule_count, still_exclude, &question);
    const char *blank = find_blank(checker, label);
    pv_goal forbidden = pv_goal_not(pv_goal_allowed((int32_t)label, NULL));
    bool shown = pv_prover_find(prover, forbidden, PV_QUICKLY) == PV_SAT;
    if (shown) pv_prover_tidy(prover, forbidden);
    pv_checker_say(checker, PV_LEVEL_WARNING, pv_checker_place(checker, checker->marked),
                   shown ? PV_THE_ROW : PV_NO_ROW,
                   "the label `%s` is never allowed: it is forbidden on every row by %s%s%s",
                   pv_show_text(program->label.values[label]).text,
                   pv_name_rules(prover, program, checker->marked), blank ? ", and " : "",
                   blank ? blank : "");
    pv_prover_forget(prover);
}

// Asks for a row that allows one of the last few labels before `*end` that are still unseen. Such a
// row clears every label that it allows. If there is none, `*end` moves on past those few.
static void find_unseen(pv_checker *checker, bool *unseen, size_t *end) {
    enum { AT_ONCE = 256 };
    pv_prover *prover = &checker->prover;
    pv_goal any = {.kind = PV_GOAL_ANY};
    size_t first = *end;
    while (first && any.part_count < AT_ONCE && !prover->goals.failed) {
        if (unseen[--first])
            pv_goal_add(&prover->goals, &any, pv_goal_allowed((int32_t)first, NULL));
    }
    pv_sat verdict = pv_checker_ask(checker, any);
    if (verdict == PV_SAT) {
        const uint32_t *mask = pv_space_mask(&prover->space, 0, false);
        PV_EACH_LABEL (label, mask, prover->space.sides[0].words) unseen[label] = false;
    }
    // One hard label must not hide the others.
    for (size_t i = 0; verdict == PV_UNDECIDED && i < any.part_count; i++)
        unseen[any.parts[i].label] = pv_prover_find(prover, any.parts[i], PV_QUICKLY) == PV_UNSAT;
    if (verdict != PV_SAT) *end = first;
    pv_prover_forget(prover);
}

void pv_check_labels(pv_checker *checker) {
    size_t count = pv_label_count(checker->program), explained = 0, end = count;
    bool *unseen = checker->never_allowed;
    memset(unseen, true, count);
    do find_unseen(checker, unseen, &end);
    while (end && !pv_prover_stopped(&checker->prover));
    memset(unseen, false, end);
    checker->report->undecided += end != 0;
    bool *rest = pv_arena_copy(&checker->prover.arena, unseen, count);
    for (size_t label = 0; label < count && explained < MOST_EXPLAINED && rest; label++) {
        if (!unseen[label]) continue;
        explain(checker, label);
        rest[label] = false;
        explained++;
    }
    if (!rest || !pv_count_marked(rest, count)) return;
    pv_checker_say(checker, PV_LEVEL_WARNING, checker->program->label_place, PV_NO_ROW,
                   "more labels are never allowed: %s",
                   pv_name_labels(&checker->prover, checker->program, rest));
}
