// Long rules for each of many labels are too much to encode, but an edit seldom bears on more than
// a few labels. So statements and table rows that both files have are set aside, and a label for
// which the rest comes to the same terms on both sides needs no question.
#include "compiler/prove/diff/differ.h"

enum { LEAST_SCREENED = 10000, LONG_FOR_A_LABEL = 256, FEW_LABELS = 16 };

// The table rows that the encoder goes through anew for each label.
static size_t count_rows_searched(const pv_program *program) {
    size_t rows = 0;
    for (const pv_node *node = program->nodes; node < program->nodes + program->node_count; node++)
        if ((node->op == PV_OP_ANY_ROW || node->op == PV_OP_COUNT_ROWS) &&
            node->reads & PV_READS_LABEL)
            rows += program->lookups[node->refs[1]].rows;
    return rows;
}

bool pv_diff_is_long_by_label(const pv_differ *differ) {
    for (size_t side = 0; side < 2; side++) {
        const pv_program *program = differ->programs[side];
        size_t length = count_rows_searched(program);
        // Decision tables are split for all labels at once.
        for (size_t i = 0; i < program->statement_count && !program->decision_table_count; i++)
            length += program->statements[i].kind == PV_STATEMENT_ROW;
        if (pv_label_count(program) > FEW_LABELS && length >= LONG_FOR_A_LABEL) return true;
    }
    return false;
}

static bool is_large(const pv_program *program) {
    size_t size = program->statement_count;
    for (size_t i = 0; i < program->lookup_count; i++) size += program->lookups[i].rows;
    return size * pv_label_count(program) >= LEAST_SCREENED;
}

typedef struct screen {
    pv_coder coder;
    pv_node_id *own[2]; // by side: the conditions of the row statements that the other lacks
    size_t own_count[2];
} screen;

static void list_own_conditions(screen *self, const pv_differ *differ, size_t side) {
    pv_coder *coder = &self->coder;
    pv_names others = {0};
    for (size_t pass = 0; pass < 2; pass++) {
        size_t from = pass ? side : !side;
        const pv_program *program = differ->programs[from];
        for (size_t i = 0; i < program->statement_count; i++) {
            if (program->statements[i].kind != PV_STATEMENT_ROW) continue;
            pv_node_id condition = program->statements[i].condition;
            uint32_t shape = pv_shape_of_node(&coder->shapes, from, condition);
            if (from != side)
                coder->arena.failed |= pv_names_add(&others, &shape, sizeof shape) < 0;
            else if (pv_names_find(&others, &shape, sizeof shape) < 0 &&
                     PV_PUSH(&coder->arena, self->own[side], self->own_count[side]))
                self->own[side][self->own_count[side] - 1] = condition;
        }
    }
    pv_names_free(&others);
}

// Whether all that the second goal's side asks of its label, the first one's asks too.
static bool implies(screen *self, const pv_goal *first, const pv_goal *second) {
    pv_coder *coder = &self->coder;
    pv_names asked = {0};
    bool implied = true;
    pv_coder_move(coder, first->side, false, first->label);
    for (size_t i = 0; i < self->own_count[first->side]; i++) {
        pv_formula holds = pv_encode_condition(coder, self->own[first->side][i]);
        if (holds != coder->solver.yes)
            coder->arena.failed |= pv_names_add(&asked, (const void *)&holds, sizeof holds) < 0;
    }
    pv_coder_move(coder, second->side, false, second->label);
    for (size_t i = 0; i < self->own_count[second->side] && implied; i++) {
        pv_formula holds = pv_encode_condition(coder, self->own[second->side][i]);
        implied = holds == coder->solver.yes ||
                  pv_names_find(&asked, (const void *)&holds, sizeof holds) >= 0;
    }
    pv_names_free(&asked);
    return implied && !coder->late && !pv_coder_failed(coder);
}

void pv_diff_screen(pv_differ *differ, pv_goal *open) {
    pv_prover *prover = &differ->prover;
    if (!is_large(differ->programs[0]) && !is_large(differ->programs[1])) return;
    screen self = {0};
    pv_coder *coder = &self.coder;
    if (pv_coder_open(coder, &prover->space, PV_LOGIC_LINEAR,
                      pv_prover_deadline(prover, PV_THOROUGHLY), &prover->failure) == PV_OK) {
        coder->sketching = true;
        for (size_t side = 0; side < 2; side++) list_own_conditions(&self, differ, side);
        pv_goal likely = {.kind = PV_GOAL_ANY}, rest = likely;
        for (const pv_goal *each = open->parts; each < open->parts + open->part_count; each++) {
            size_t met = coder->changes_met;
            bool one_sided = each->part_count == 1;
            if (!one_sided && !coder->late && !pv_prover_stopped(prover) &&
                implies(&self, &each->parts[0], &each->parts[1]))
                continue;
            pv_goal_add(&prover->goals, one_sided || coder->changes_met > met ? &likely : &rest,
                        *each);
        }
        for (size_t i = 0; i < rest.part_count; i++)
            pv_goal_add(&prover->goals, &likely, rest.parts[i]);
        *open = likely;
        prover->arena.failed |= pv_coder_failed(coder);
    }
    pv_coder_close(coder);
}
