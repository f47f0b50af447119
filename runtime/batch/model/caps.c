// Writes limits and `distinct label` as caps, once for each type of unit. A limit from below is
// negated, and `==` gives two.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/batch/model/build.h"

// A row of the first unit of some type. It stands for the like row of each unit of that type.
typedef struct pv_member {
    uint32_t type, row;
} pv_member;

typedef struct pv_members {
    pv_member *items; // by type
    size_t count;
    uint32_t *type_sizes; // how many units each type has
} pv_members;

typedef struct typing {
    pv_build *build;
    pv_names row_types;
    uint32_t *key, *last_key; // of a row: its kind, the label to differ from, and its groups
    size_t key_size;
    int32_t last_type;
} typing;

static int32_t row_type(typing *t, uint32_t row) {
    pv_catalog *catalog = t->build->catalog;
    const int32_t *differ = t->build->request->differ;
    int32_t kind =
        pv_kinds_find(&catalog->cap_kinds, catalog->layout, &(pv_point){.rows = {row, row}});
    if (kind < 0) return -1;
    t->key[0] = (uint32_t)kind;
    t->key[1] = differ ? (uint32_t)differ[row] : 0;
    for (size_t i = 0; i < catalog->cap_grouping_count; i++)
        t->key[2 + i] = catalog->cap_groupings[i]->group_of[row];
    bool repeats = t->last_type >= 0;
    for (size_t i = 0; i < t->key_size; i++) repeats &= t->key[i] == t->last_key[i];
    if (repeats) return t->last_type;
    memcpy(t->last_key, t->key, t->key_size * sizeof *t->key);
    return t->last_type = pv_names_add(&t->row_types, t->key, t->key_size * sizeof *t->key);
}

