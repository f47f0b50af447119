// Labels one cluster, losing as little as it can where not every rule can be met, and says what was
// lost and why.
#include "runtime/batch/repair.h"

#include "runtime/base/text.h"

enum { MOST_CONFLICTS = 20 };

bool pv_repair_start_conflict(pv_repairer *r) {
    pv_buffer_clear(&r->message);
    r->unexplained += r->result->conflict_count >= MOST_CONFLICTS;
    return r->result->conflict_count < MOST_CONFLICTS;
}

pv_status pv_repair_add_conflict(pv_repairer *r) {
    pv_batch_result *result = r->result;
    const char **added = PV_PUSH(&result->arena, result->conflicts, result->conflict_count);
    if (added) *added = pv_arena_string(&result->arena, pv_buffer_string(&r->message));
    return result->arena.failed || r->message.failed ? pv_fail_memory(r->search.err) : PV_OK;
}

static pv_status report_closed(void *context, const char *sentence) {
    pv_repairer *r = context;
    if (!pv_repair_start_conflict(r)) return PV_OK;
    pv_buffer_puts(&r->message, sentence);
    return pv_repair_add_conflict(r);
}

// Whether the batch rules that were found to collide only set limits, and some from above.
static bool is_full(const pv_repairer *r) {
    bool has_ceiling = false;
    for (size_t i = 0; i < r->catalog.statement_count; i++) {
        const pv_statement *statement = &r->layout.program->statements[r->catalog.statements[i]];
        if (r->conflicts.rules_off[statement->rule]) continue;
        if (!pv_statement_makes_caps(statement)) return false;
        has_ceiling |= !statement->limit || pv_limit_is_ceiling(statement->limit);
    }
    return has_ceiling;
}

static void tell_fallbacks(pv_repairer *r, size_t rows) {
    pv_buffer_printf(&r->message, "%s %s the fallback `%s`, as ", pv_show_counted(rows, "row").text,
                     rows == 1 ? "gets" : "get", pv_show_text(r->layout.program->fallback).text);
}

// Says why some or all of a cluster's rows have no label, and blames the rules that collide.
static pv_status report_unlabelled(pv_repairer *r, const pv_request *request, bool others_obey,
                                   uint32_t broken_rule) {
    const pv_program *program = r->layout.program;
    size_t unlabelled = 0;
    for (size_t i = 0; i < request->count; i++) {
        int32_t *label = &r->labels[request->rows[i]];
        if (!others_obey || (*label < 0 && !r->problem->falls_back)) *label = PV_INFEASIBLE;
        unlabelled += *label < 0;
    }
    if (!unlabelled) return PV_OK;
    bool explained = pv_repair_start_conflict(r);
    if (explained) {
        if (others_obey && r->problem->falls_back) {
            tell_fallbacks(r, unlabelled);
            pv_buffer_puts(&r->message, is_full(r) ? "the limit is full under "
                                                   : "no labelling of them all obeys ");
        } else {
            pv_buffer_puts(&r->message, "no labelling obeys ");
        }
        pv_buffer_puts(&r->message, r->collision.data);
        if (others_obey && unlabelled > 1 && r->conflicts.is_one_of_many)
            pv_buffer_puts(&r->message, ", to name one case");
        PV_TRY(pv_repair_add_conflict(r));
    }
    for (uint32_t rule = 0; r->problem->blame && rule < program->rule_count; rule++) {
        if (explained ? r->conflicts.rules_off[rule] : rule != broken_rule) continue;
        for (size_t i = 0; i < request->count; i++)
            if (r->labels[request->rows[i]] < 0) pv_blame_add(r->result, request->rows[i], rule);
    }
    return PV_OK;
}

// No labelling was found in time, but one with some fallbacks always can be.
static pv_status shed_in_haste(pv_repairer *r, const pv_request *request, pv_labelling *labelling) {
    pv_error failure = *r->search.err;
    PV_TRY(pv_shed_rows(&r->shedding, request, labelling));
    if (!labelling->found) return (*r->search.err = failure).status;
    size_t shed = 0;
    for (size_t i = 0; i < request->count; i++) shed += r->labels[request->rows[i]] < 0;
    if (!shed || !pv_repair_start_conflict(r)) return PV_OK;
    tell_fallbacks(r, shed);
    pv_buffer_puts(&r->message, "time ran out before a labelling of them all was found");
    return pv_repair_add_conflict(r);
}

// Whether earlier calls left some row a group that already breaks `same label`.
static bool joins_a_split_group(const pv_repairer *r, const pv_request *request) {
    for (size_t i = 0; r->layout.earlier && i < r->catalog.statement_count; i++) {
        const pv_statement *statement = &r->layout.program->statements[r->catalog.statements[i]];
        for (size_t at = 0; statement->kind == PV_STATEMENT_SAME && at < request->count; at++) {
            const uint32_t *held =
                pv_layout_earlier(&r->layout, statement, request->rows[at])->labels;
            if (held && pv_mask_count(held, r->layout.words) > 1) return true;
        }
    }
    return false;
}

pv_status pv_repair_label(pv_repairer *r, const pv_request *request, uint32_t broken_rule,
                          pv_labelling *labelling) {
    pv_blame_sheet sheet = {r->own, r->result, broken_rule};
    pv_request open = *request;
    *labelling =
        (pv_labelling){r->labels, r->problem->blame ? pv_blame_moves : NULL, .context = &sheet};
    r->closing.report = report_closed;
    r->closing.context = r;
    PV_TRY(pv_close_ceilings(&r->closing, &open, r->problem->blame ? &sheet : NULL, r->search.err));
    pv_status status = pv_label_cluster(&r->catalog, &open, &r->search, labelling);
    if (status == PV_ERROR_LIMIT && r->problem->falls_back)
        return shed_in_haste(r, &open, labelling);
    if (status != PV_OK || labelling->found) return status;

    // The reason is found first, since shedding may use all the time that is left.
    pv_buffer_clear(&r->collision);
    if (r->result->conflict_count < MOST_CONFLICTS)
        PV_TRY(pv_conflict_explain(&r->conflicts, &open, request->masks, &r->collision));
    if (r->collision.failed) return pv_fail_memory(r->search.err);
    if (open.waived || open.excuses_fixed || r->problem->falls_back ||
        joins_a_split_group(r, request))
        PV_TRY(pv_shed_rows(&r->shedding, &open, labelling));
    return report_unlabelled(r, request, labelling->found, sheet.broken_rule);
}
