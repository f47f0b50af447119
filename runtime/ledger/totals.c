// What the decided rows hold in each group of each batch statement: a limit's total, or labels.
#include <math.h>

#include "runtime/ledger/transaction.h"
#include "runtime/limits/limits.h"

// One group of one statement, in a layout and in the file.
typedef struct group {
    const pv_layout *layout;
    const pv_statement *statement;
    int64_t index; // the statement's
    const uint32_t *rows;
    size_t count;
    pv_text key;
} group;

static pv_status find_group(pv_transaction *txn, const pv_layout *layout, size_t index,
                            size_t number, group *out, pv_error *err) {
    const pv_statement *statement = &txn->program->statements[index];
    const pv_buckets *groups = &layout->scopes[index].per->groups;
    *out = (group){layout, statement, (int64_t)index, pv_bucket_items(groups, number),
                   .count = pv_bucket_size(groups, number)};
    pv_buffer_clear(&txn->scratch);
    for (size_t i = 0; i < statement->per_count; i++)
        pv_value_signature(txn->program, layout->evaluator, statement->per[i].node,
                           &(pv_point){.rows = {*out->rows, *out->rows}}, &txn->scratch);
    out->key = pv_buffer_view(&txn->scratch);
    return txn->scratch.failed ? pv_fail_memory(err) : PV_OK;
}

// A total is stored as two doubles, so that a million small amounts still add up to the cent.
static pv_status read_total(pv_store *store, const group *where, long double *total, double *size,
                            pv_error *err) {
    bool found;
    *total = *size = 0;
    PV_TRY(pv_store_ask(store, PV_FIND_TOTAL, &found, err, "ib", where->index, where->key));
    if (!found) return PV_OK;
    *total = (long double)pv_store_number(store, PV_FIND_TOTAL, 0) +
             pv_store_number(store, PV_FIND_TOTAL, 1);
    *size = pv_store_number(store, PV_FIND_TOTAL, 2);
    return PV_OK;
}

static pv_status read_group(pv_transaction *txn, const group *where, pv_earlier *out,
                            pv_error *err) {
    if (where->statement->limit) {
        long double total;
        PV_TRY(read_total(txn->store, where, &total, &out->total.size, err));
        out->total.value = (double)total;
        return PV_OK;
    }
    bool more;
    PV_TRY(pv_store_ask(txn->store, PV_LIST_HELD, &more, err, "ib", where->index, where->key));
    uint32_t *held = more ? PV_NEW(&txn->arena, uint32_t, where->layout->words) : NULL;
    if (txn->arena.failed) return pv_fail_memory(err);
    for (out->labels = held; held && more;) {
        double label = pv_store_number(txn->store, PV_LIST_HELD, 0);
        if (!(label >= 0 && label < (double)where->layout->labels))
            return pv_fail(err, PV_ERROR_FORMAT, "the ledger %s is damaged", txn->path);
        pv_mask_set(held, (size_t)label);
        PV_TRY(pv_store_next(txn->store, PV_LIST_HELD, &more, err));
    }
    return PV_OK;
}

pv_status pv_totals_find(pv_transaction *txn, const pv_layout *layout,
                         const pv_earlier *const *const **out, pv_error *err) {
    size_t count = txn->program->statement_count;
    const pv_earlier *const **by_statement = PV_NEW(&txn->arena, const pv_earlier *const *, count);
    if (!(*out = by_statement)) return pv_fail_memory(err);
    for (size_t index = 0; index < count; index++) {
        const pv_grouping *per = layout->scopes[index].per;
        if (!per) continue;
        const pv_earlier **by_row = PV_NEW(&txn->arena, const pv_earlier *, layout->rows);
        pv_earlier *found = PV_NEW(&txn->arena, pv_earlier, per->groups.count);
        if (!by_row || !found) return pv_fail_memory(err);
        by_statement[index] = by_row;
        for (size_t number = 0; number < per->groups.count; number++, found++) {
            group where;
            PV_TRY(find_group(txn, layout, index, number, &where, err));
            PV_TRY(read_group(txn, &where, found, err));
            for (size_t i = 0; (found->labels || found->total.size) && i < where.count; i++)
                by_row[where.rows[i]] = found;
        }
    }
    return PV_OK;
}

// The term's part of a row, at its least favourable where values are missing. NaN if unbounded.
static double part_of(const group *where, const pv_term *term, const pv_point *at) {
    pv_evaluator *evaluator = where->layout->evaluator;
    double given = term->given == PV_NONE ? 1 : pv_evaluate_number(evaluator, term->given, at);
    if (given == 0) return 0;
    double factor = pv_evaluate_number(evaluator, term->factor, at);
    bool highest = pv_limit_is_ceiling(where->statement->limit) == (factor > 0);
    return given * factor * pv_evaluate_number(evaluator, highest ? term->high : term->low, at);
}

