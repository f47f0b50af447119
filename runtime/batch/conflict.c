// Finds rules that collide by solving the cluster again with some switched off. The suspects are
// its batch rules, the row rules that forbid something in it, and the fixed labels. It tries each
// alone and then each two, and failing that drops every suspect that the collision can do without.
#include "runtime/batch/label.h"

#include <math.h>

#include "runtime/base/text.h"

enum { MOST_FOR_PAIRS = 12 };

static const double time_allowed = 10; // for all the trials of one call

typedef struct suspect {
    uint32_t rule;   // PV_NONE for the fixed labels
    bool is_batch;   // it has batch statements
    uint32_t *masks; // by position in the cluster, or NULL if it forbids nothing there
    bool on;
} suspect;

typedef struct trial {
    pv_conflicts *conflicts;
    const pv_layout *layout;
    const pv_request *request;
    const uint32_t *unclosed;
    pv_arena arena;
    suspect *suspects;
    size_t count;
    int32_t *labels;
    pv_buffer why;
    uint32_t troubled_row;
} trial;

// Leaves `*masks` NULL if the rule allows everything. `scratch` has room for the cluster.
static pv_status mask_by_rule(trial *t, uint32_t rule, uint32_t *scratch, uint32_t **masks) {
    const uint32_t *rows = t->request->rows;
    size_t count = t->request->count, words = t->layout->words;
    pv_error *err = t->conflicts->search->err;
    for (size_t first = 0, run; first < count; first += run) {
        for (run = 1; first + run < count && rows[first + run] == rows[first] + run;) run++;
        PV_TRY(pv_masker_run_rule(t->conflicts->masker, rule, rows[first], run,
                                  scratch + first * words, err));
    }
    if (pv_mask_count(scratch, count * words) == count * t->layout->labels) return PV_OK;
    *masks = pv_arena_copy(&t->arena, scratch, count * words * sizeof *scratch);
    return *masks ? PV_OK : pv_fail_memory(err);
}

static pv_status list_suspects(trial *t) {
    const pv_program *program = t->layout->program;
    const pv_request *request = t->request;
    uint32_t *scratch = PV_NEW(&t->arena, uint32_t, request->count * t->layout->words);
    t->suspects = PV_NEW(&t->arena, suspect, program->rule_count + 1);
    if (t->arena.failed) return pv_fail_memory(t->conflicts->search->err);
    for (uint32_t rule = 0; rule < program->rule_count; rule++) {
        suspect next = {rule, .on = true};
        const pv_statement *first = &program->statements[program->rules[rule].first_statement];
        for (size_t i = 0; i < program->rules[rule].statement_count; i++)
            next.is_batch |= pv_statement_is_batch(first + i);
        if (pv_rule_has(program, rule, PV_STATEMENT_ROW))
            PV_TRY(mask_by_rule(t, rule, scratch, &next.masks));
        if (next.is_batch || next.masks) t->suspects[t->count++] = next;
    }
    if (pv_request_fixes_any(request))
        t->suspects[t->count++] = (suspect){.rule = PV_NONE, .on = true};
    return PV_OK;
}

