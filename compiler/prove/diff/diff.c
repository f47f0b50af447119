// Looks for rows on which one rule file allows a label and the other does not.
#include "compiler/prove/diff/differ.h"

bool pv_change_is_remark(const char *kind) {
    static const char *const remarks[] = {"note",      "param",       "reason", "test",
                                          "attribute", "input_order", "about"};
    for (size_t i = 0; i < PV_COUNT(remarks); i++)
        if (strcmp(kind, remarks[i]) == 0) return true;
    return false;
}

json_t *pv_differ_say(pv_differ *differ, const char *kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = pv_arena_vprintf(&differ->prover.arena, format, arguments);
    va_end(arguments);
    differ->differ |= !pv_change_is_remark(kind);
    json_t *change = pv_json_set(json_object(), "kind", json_string(kind));
    change = pv_json_set(change, "message", message ? pv_json_string(message) : NULL);
    differ->changes = pv_json_append(differ->changes, change);
    return differ->changes ? change : NULL;
}

static pv_goal allowed_by(uint8_t side, int32_t label) {
    pv_goal allowed = pv_goal_allowed(label, NULL);
    allowed.side = side;
    return allowed;
}

// Its first part says that `side` allows the label, and its second, if any, that the other does
// not.
static pv_goal allowed_only_by(pv_differ *differ, uint8_t side, int32_t label) {
    int32_t partner = differ->partners[side][label];
    pv_goal all = {.kind = PV_GOAL_ALL};
    pv_goal_add(&differ->prover.goals, &all, allowed_by(side, label));
    if (partner >= 0)
        pv_goal_add(&differ->prover.goals, &all, pv_goal_not(allowed_by(!side, partner)));
    return all;
}

static void report(pv_differ *differ, pv_goal goal) {
    pv_prover *prover = &differ->prover;
    uint8_t side = goal.parts[0].side;
    int32_t label = goal.parts[0].label;
    const pv_program *other = differ->programs[!side];
    bool *forbidders = PV_NEW(&prover->goals, bool, other->rule_count);
    if (!forbidders) return;
    pv_prover_tidy(prover, goal);
    if (goal.part_count > 1) pv_mark_forbidders(prover, goal.parts[1], forbidders);
    const char *causes[2][2] = {{"it is no longer a label", "it is now forbidden by "},
                                {"it is a new label", "it was forbidden by "}};
    const char *kind = side ? "allowed" : "forbidden";
    pv_text name = differ->programs[side]->label.values[label];
    json_t *change = pv_differ_say(differ, kind, "`%s` is newly %s on some rows: %s%s",
                                   pv_show_text(name).text, kind, causes[side][goal.part_count > 1],
                                   pv_name_rules(prover, other, forbidders));
    json_t *rules = json_array();
    for (size_t i = 0; i < other->rule_count; i++) {
        if (forbidders[i]) rules = pv_json_append(rules, pv_json_string(other->rules[i].name));
    }
    change = pv_json_set(json_incref(change), "label", pv_json_text(name));
    change = pv_json_set(change, "rules", rules);
    change = pv_json_set(change, "example", pv_space_joint_example(&prover->space));
    if (differ->counts)
        change = pv_json_set(change, "rows", pv_json_count(differ->counts->only[side][label]));
    prover->arena.failed |= !change;
    json_decref(change);
}

// Takes what the row in the space shows out of `open`.
static void report_shown(pv_differ *differ, pv_goal *open) {
    pv_prover *prover = &differ->prover;
    size_t kept = 0;
    for (size_t i = 0; i < open->part_count; i++) {
        bool shown = (kept == i || !pv_prover_stopped(prover)) &&
                     pv_goal_holds(&prover->space, &open->parts[i], NULL);
        if (shown)
            report(differ, open->parts[i]);
        else
            open->parts[kept++] = open->parts[i];
    }
    open->part_count = kept;
}

// Leaves in `open` what got no answer, and says whether any row was found.
static bool ask_one_by_one(pv_differ *differ, pv_goal *open) {
    pv_prover *prover = &differ->prover;
    pv_goal waiting = *open;
    bool found = false;
    *open = (pv_goal){.kind = PV_GOAL_ANY};
    while (waiting.part_count) {
        pv_sat verdict = pv_prover_find(prover, waiting.parts[0], PV_QUICKLY);
        found |= verdict == PV_SAT;
        if (verdict == PV_SAT) report(differ, waiting.parts[0]);
        if (verdict == PV_UNDECIDED) pv_goal_add(&prover->goals, open, waiting.parts[0]);
        waiting.parts++;
        waiting.part_count--;
        if (verdict == PV_SAT) report_shown(differ, &waiting);
    }
    return found;
}

// For when the proof is unfinished, since a changed table leaves no trace in the rule files.
static void name_changed_tables(pv_differ *differ) {
    pv_coder *coder = &differ->prover.coder;
    for (uint32_t i = 0; i < differ->programs[0]->lookup_count; i++) {
        const pv_row_order *before = pv_coder_row_order(coder, 0, i);
        const pv_row_order *after = before ? pv_coder_row_order(coder, 1, before->namesake) : NULL;
        if (!after || before->changed + after->changed == 0) continue;
        pv_differ_say(differ, "note", "the table `%s` has changed: it loses %s and gains %s",
                      pv_show_text(pv_text_of(differ->programs[0]->lookups[i].name)).text,
                      pv_show_counted(before->changed, "row").text,
                      pv_show_counted(after->changed, "row").text);
    }
}

