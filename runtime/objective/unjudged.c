// Which statistical rules cannot be measured, for want of a model, of scores or of a column.
#include "runtime/objective/study.h"

const char *pv_limit_needs_model(const pv_limit *limit) {
    switch (limit->perturbation.kind) {
    case PV_PERTURB_ATTACK: return "`attack` needs the model itself";
    case PV_PERTURB_NOISE: return "`noise` needs the model itself";
    case PV_PERTURB_SWAP: return "`swap` needs the model itself";
    case PV_PERTURB_NONE: break;
    }
    return limit->data ? "`on` needs the model itself" : NULL;
}

unsigned pv_term_reads(const pv_program *program, const pv_term *term) {
    return program->nodes[term->low].reads | program->nodes[term->high].reads |
           (term->given == PV_NONE ? 0 : program->nodes[term->given].reads);
}

unsigned pv_limit_reads(const pv_program *program, const pv_limit *limit) {
    unsigned reads = 0;
    for (size_t i = 0; i < limit->term_count; i++)
        reads |= pv_term_reads(program, &limit->terms[i]);
    return reads;
}

const char *pv_limit_cannot_move(const pv_program *program, const pv_limit *limit) {
    pv_perturbation_kind kind = limit->perturbation.kind;
    if (kind != PV_PERTURB_ATTACK && kind != PV_PERTURB_NOISE) return NULL;
    if (pv_program_has_costs(program)) return "`attack` and `noise` do not go with `cost`";
    if (pv_program_has(program, PV_STATEMENT_AVOID) &&
        (pv_limit_reads(program, limit) & PV_READS_LABEL))
        return "a limit on labels under `attack` or `noise` does not go with `avoid`";
    return NULL;
}

bool pv_expectation_mark_inputs(const pv_program *program, const pv_statement *statement,
                                bool *read) {
    const pv_limit *limit = statement->limit;
    bool fine = true;
    for (size_t i = 0; fine && i < statement->per_count; i++)
        fine = pv_node_mark_inputs(program, statement->per[i].node, read);
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++) {
        const pv_node_id roots[] = {term->low, term->high, term->given};
        for (size_t i = 0; fine && i < PV_COUNT(roots) && roots[i] != PV_NONE; i++)
            fine = pv_node_mark_inputs(program, roots[i], read);
        for (size_t i = 0; fine && i < term->by_count; i++)
            fine = pv_node_mark_inputs(program, term->by[i].node, read);
    }
    return fine;
}

static const char *why_unjudged(const pv_program *program, const pv_statement *statement,
                                const pv_dataset *data, pv_means means, bool recorded,
                                pv_arena *arena) {
    const pv_limit *limit = statement->limit;
    if (means < PV_BY_MODEL && pv_limit_needs_model(limit)) return pv_limit_needs_model(limit);
    if (pv_limit_cannot_move(program, limit)) return pv_limit_cannot_move(program, limit);
    if (limit->data) return NULL;
    bool *read = PV_NEW(arena, bool, program->input_count + 1);
    arena->failed |= !read || !pv_expectation_mark_inputs(program, statement, read);
    for (size_t i = 0; !arena->failed && i < program->input_count; i++)
        if (read[i] && data->table->columns[i].length < data->table->rows)
            return pv_arena_printf(arena, "it needs the column `%s`",
                                   pv_show_text(pv_text_of(program->inputs[i].header)).text);
    unsigned reads = pv_limit_reads(program, limit);
    if ((reads & PV_READS_MODEL) && means < PV_BY_SCORES)
        return "it needs scores, and there are only labels";
    return (reads & PV_READS_TRUTH) && !recorded ? "it needs the recorded labels" : NULL;
}

const char **pv_limits_find_unjudged(const pv_program *program, const pv_dataset *data,
                                     pv_means means, pv_arena *arena) {
    const char **reasons = PV_NEW(arena, const char *, program->statement_count);
    bool recorded = false;
    for (size_t row = 0; row < data->table->rows; row++)
        recorded |= data->truth[row] >= PV_NO_LABEL;
    for (size_t i = 0; i < program->statement_count && !arena->failed; i++)
        if (program->statements[i].kind == PV_STATEMENT_EXPECT)
            reasons[i] =
                why_unjudged(program, &program->statements[i], data, means, recorded, arena);
    return reasons;
}
