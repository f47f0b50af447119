// A probe gives a shortlist, and unless it is exact, every row statement is tried on each label
// there.
#include "runtime/rules/lister.h"

#include "runtime/base/order.h"
#include "runtime/rules/loaded.h"
#include "runtime/rules/machine/machine.h"

// Trying one statement on one label takes about as long as masks do for this many labels.
enum { LABELS_PER_TRY = 128 };

struct pv_lister {
    const pv_shortlists *plan;
    pv_scratch *machine;
    size_t labels, most; // candidates for a row
    pv_label_lists lists;
    size_t start_capacity, label_capacity;
};

pv_status pv_lister_new(const pv_rules *rules, pv_lister **out, pv_error *err) {
    const pv_planned *planned;
    size_t labels = pv_label_count(rules->program);
    *out = NULL;
    if (labels < PV_LEAST_LISTED_LABELS) return PV_OK;
    PV_TRY(pv_rules_plan(rules, PV_PLAN_LISTS, &planned, err));
    const pv_shortlists *plan = &planned->shortlists;
    if (!plan->count) return PV_OK;
    pv_scratch *machine;
    PV_TRY(pv_machine_new(&planned->plan, &machine, err));
    pv_machine_trust_vectors(machine);
    if (!(*out = pv_alloc(1, sizeof **out))) {
        pv_machine_free(machine);
        return pv_fail_memory(err);
    }
    **out =
        (pv_lister){plan, machine, labels, .most = labels / LABELS_PER_TRY / plan->condition_count};
    return PV_OK;
}

pv_status pv_lister_bind(pv_lister *lister, const pv_column *columns, pv_error *err) {
    return pv_machine_bind(lister->machine, columns, lister->machine->plan->input_count, err);
}

// Returns how many different ones there are.
static size_t sort_labels(uint32_t *labels, size_t count) {
    size_t kept = 1;
    while (kept < count && labels[kept - 1] < labels[kept]) kept++;
    if (kept >= count) return count;
    qsort(labels, count, sizeof *labels, pv_compare_u32);
    kept = 1;
    for (size_t i = 1; i < count; i++)
        if (labels[i] != labels[kept - 1]) labels[kept++] = labels[i];
    return kept;
}

// The labels of the spans that a shortlist's probe has pushed. Returns their number.
static size_t take_candidates(pv_lister *self, const pv_shortlist *by, uint32_t *out) {
    pv_scratch *machine = self->machine;
    size_t count = 0;
    for (size_t span = 0; span < machine->span_count; span++) {
        pv_slice members = machine->spans[span].members;
        for (size_t i = 0; i < members.count; i++) {
            uint32_t label = machine->plan->words.at[members.at + i];
            if (by->variable != PV_LABEL_VARIABLE) {
                pv_set_variable(machine, by->variable, label);
                label = (uint32_t)pv_code_of_number(pv_number_of(machine, by->label));
            }
            if (label < self->labels) out[count++] = label;
        }
    }
    machine->span_count = 0;
    return sort_labels(out, count);
}

static bool is_allowed(const pv_lister *self, uint32_t label) {
    pv_set_variable(self->machine, PV_LABEL_VARIABLE, label);
    for (size_t i = 0; i < self->plan->condition_count; i++)
        if (pv_number_of(self->machine, self->plan->conditions[i]) == 0) return false;
    return true;
}

// False if no shortlist is short enough.
static bool list_row(pv_lister *self, uint32_t *out, size_t *count) {
    pv_scratch *machine = self->machine;
    for (const pv_shortlist *by = self->plan->items; by < self->plan->items + self->plan->count;
         by++) {
        machine->span_count = 0;
        bool exact = pv_probe_run(machine, by->probe) && by->variable == PV_LABEL_VARIABLE;
        size_t found = 0;
        for (size_t span = 0; span < machine->span_count; span++)
            found += machine->spans[span].members.count;
        if (found > self->most) continue;
        found = take_candidates(self, by, out);
        for (size_t i = 0; i < found; i++)
            if (exact || is_allowed(self, out[i])) out[(*count)++] = out[i];
        return true;
    }
    machine->span_count = 0;
    return false;
}

pv_status pv_lister_run(pv_lister *lister, size_t first, size_t count, uint8_t *bad,
                        const pv_label_lists **out, pv_error *err) {
    pv_label_lists *lists = &lister->lists;
    *out = NULL;
    if (!PV_RESERVE(lists->starts, lister->start_capacity, count + 1) ||
        !PV_RESERVE(lists->labels, lister->label_capacity, count * lister->most + 1))
        return pv_fail_memory(err);
    // This plan's masks have no words, so it only finds the bad rows.
    PV_TRY(pv_machine_mask(lister->machine, first, count, lists->labels, 0, bad, err));
    lists->starts[0] = 0;
    for (size_t row = 0; row < count; row++) {
        size_t size = 0;
        pv_set_rows(lister->machine, first + row, first + row);
        if (!bad[row] && !list_row(lister, lists->labels + lists->starts[row], &size)) return PV_OK;
        bad[row] |= lister->machine->gave_up;
        lists->starts[row + 1] = lists->starts[row] + (bad[row] ? 0 : size);
    }
    *out = lists;
    return PV_OK;
}

void pv_lister_free(pv_lister *lister) {
    if (!lister) return;
    pv_machine_free(lister->machine);
    free(lister->lists.starts);
    free(lister->lists.labels);
    free(lister);
}