static pv_status add_to_total(pv_transaction *txn, const group *where, const int32_t *labels,
                              pv_error *err) {
    const pv_limit *limit = where->statement->limit;
    // A limit's condition reads only the group's keys.
    if (!pv_evaluate_condition(where->layout->evaluator, where->statement->condition,
                               &(pv_point){.rows = {where->count ? *where->rows : 0}}))
        return PV_OK;
    long double added = 0, total;
    double added_size = 0, size;
    for (const uint32_t *row = where->rows; row < where->rows + where->count; row++) {
        pv_point at = {{*row, *row}, .labels = {labels[*row], labels[*row]}};
        for (size_t i = 0; labels[*row] >= 0 && i < limit->term_count; i++) {
            double part = part_of(where, &limit->terms[i], &at);
            added += part;
            added_size += fabs(part);
        }
    }
    if (!isfinite(added_size))
        return pv_fail(err, PV_ERROR_DATA, "an amount of rule `%s` is unknown on some row",
                       txn->program->rules[where->statement->rule].name);
    if (added_size == 0) return PV_OK;
    PV_TRY(read_total(txn->store, where, &total, &size, err));
    total += added;
    return pv_store_ask(txn->store, PV_SET_TOTAL, NULL, err, "ibddd", where->index, where->key,
                        (double)total, (double)(total - (double)total), size + added_size);
}

static pv_status add_to_held(pv_transaction *txn, const group *where, const int32_t *labels,
                             pv_error *err) {
    for (const uint32_t *row = where->rows; row < where->rows + where->count; row++) {
        pv_point at = {{*row, *row}, .labels = {labels[*row], labels[*row]}};
        if (labels[*row] >= 0 &&
            pv_evaluate_condition(where->layout->evaluator, where->statement->condition, &at))
            PV_TRY(pv_store_ask(txn->store, PV_ADD_HELD, NULL, err, "ibi", where->index, where->key,
                                (int64_t)labels[*row]));
    }
    return PV_OK;
}

pv_status pv_totals_add(pv_transaction *txn, const pv_layout *layout, const int32_t *labels,
                        pv_error *err) {
    for (size_t index = 0; index < txn->program->statement_count; index++) {
        const pv_grouping *per = layout->scopes[index].per;
        for (size_t number = 0; per && number < per->groups.count; number++) {
            group where;
            PV_TRY(find_group(txn, layout, index, number, &where, err));
            if (where.statement->limit)
                PV_TRY(add_to_total(txn, &where, labels, err));
            else
                PV_TRY(add_to_held(txn, &where, labels, err));
        }
    }
    if (!pv_evaluator_gave_up(layout->evaluator)) return PV_OK;
    return pv_fail(err, PV_ERROR_DATA, "a pattern of a batch rule needs too much work on some row");
}

static double amount_of(const group *where, size_t row, int32_t label) {
    const pv_limit *limit = where->statement->limit;
    pv_point at = {{row, row}, .labels = {label, label}};
    double amount = 0;
    for (size_t i = 0; label >= 0 && i < limit->term_count; i++)
        amount += part_of(where, &limit->terms[i], &at);
    return amount;
}

pv_status pv_totals_block(pv_transaction *txn, const pv_layout *layout, size_t statement,
                          pv_wish wish, bool *blocks, pv_error *err) {
    const pv_grouping *per = layout->scopes[statement].per;
    const pv_limit *limit = txn->program->statements[statement].limit;
    pv_point at = {{wish.row, wish.row}, .labels = {wish.wanted, wish.wanted}};
    if (!per || !pv_evaluate_condition(layout->evaluator,
                                       txn->program->statements[statement].condition, &at))
        return PV_OK;
    group where;
    PV_TRY(find_group(txn, layout, statement, per->group_of[wish.row], &where, err));
    double more =
        limit ? amount_of(&where, wish.row, wish.wanted) - amount_of(&where, wish.row, wish.given)
              : 0;
    if (limit && !(pv_limit_is_ceiling(limit) ? more > 0 : more < 0)) return PV_OK;
    if ((*blocks |= wish.as_before)) return PV_OK;
    pv_earlier held = {.labels = NULL};
    PV_TRY(read_group(txn, &where, &held, err));
    if (limit) {
        pv_quantity total = {.value = held.total.value + more,
                             .size = held.total.size + fabs(more)};
        *blocks = !pv_limit_admits(limit, total,
                                   pv_evaluate_number(layout->evaluator, limit->bound, &at));
    } else if (held.labels) {
        bool taken = pv_mask_has(held.labels, (size_t)wish.wanted);
        *blocks = where.statement->kind == PV_STATEMENT_DISTINCT
                      ? taken
                      : pv_mask_count(held.labels, layout->words) > taken;
    }
    return PV_OK;
}