static int compare_types(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

// Two units have one type if their rows are in the same groups and of the same kinds.
static bool find_types(pv_build *build, pv_members *members) {
    pv_part *part = &build->part;
    bool single_rows = true;
    for (size_t unit = 0; unit < part->unit_count; unit++)
        single_rows &= part->units[unit].row_count == 1;
    typing t = {build, .key_size = 2 + build->catalog->cap_grouping_count, .last_type = -1};
    t.key = PV_NEW(&build->arena, uint32_t, t.key_size);
    t.last_key = PV_NEW(&build->arena, uint32_t, t.key_size);
    int32_t *rows = PV_NEW(&build->arena, int32_t, single_rows ? 1 : part->request->count);
    pv_names unit_types = {0};
    part->type_count = 0;
    bool *failed = &build->arena.failed;
    for (pv_unit *unit = part->units; unit < part->units + part->unit_count && !*failed; unit++) {
        for (size_t i = 0; i < unit->row_count; i++) {
            rows[i] = row_type(&t, unit->rows[i]);
            *failed |= rows[i] < 0;
        }
        if (!single_rows) qsort(rows, unit->row_count, sizeof *rows, compare_types);
        int32_t type =
            single_rows ? rows[0] : pv_names_add(&unit_types, rows, unit->row_count * sizeof *rows);
        *failed |= type < 0;
        unit->type = (uint32_t)type;
        if (unit->type == part->type_count &&
            PV_PUSH(&build->arena, members->type_sizes, part->type_count)) {
            for (size_t i = 0; i < unit->row_count; i++) {
                pv_member *member = PV_PUSH(&build->arena, members->items, members->count);
                if (member) *member = (pv_member){unit->type, unit->rows[i]};
            }
        }
        if (!*failed) members->type_sizes[type]++;
    }
    pv_names_free(&t.row_types);
    pv_names_free(&unit_types);
    return !*failed;
}

// A strict limit on a quotient with no fixed divisor is moved by this share, and then not strict.
static const double strict_step = 1e-7;

typedef struct writer {
    pv_build *build;
    pv_members all;
    const pv_member **sorted; // by grouping: the members by group
    // The statement and group in hand.
    uint32_t index;
    const pv_statement *statement;
    const pv_member *members;
    size_t count;
    bool failed;
} writer;

static int compare_members(const void *left, const void *right, void *group_of) {
    const pv_member *a = left, *b = right;
    uint32_t first = ((const uint32_t *)group_of)[a->row];
    uint32_t second = ((const uint32_t *)group_of)[b->row];
    if (first != second) return first < second ? -1 : 1;
    if (a->type != b->type) return a->type < b->type ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static size_t group_run(const pv_grouping *grouping, const pv_member *members, size_t count) {
    size_t run = 1;
    uint32_t group = grouping->group_of[members[0].row];
    while (run < count && grouping->group_of[members[run].row] == group) run++;
    return run;
}

static const pv_member *sort_members(writer *w, const pv_grouping *grouping,
                                     const pv_member *members, size_t count) {
    if (group_run(grouping, members, count) == count) return members;
    pv_member *sorted = pv_arena_copy(&w->build->arena, members, count * sizeof *members);
    if (sorted) qsort_r(sorted, count, sizeof *sorted, compare_members, grouping->group_of);
    return sorted;
}

static void add_entry(writer *w, pv_form *form, uint32_t type, uint32_t label, double amount) {
    pv_coefficient *entry = PV_PUSH(&w->build->arena, form->entries, form->count);
    if (entry) *entry = (pv_coefficient){type, label, amount};
}

// False when memory runs out.
static bool start_cap(writer *w, pv_cap *cap, double most) {
    *cap = (pv_cap){.most = most, .high_weight = 1, .statement = w->index, .row = w->members->row};
    return PV_PUSH(&w->build->arena, cap->forms, cap->form_count);
}

static void finish_cap(writer *w, pv_cap *cap, bool strict, bool exact) {
    pv_part *part = &w->build->part;
    if (!pv_cap_tidy(cap, w->all.type_sizes, strict, exact)) return;
    pv_cap *added = PV_PUSH(&w->build->arena, part->caps, part->cap_count);
    if (added) *added = *cap;
}

static void add_impossible(writer *w) {
    pv_cap cap;
    if (start_cap(w, &cap, -1)) finish_cap(w, &cap, false, true);
}

// Adds weight * amount + offset for each of the term's amounts, the unknown ones at their worst.
// An average is divided by its rows, unless the label decides which rows count. False when there
// are no such rows.
static bool add_term(writer *w, size_t index, const pv_member *members, size_t count, double weight,
                     double offset, pv_form *form) {
    const pv_term *term = &w->statement->limit->terms[index];
    size_t first = form->count;
    double rows = 0;
    for (const pv_member *member = members; member < members + count; member++) {
        const pv_contribution *contribution =
            pv_catalog_contribution(w->build->catalog, w->index, index, member->row);
        w->failed |= !contribution;
        if (!contribution) return false;
        if (contribution->given) rows += w->all.type_sizes[member->type];
        for (size_t i = 0; i < contribution->count; i++) {
            const pv_label_amount *each = &contribution->amounts[i];
            double amount = weight * (weight > 0 ? each->high : each->low);
            bool cancels = fabs(amount + offset) <= 4e-16 * fabs(offset);
            if (!cancels) add_entry(w, form, member->type, each->label, amount + offset);
        }
    }
    if (!pv_term_averages(term) || pv_catalog_picks_rows(w->build->catalog, term)) return true;
    for (size_t i = first; i < form->count; i++) form->entries[i].amount /= rows;
    return rows > 0;
}

// Adds a form for each `by` group in which the aggregate has a value.
static void add_spread(writer *w, size_t index, double weight, pv_cap *cap) {
    const pv_grouping *by = w->build->part.layout->scopes[w->index].by[index];
    const pv_member *members = sort_members(w, by, w->members, w->count);
    for (size_t first = 0, run; members && first < w->count; first += run) {
        run = group_run(by, members + first, w->count - first);
        pv_form form = {.spread = (uint32_t)index + 1};
        if (!add_term(w, index, members + first, run, weight, 0, &form)) continue;
        pv_form *added = PV_PUSH(&w->build->arena, cap->forms, cap->form_count);
        if (added) *added = form;
    }
}

static pv_status refuse(const writer *w, const char *why) {
    const pv_program *program = w->build->part.layout->program;
    return pv_fail(w->build->err, PV_ERROR_RULES, "rule `%s` cannot be enforced on a batch: %s",
                   program->rules[w->statement->rule].name, why);
}

static double number_here(const writer *w, pv_node_id node) {
    pv_point at = {.rows = {w->members->row, w->members->row}};
    return pv_evaluate_number(w->build->part.layout->evaluator, node, &at);
}

static const pv_earlier *earlier_here(const writer *w) {
    return pv_layout_earlier(w->build->part.layout, w->statement, w->members->row);
}

static bool is_waived(const writer *w, uint32_t label) {
    const pv_names *waived = w->build->request->waived;
    const pv_grouping *per = w->build->part.layout->scopes[w->index].per;
    pv_waiver key = {w->index, per->group_of[w->members->row], label};
    return waived && pv_names_find(waived, &key, sizeof key) >= 0;
}

// smallest / largest >= least, as least * largest - smallest <= 0.
static pv_status add_ratio(writer *w, double least, bool strict) {
    pv_cap cap;
    if (least > 1 || (least == 1 && strict)) {
        add_impossible(w);
    } else if (start_cap(w, &cap, 0)) {
        cap.is_ratio = true;
        cap.high_weight = strict ? fmin(1, least + strict_step) : least;
        add_spread(w, 0, 1, &cap);
        if (cap.high_weight >= 0)
            finish_cap(w, &cap, false, pv_limit_is_exact(w->statement->limit));
        for (size_t form = 0; cap.high_weight < 0 && form < cap.form_count; form++)
            for (size_t i = 0; i < cap.forms[form].count; i++)
                if (cap.forms[form].entries[i].amount < 0)
                    return refuse(w, "a `ratio` of negative amounts needs a limit of 0 or more");
    }
    return PV_OK;
}

// An average over rows that the label picks is at most `most` when their excesses total at most 0.
static void add_picked_average(writer *w, double weight, double most, bool strict, bool exact) {
    double size = most == 0 ? fabs(weight) : fabs(most);
    if (strict) most -= size > 0 ? strict_step * size : 1;
    if (!strict && !exact) most += pv_rounding_slack(false, fabs(most)) / 4;
    pv_cap cap;
    if (start_cap(w, &cap, 0) && add_term(w, 0, w->members, w->count, weight, -most, cap.forms))
        finish_cap(w, &cap, false, true);
}

// sign * (the sum of the terms) <= sign * bound
static pv_status add_side(writer *w, double sign, double bound, bool strict, bool exact) {
    const pv_limit *limit = w->statement->limit;
    pv_quantity earlier = earlier_here(w)->total;
    pv_cap cap;
    if (!start_cap(w, &cap, sign * (bound - earlier.value))) return PV_OK;
    cap.earlier = earlier;
    cap.unit = sign;
    cap.bound = bound;
    for (size_t index = 0; index < limit->term_count; index++) {
        const pv_term *term = &limit->terms[index];
        double weight = sign * number_here(w, term->factor);
        bool picked = pv_catalog_picks_rows(w->build->catalog, term);
        if (picked && (term->spread != PV_SPREAD_NONE || limit->term_count > 1))
            return refuse(w,
                          "where `given` reads the label, compare the aggregate with a constant");
        if (picked) {
            add_picked_average(w, weight, sign * bound, strict, exact);
            return PV_OK;
        }
        if (term->spread == PV_SPREAD_NONE) {
            if (!add_term(w, index, w->members, w->count, weight, 0, cap.forms)) return PV_OK;
        } else if (weight == 0) {
            continue;
        } else if (term->spread == PV_SPREAD_GAP) {
            if (weight < 0) return refuse(w, "a `gap` can only be bounded from above");
            add_spread(w, index, weight, &cap);
        } else if (weight > 0 || limit->term_count > 1) {
            return refuse(w, "a `ratio` can only be bounded from below, by a constant");
        } else {
            return add_ratio(w, sign * bound / weight, strict);
        }
    }
    finish_cap(w, &cap, strict, exact);
    return PV_OK;
}

static pv_status add_limit(writer *w) {
    const pv_limit *limit = w->statement->limit;
    pv_point at = {.rows = {w->members->row, w->members->row}};
    if (!pv_evaluate_condition(w->build->part.layout->evaluator, w->statement->condition, &at))
        return PV_OK;
    double bound = number_here(w, limit->bound);
    bool known = !isnan(bound), exact = pv_limit_is_exact(limit),
         strict = pv_limit_is_strict(limit);
    for (const pv_term *term = limit->terms; term < limit->terms + limit->term_count; term++)
        known &= !isnan(number_here(w, term->factor));
    if (!known) {
        add_impossible(w);
        return PV_OK;
    }
    if (pv_limit_is_ceiling(limit) && !is_waived(w, PV_NONE))
        PV_TRY(add_side(w, 1, bound, strict, exact));
    if (pv_limit_is_floor(limit)) PV_TRY(add_side(w, -1, bound, strict, exact));
    return PV_OK;
}

static pv_status add_distinct(writer *w) {
    const pv_part *part = &w->build->part;
    pv_form *forms = PV_NEW(&w->build->arena, pv_form, part->labels);
    for (size_t i = 0; forms && i < w->count; i++) {
        const uint32_t *mask = pv_catalog_mask(w->build->catalog, w->index, w->members[i].row);
        if (!mask) return pv_fail_memory(w->build->err);
        PV_EACH_LABEL (label, mask, part->words)
            add_entry(w, &forms[label], w->members[i].type, (uint32_t)label, 1);
    }
    const uint32_t *held = earlier_here(w)->labels;
    for (uint32_t label = 0; forms && label < part->layout->labels; label++) {
        if (is_waived(w, label)) continue;
        pv_cap cap = {&forms[label], 1, .most = !(held && pv_mask_has(held, label)),
                      .statement = w->index, .row = w->members->row};
        finish_cap(w, &cap, false, true);
    }
    return PV_OK;
}

static bool makes_caps(const pv_statement *statement) {
    return statement && pv_statement_makes_caps(statement);
}

pv_status pv_build_caps(pv_build *build) {
    const pv_catalog *catalog = build->catalog;
    bool needed = build->request->differ;
    for (size_t i = 0; i < catalog->statement_count && !needed; i++)
        needed = makes_caps(pv_build_statement(build, catalog->statements[i]));
    build->part.type_count = 1;
    if (!needed) return PV_OK;

    writer w = {.build = build};
    w.sorted = PV_NEW(&build->arena, const pv_member *, catalog->layout->grouping_count);
    if (!w.sorted || !find_types(build, &w.all)) return pv_fail_memory(build->err);
    for (size_t i = 0; i < catalog->statement_count && !w.failed && !build->arena.failed; i++) {
        w.index = catalog->statements[i];
        w.statement = pv_build_statement(build, w.index);
        if (!makes_caps(w.statement)) continue;
        const pv_grouping *per = catalog->layout->scopes[w.index].per;
        const pv_member **sorted = &w.sorted[per->index];
        if (!*sorted) *sorted = sort_members(&w, per, w.all.items, w.all.count);
        for (size_t first = 0; *sorted && first < w.all.count; first += w.count) {
            w.members = *sorted + first;
            w.count = group_run(per, w.members, w.all.count - first);
            PV_TRY(w.statement->limit ? add_limit(&w) : add_distinct(&w));
        }
    }
    // At most all but one of the rows have the label to differ from.
    const pv_request *request = build->request;
    w.index = PV_NONE;
    w.members = w.all.items;
    pv_cap cap;
    if (request->differ && start_cap(&w, &cap, (double)request->count - 1)) {
        for (const pv_member *member = w.members; member < w.members + w.all.count; member++)
            add_entry(&w, cap.forms, member->type, (uint32_t)request->differ[member->row], 1);
        finish_cap(&w, &cap, false, true);
    }
    return w.failed || build->arena.failed ? pv_fail_memory(build->err) : PV_OK;
}
