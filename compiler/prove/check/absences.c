// What a missing value does by itself: a row is set beside its copy with one cell emptied.
#include "compiler/prove/check/checker.h"

enum { MOST_FORCED = 64 }; // labels to try, where an absence can cost any of them

typedef struct absence {
    pv_checker *checker;
    pv_goal known;
    pv_shown name;
    pv_place place;
    bool *lost; // by label
} absence;

static pv_goal loses(absence *self, int32_t label) {
    pv_arena *goals = &self->checker->prover.goals;
    pv_goal allowed = pv_goal_allowed(label, NULL);
    pv_goal all = pv_goal_both(goals, allowed, pv_goal_not(pv_goal_blanked(allowed)));
    pv_goal_add(goals, &all, self->known);
    return all;
}

// Each row that is found adds the labels that it loses, and the rules that take them.
static bool find_more_lost(absence *self, bool *rules) {
    pv_checker *checker = self->checker;
    pv_prover *prover = &checker->prover;
    pv_goal any = {.kind = PV_GOAL_ANY};
    for (size_t label = 0; label < pv_label_count(checker->program); label++) {
        if (!self->lost[label]) pv_goal_add(&prover->goals, &any, loses(self, (int32_t)label));
    }
    bool found = pv_checker_ask(checker, any) == PV_SAT;
    for (const pv_goal *each = any.parts; found && each < any.parts + any.part_count; each++) {
        if (!pv_goal_holds(&prover->space, each, NULL)) continue;
        self->lost[each->parts[0].label] = true;
        pv_mark_forbidders(prover, each->parts[1], checker->marked);
        for (size_t i = 0; i < checker->program->rule_count; i++) rules[i] |= checker->marked[i];
    }
    pv_prover_forget(prover);
    return found;
}

static void note_lost(absence *self, const bool *rules) {
    pv_checker *checker = self->checker;
    pv_prover *prover = &checker->prover;
    int32_t first = 0;
    while (!self->lost[first]) first++;
    pv_goal goal = loses(self, first);
    bool shown = pv_prover_find(prover, goal, PV_QUICKLY) == PV_SAT;
    if (shown) pv_prover_tidy(prover, goal);
    pv_checker_say(checker, PV_LEVEL_NOTE, self->place, shown ? PV_THE_BLANKED_ROW : PV_NO_ROW,
                   "a missing `%s` alone forbids %s, through %s", self->name.text,
                   pv_name_labels(prover, checker->program, self->lost),
                   pv_name_rules(prover, checker->program, rules));
}

static bool check_forced(absence *self, int32_t forced) {
    pv_checker *checker = self->checker;
    pv_prover *prover = &checker->prover;
    pv_goal choice = {.kind = PV_GOAL_ANY}, all = {.kind = PV_GOAL_ALL};
    for (int32_t label = 0; (size_t)label < pv_label_count(checker->program); label++) {
        pv_goal allowed = pv_goal_allowed(label, NULL);
        if (label != forced) pv_goal_add(&prover->goals, &choice, allowed);
        allowed.negated = label != forced;
        pv_goal_add(&prover->goals, &all, pv_goal_blanked(allowed));
    }
    pv_goal_add(&prover->goals, &all, choice);
    pv_goal_add(&prover->goals, &all, self->known);
    if (pv_checker_ask(checker, all) != PV_SAT) return false;
    pv_prover_tidy(prover, all);
    if (pv_table_row_asks_for_absence(checker)) return true;
    pv_diagnostic *entry =
        pv_checker_say(checker, PV_LEVEL_WARNING, self->place, PV_THE_BLANKED_ROW,
                       "a missing `%s` alone forces the label `%s`", self->name.text,
                       pv_show_text(checker->program->label.values[forced]).text);
    if (entry) {
        entry->hint =
            pv_arena_printf(&checker->diagnostics->arena,
                            "to let it pass, write `%s is known and ...`%s", self->name.text,
                            checker->program->decision_table_count
                                ? ", or in a table `not(missing)` in a second column for it"
                                : "");
    }
    return true;
}

// An absence forces a label by itself only if it can cost every other label that is ever allowed.
static void warn_of_forcing(absence *self) {
    size_t count = pv_label_count(self->checker->program), safe = 0, last_safe = 0;
    for (size_t label = 0; label < count; label++) {
        if (!self->lost[label] && !self->checker->never_allowed[label]) safe++, last_safe = label;
    }
    if (safe == 1) check_forced(self, (int32_t)last_safe);
    if (safe) return;
    // Only a label that the blanked row may have can be forced, so those are found one by one.
    pv_prover *prover = &self->checker->prover;
    pv_goal untried = {.kind = PV_GOAL_ANY};
    for (size_t label = 0; label < count; label++)
        pv_goal_add(&prover->goals, &untried,
                    pv_goal_blanked(pv_goal_allowed((int32_t)label, NULL)));
    for (size_t tried = 0; tried < MOST_FORCED; tried++) {
        if (pv_checker_ask(self->checker, untried) != PV_SAT) return;
        size_t part = (size_t)(pv_goal_part_met(&prover->space, &untried) - untried.parts);
        if (check_forced(self, untried.parts[part].label)) return;
        untried.parts[part] = untried.parts[--untried.part_count];
    }
    self->checker->report->undecided++;
}

static void check_absence(pv_checker *checker, size_t input, uint32_t cell) {
    pv_prover *prover = &checker->prover;
    const pv_program *program = checker->program;
    absence self = {checker,
                    {.kind = PV_GOAL_KNOWN, .index = cell},
                    pv_show_text(pv_text_of(program->inputs[input].name)),
                    program->input_places[input],
                    PV_NEW(&prover->arena, bool, pv_label_count(program))};
    bool *rules = PV_NEW(&prover->arena, bool, program->rule_count);
    if (prover->arena.failed) return;
    prover->space.blank = cell;
    while (find_more_lost(&self, rules)) continue;
    if (pv_count_marked(self.lost, pv_label_count(program))) {
        warn_of_forcing(&self);
        note_lost(&self, rules);
    }
    prover->space.blank = PV_NONE;
    pv_prover_forget(prover);
}

void pv_check_absences(pv_checker *checker) {
    const pv_space *space = &checker->prover.space;
    for (size_t input = 0; input < checker->program->input_count; input++) {
        uint32_t cell = space->sides[0].views[input].cell;
        if (space->cells[cell].optional &&
            space->cells[cell].input == &checker->program->inputs[input])
            check_absence(checker, input, cell);
    }
}