static pv_request switch_rules(const trial *t) {
    pv_conflicts *conflicts = t->conflicts;
    size_t words = t->layout->words;
    pv_request request = {t->request->rows,
                          t->request->count,
                          conflicts->masks,
                          .rules_off = conflicts->rules_off,
                          .waived = t->request->waived,
                          .excuses_fixed = t->request->excuses_fixed};
    memset(conflicts->rules_off, true, t->layout->program->rule_count);
    for (size_t i = 0; i < request.count; i++)
        pv_mask_fill(conflicts->masks + request.rows[i] * words, t->layout->labels);
    for (const suspect *each = t->suspects; each < t->suspects + t->count; each++) {
        if (!each->on) continue;
        if (each->rule == PV_NONE)
            request.fixed = t->request->fixed;
        else
            conflicts->rules_off[each->rule] = false;
        for (size_t i = 0; each->masks && i < request.count; i++)
            for (size_t word = 0; word < words; word++)
                conflicts->masks[request.rows[i] * words + word] &= each->masks[i * words + word];
    }
    // What was closed counts with the rules whose ceilings were passed.
    bool closes = false;
    for (size_t i = 0; request.waived && i < request.waived->count; i++) {
        pv_waiver waiver;
        memcpy(&waiver, request.waived->items[i].data, sizeof waiver);
        closes |= !conflicts->rules_off[t->layout->program->statements[waiver.statement].rule];
    }
    for (size_t i = 0; closes && i < request.count; i++)
        for (size_t at = request.rows[i] * words; at < (request.rows[i] + 1) * words; at++)
            conflicts->masks[at] &= t->request->masks[at] | ~t->unclosed[at];
    return request;
}

// Whether the suspects that are on are shown to collide in the time there is. If so, the trial
// keeps the reason.
static pv_status collide(trial *t, bool *collides) {
    pv_conflicts *conflicts = t->conflicts;
    pv_buffer why = {0};
    pv_solving search = *conflicts->search;
    double start = pv_now();
    search.deadline = start + fmax(conflicts->time_left / 3, search.is_timed ? 0.01 : 0.2);
    search.settle_by = 0;
    search.why = &why;
    pv_request request = switch_rules(t);
    pv_labelling labelling = {.labels = t->labels};
    pv_status status = pv_label_cluster(conflicts->catalog, &request, &search, &labelling);
    conflicts->time_left -= pv_now() - start;
    if (status == PV_OK && why.failed) status = pv_fail_memory(search.err);
    *collides = status == PV_OK && !labelling.found;
    if (*collides) {
        t->troubled_row = labelling.troubled_row;
        conflicts->is_one_of_many = labelling.pieces_left;
        pv_buffer_free(&t->why);
        t->why = why;
    } else {
        pv_buffer_free(&why);
    }
    return status == PV_ERROR_LIMIT ? PV_OK : status;
}

// Leaves on the suspects that collide.
static pv_status narrow(trial *t) {
    bool collides = false;
    for (size_t two = 0; two <= (t->count <= MOST_FOR_PAIRS); two++) {
        for (size_t a = 0; a < t->count; a++) {
            for (size_t b = a + two; b < (two ? t->count : a + 1) && t->conflicts->time_left > 0;
                 b++) {
                if (!t->suspects[a].is_batch && !t->suspects[b].is_batch) continue;
                for (size_t i = 0; i < t->count; i++) t->suspects[i].on = i == a || i == b;
                PV_TRY(collide(t, &collides));
                if (collides) return PV_OK;
            }
        }
    }
    for (size_t i = 0; i < t->count; i++) t->suspects[i].on = true;
    PV_TRY(collide(t, &collides));
    for (size_t i = t->count; i-- > 0 && t->conflicts->time_left > 0;) {
        t->suspects[i].on = false;
        PV_TRY(collide(t, &collides));
        t->suspects[i].on = !collides;
    }
    return PV_OK;
}

static void name_suspects(const trial *t, pv_buffer *message) {
    size_t count = 0, named = 0;
    bool fixed = false;
    for (const suspect *each = t->suspects; each < t->suspects + t->count; each++) {
        count += each->on && each->rule != PV_NONE;
        fixed |= each->on && each->rule == PV_NONE;
    }
    pv_buffer_puts(message, count == 1 ? "rule " : "rules ");
    for (const suspect *each = t->suspects; each < t->suspects + t->count; each++) {
        if (!each->on || each->rule == PV_NONE) continue;
        const pv_rule *rule = &t->layout->program->rules[each->rule];
        named++;
        if (named > 1) pv_buffer_puts(message, named == count ? " and " : ", ");
        pv_buffer_printf(message, "`%s`", rule->name);
        // A reason with values in it is about one row.
        if (rule->reason.size && !rule->value_count)
            pv_buffer_printf(message, " (%s)", pv_show_text(rule->reason).text);
    }
    if (fixed) pv_buffer_puts(message, " with the fixed labels");
}