static pv_proof compare_row_rules(pv_differ *differ, bool looser_only) {
    pv_prover *prover = &differ->prover;
    pv_goal open = {.kind = PV_GOAL_ANY};
    for (uint8_t side = looser_only; side < 2; side++) {
        for (size_t label = 0; label < pv_label_count(differ->programs[side]); label++)
            pv_goal_add(&prover->goals, &open, allowed_only_by(differ, side, (int32_t)label));
    }
    pv_diff_screen(differ, &open);
    bool refuted = pv_diff_is_long_by_label(differ) && ask_one_by_one(differ, &open);
    size_t all = open.part_count, undecided = 0;
    pv_sat verdict;
    while ((verdict = pv_prover_find(prover, open, PV_THOROUGHLY)) == PV_SAT)
        report_shown(differ, &open);
    refuted |= open.part_count < all;
    // One hard label must not hide the others.
    for (size_t i = 0; i < open.part_count && verdict == PV_UNDECIDED; i++) {
        pv_sat own = pv_prover_find(prover, open.parts[i], PV_QUICKLY);
        if (own == PV_SAT) report(differ, open.parts[i]);
        refuted |= own == PV_SAT;
        undecided += own == PV_UNDECIDED;
    }
    const pv_near_miss *miss = &prover->space.near_miss;
    if (miss->input)
        pv_differ_say(
            differ, "input",
            "for `%s`, only the %s rules accept an item such as `%s`: the others look for "
            "`%s` as a whole item",
            pv_show_text(pv_text_of(miss->input->name)).text,
            prover->space.near_miss_side ? "old" : "new", miss->item.text, miss->name.text);
    if (undecided) name_changed_tables(differ);
    if (undecided && refuted)
        pv_differ_say(differ, "note", "not proved that no other label changes");
    if (undecided)
        pv_differ_say(differ, "note", "a longer --time-limit may find a row on which %s",
                      refuted ? "one does" : "the rules differ");
    return refuted ? PV_REFUTED : undecided ? PV_NOT_PROVED : PV_PROVED;
}

static pv_status compare(pv_differ *differ, const pv_prove_options *options, pv_arena *arena,
                         const pv_job *job, json_t **out, pv_error *err) {
    pv_diff_counts *counts = differ->counts =
        options->data ? PV_NEW(arena, pv_diff_counts, 1) : NULL;
    for (size_t side = 0; side < 2; side++) {
        const pv_input *labels = &differ->programs[side]->label;
        differ->partners[side] = pv_match_values(labels, &differ->programs[!side]->label, arena);
        if (counts) counts->only[side] = PV_NEW(arena, uint64_t, labels->value_count);
    }
    if (arena->failed) return pv_fail_memory(err);
    if (counts) PV_TRY(pv_diff_count(differ, options->data, job, err));
    PV_TRY(pv_prover_open(&differ->prover, differ->rules, 2, options, job, err));
    pv_proof equivalent = compare_row_rules(differ, options->looser_only);
    pv_diff_declarations(differ);
    if (counts && counts->changed) equivalent = PV_REFUTED;
    pv_diff_remarks(differ, equivalent == PV_PROVED);
    *out = pv_json_set(json_object(), "equivalent", json_string(pv_proof_name(equivalent)));
    *out = pv_json_set(*out, "differ", json_boolean(differ->differ || equivalent == PV_REFUTED));
    *out = pv_json_set(*out, "changes", json_incref(differ->changes));
    if (counts) {
        json_t *first = json_array();
        for (size_t i = 0; i < counts->changed && i < PV_DIFF_FIRST_ROWS; i++)
            first = pv_json_append(first, pv_json_count(counts->first[i]));
        *out = pv_json_set(*out, "rows", pv_json_count(counts->rows));
        *out = pv_json_set(*out, "rows_bad", pv_json_count(counts->bad));
        *out = pv_json_set(*out, "rows_changed", pv_json_count(counts->changed));
        *out = pv_json_set(*out, "first_changed", first);
    }
    return *out ? PV_OK : pv_fail_memory(err);
}

pv_status pv_diff(const pv_rules *before, const pv_rules *after, const pv_prove_options *options,
                  const pv_job *job, json_t **out, pv_error *err) {
    pv_differ differ = {.rules = {before, after},
                        .programs = {pv_rules_program(before), pv_rules_program(after)},
                        .changes = json_array()};
    pv_arena arena = {0};
    *out = NULL;
    pv_status status = compare(&differ, options, &arena, job, out, err);
    status = pv_prover_close(&differ.prover, status, err);
    if (status != PV_OK) {
        json_decref(*out);
        *out = NULL;
    }
    json_decref(differ.changes);
    pv_arena_free(&arena);
    return status;
}