// The troubled row's group under the colliding statement with the widest groups, limits first.
static void name_group(const trial *t, pv_buffer *message) {
    const pv_catalog *catalog = t->conflicts->catalog;
    const pv_statement *widest = NULL;
    size_t most = 0;
    for (size_t i = 0; i < catalog->statement_count; i++) {
        const pv_statement *statement = &t->layout->program->statements[catalog->statements[i]];
        const pv_grouping *per = t->layout->scopes[catalog->statements[i]].per;
        size_t size = 2 * pv_bucket_size(&per->groups, per->group_of[t->troubled_row]) +
                      (statement->per_count > 0);
        if (pv_statement_makes_caps(statement)) size += 2 * t->layout->rows;
        if (t->conflicts->rules_off[statement->rule] || size <= most) continue;
        widest = statement;
        most = size;
    }
    if (widest) pv_layout_locate_group(t->layout, widest, t->troubled_row, message);
}

// The numbers so far are those of the room that earlier calls left.
static void name_earlier(const trial *t, pv_buffer *message) {
    enum { MOST_NAMED = 3 };
    const pv_catalog *catalog = t->conflicts->catalog;
    for (size_t i = 0, named = 0; i < catalog->statement_count && named < MOST_NAMED; i++) {
        const pv_statement *statement = &t->layout->program->statements[catalog->statements[i]];
        const pv_earlier *earlier = pv_layout_earlier(t->layout, statement, t->troubled_row);
        size_t held = earlier->labels ? pv_mask_count(earlier->labels, t->layout->words) : 0;
        if (t->conflicts->rules_off[statement->rule] ||
            (statement->limit ? earlier->total.value == 0 : !held))
            continue;
        pv_buffer_puts(message, named++ ? ", and " : "; earlier decisions hold ");
        if (statement->limit)
            pv_buffer_printf(message, "%.15g under ", earlier->total.value);
        else
            pv_buffer_printf(message, "%s under ", pv_show_counted(held, "label").text);
        pv_layout_quote(t->layout, statement, message);
    }
}

pv_status pv_conflict_explain(pv_conflicts *conflicts, const pv_request *request,
                              const uint32_t *unclosed, pv_buffer *message) {
    const pv_layout *layout = conflicts->catalog->layout;
    pv_error *err = conflicts->search->err;
    if (!conflicts->masker) {
        double deadline = conflicts->search->deadline;
        conflicts->time_left =
            deadline ? fmax(0.01, fmin(time_allowed, (deadline - pv_now()) / 3)) : time_allowed;
        conflicts->masks = PV_NEW(&conflicts->arena, uint32_t, layout->rows * layout->words);
        conflicts->rules_off = PV_NEW(&conflicts->arena, bool, layout->program->rule_count);
        if (conflicts->arena.failed) return pv_fail_memory(err);
        PV_TRY(pv_masker_new(layout->rules, &conflicts->masker, err));
        PV_TRY(pv_masker_bind(conflicts->masker, layout->table->columns, err));
    }
    trial t = {conflicts, layout, request, unclosed, .troubled_row = request->rows[0]};
    t.labels = PV_NEW(&t.arena, int32_t, layout->rows);
    pv_status status = list_suspects(&t);
    if (status == PV_OK) status = narrow(&t);
    if (status == PV_OK) {
        switch_rules(&t);
        name_suspects(&t, message);
        name_group(&t, message);
        if (t.why.size) pv_buffer_printf(message, ": %s", t.why.data);
        name_earlier(&t, message);
    }
    pv_arena_free(&t.arena);
    pv_buffer_free(&t.why);
    return status;
}

void pv_conflicts_free(pv_conflicts *conflicts) {
    pv_masker_free(conflicts->masker);
    pv_arena_free(&conflicts->arena);
}
