// Asks the solver for a row, replays it, and on a miss tells the solver what it got wrong. Where
// that goes on and on because of rounding, the question is put again in IEEE arithmetic.
#include <math.h>

#include "compiler/prove/decision_split.h"
#include "compiler/prove/prover.h"

enum { DEFAULT_SECONDS = 10, ROUNDING_ROUNDS = 40, PARTS_AT_ONCE = 64 };

const char *pv_proof_name(pv_proof proof) {
    static const char *const names[] = {"not proved", "proved", "refuted"};
    return names[proof];
}

static pv_status start(pv_prover *prover, const pv_rules *const *rules, size_t count,
                       pv_error *err) {
    prover->chosen = PV_NEW(&prover->arena, bool, pv_rules_program(rules[0])->rule_count);
    if (!prover->chosen) return pv_fail_memory(err);
    PV_TRY(pv_space_open(&prover->space, rules, count, err));
    return pv_coder_open(&prover->coder, &prover->space, PV_LOGIC_LINEAR, prover->deadline, err);
}

pv_status pv_prover_open(pv_prover *prover, const pv_rules *const *rules, size_t count,
                         const pv_prove_options *options, const pv_job *job, pv_error *err) {
    double limit = options->time_limit > 0 ? options->time_limit : DEFAULT_SECONDS;
    *prover = (pv_prover){.time_limit = limit, .job = job};
    // Rules that were slow to read are slow to free. Those that took the whole time still get a
    // try.
    prover->deadline = pv_now() + fmax(limit - 1.25 * options->spent, limit / 10);
    return start(prover, rules, count, err);
}

static pv_prover child_of(const pv_prover *parent) {
    return (pv_prover){
        .time_limit = parent->time_limit, .deadline = parent->deadline, .job = parent->job};
}

pv_status pv_prover_open_within(pv_prover *prover, const pv_rules *rules, pv_prover *parent) {
    *prover = child_of(parent);
    return start(prover, &rules, 1, &parent->failure);
}

pv_status pv_prover_open_pair(pv_prover *prover, const pv_rules *rules, uint32_t input,
                              pv_prover *parent) {
    *prover = child_of(parent);
    prover->space.apart = &pv_rules_program(rules)->inputs[input];
    return start(prover, (const pv_rules *[]){rules, rules}, 2, &parent->failure);
}

static bool has_failed(pv_prover *prover) {
    bool lost = prover->arena.failed || prover->goals.failed || prover->space.failed ||
                prover->space.arena.failed || pv_coder_failed(&prover->coder) ||
                pv_coder_failed(&prover->floating);
    if (lost && prover->failure.status == PV_OK)
        pv_error_set(&prover->failure, PV_ERROR_MEMORY, "out of memory");
    return prover->failure.status != PV_OK;
}

pv_status pv_prover_close(pv_prover *prover, pv_status status, pv_error *err) {
    if (status == PV_OK && has_failed(prover))
        status = pv_fail(err, prover->failure.status, "%s", prover->failure.message);
    pv_coder_close(&prover->floating);
    pv_coder_close(&prover->coder);
    pv_space_free(&prover->space);
    pv_arena_free(&prover->goals);
    pv_arena_free(&prover->arena);
    return status;
}

void pv_prover_forget(pv_prover *prover) {
    prover->arena.failed |= prover->goals.failed;
    pv_arena_free(&prover->goals);
}

bool pv_prover_stopped(pv_prover *prover) {
    return has_failed(prover) || prover->coder.late || pv_now() >= prover->deadline ||
           pv_job_progress(prover->job, &prover->failure, "proving", -1, "%s", "") != PV_OK;
}

double pv_prover_deadline(const pv_prover *prover, pv_proof_effort effort) {
    double now = pv_now();
    return now + (prover->deadline - now) / (effort == PV_THOROUGHLY ? 2 : 8);
}

bool pv_prover_replay(pv_prover *prover, pv_goal goal) {
    return !has_failed(prover) && pv_goal_replay(&prover->space, &goal, prover->chosen);
}

pv_sat pv_prover_solve(pv_prover *prover, pv_formula formula, double deadline) {
    while (!pv_prover_stopped(prover)) {
        pv_sat verdict = pv_solver_check(&prover->coder.solver, formula, deadline);
        if (verdict != PV_SAT || !pv_refine_bundles(&prover->coder)) return verdict;
    }
    return PV_UNDECIDED;
}

static bool try_model(pv_prover *prover, pv_coder *coder, const pv_goal *goal, size_t round) {
    pv_coder_realise(coder, &prover->random);
    for (size_t i = 0;
         goal->kind == PV_GOAL_COLLIDE && i < prover->space.sides[0].program->rule_count; i++)
        prover->chosen[i] = pv_solver_says(&coder->solver, coder->chosen[i]);
    if (pv_prover_replay(prover, *goal)) return true;
    bool worthwhile = coder->loose_cells && (round & (round - 1)) == 0 && !has_failed(prover);
    return worthwhile && pv_prover_wander(prover, goal, coder->loose_cells);
}

static pv_sat search(pv_prover *prover, pv_coder *coder, const pv_goal *goal, pv_formula formula,
                     double deadline, size_t *rounding_rounds) {
    pv_solver *solver = &coder->solver;
    pv_formula hopes = solver->yes;
    for (size_t round = 0; *rounding_rounds < ROUNDING_ROUNDS; round++) {
        if (coder->late || pv_prover_stopped(prover)) break;
        pv_sat verdict = PV_UNSAT;
        if (hopes == solver->yes && coder->suspects != solver->no)
            verdict =
                pv_solver_check(solver, pv_z3_and(solver, formula, coder->suspects), deadline);
        if (verdict == PV_UNSAT && hopes == solver->yes && coder->ordinary != solver->yes)
            verdict =
                pv_solver_check(solver, pv_z3_and(solver, formula, coder->ordinary), deadline);
        if (verdict == PV_UNSAT)
            verdict = pv_solver_check(solver, pv_z3_and(solver, formula, hopes), deadline);
        if (verdict == PV_UNSAT && hopes != solver->yes)
            verdict =
                pv_solver_check(solver, formula, deadline) == PV_UNSAT ? PV_UNSAT : PV_UNDECIDED;
        if (verdict != PV_SAT || try_model(prover, coder, goal, round)) return verdict;
        bool by_rounding = false, learnt = pv_coder_refine(coder, &by_rounding);
        *rounding_rounds += by_rounding;
        if (!learnt && hopes == coder->hopes) break;
        if (!learnt || hopes != solver->yes) hopes = coder->hopes;
    }
    return PV_UNDECIDED;
}

// Moments are microseconds, which far from today are too large for a double to tell apart, and
// there the solver flounders. So rows of whole hours near today are tried first, by chance.
static bool try_ordinary_moments(pv_prover *prover, const pv_goal *goal) {
    uint64_t moments = 0;
    for (size_t i = 0; i < prover->space.cell_count; i++)
        if (prover->space.cells[i].type == PV_INPUT_DATETIME) moments |= UINT64_C(1) << i % 64;
    if (!moments || goal->kind == PV_GOAL_COLLIDE) return false;
    for (size_t i = 0; i < prover->space.cell_count; i++)
        prover->space.row[i] = pv_cell_plain(&prover->space.cells[i]);
    return pv_prover_wander(prover, goal, moments);
}

typedef struct question {
    pv_prover *prover;
    const pv_goal *goal;
    double deadline;
} question;

static pv_sat search_region(void *context, pv_formula region) {
    const question *asked = context;
    return search(asked->prover, &asked->prover->coder, asked->goal, region, asked->deadline,
                  &(size_t){0});
}

static pv_sat find_by(pv_prover *prover, pv_goal goal, double deadline) {
    if (pv_prover_stopped(prover)) return PV_UNDECIDED;
    if (try_ordinary_moments(prover, &goal)) return PV_SAT;
    question asked = {prover, &goal, deadline - (deadline - pv_now()) / 3};
    pv_sat verdict =
        pv_split_and_search(&prover->coder, &goal, asked.deadline, search_region, &asked);
    if (verdict != PV_UNDECIDED) return verdict;
    size_t rounds = 0;
    verdict = search(prover, &prover->coder, &goal, pv_encode_goal(&prover->coder, &goal), deadline,
                     &rounds);
    if (verdict != PV_UNDECIDED || !rounds || goal.kind == PV_GOAL_COLLIDE) return verdict;
    if (pv_prover_stopped(prover) || pv_now() >= deadline) return verdict;
    if (!prover->floating.space &&
        pv_coder_open(&prover->floating, &prover->space, PV_LOGIC_FLOATING, prover->deadline,
                      &prover->failure) != PV_OK)
        return verdict;
    return search(prover, &prover->floating, &goal, pv_encode_goal(&prover->floating, &goal),
                  deadline, &(size_t){0});
}

static pv_sat find_any_part(pv_prover *prover, pv_goal goal, double deadline) {
    pv_sat verdict = PV_UNSAT;
    for (size_t first = 0; first < goal.part_count; first += PARTS_AT_ONCE) {
        if (pv_now() >= deadline || pv_prover_stopped(prover)) return PV_UNDECIDED;
        size_t left = goal.part_count - first;
        pv_goal some = {.kind = PV_GOAL_ANY,
                        .parts = goal.parts + first,
                        .part_count = left < PARTS_AT_ONCE ? left : PARTS_AT_ONCE};
        pv_sat own = find_by(prover, some, deadline);
        if (own == PV_SAT) return own;
        if (own == PV_UNDECIDED) verdict = own;
    }
    return verdict;
}

// Asks only for the parts that earlier rows have failed: the first and the last such, of each row.
static pv_sat find_all_parts(pv_prover *prover, pv_goal goal, double deadline) {
    pv_goal some = {.kind = PV_GOAL_ALL};
    pv_sat verdict;
    while ((verdict = find_by(prover, some, deadline)) == PV_SAT) {
        const pv_goal *first = goal.parts, *last = first + goal.part_count - 1;
        while (first <= last && pv_goal_holds(&prover->space, first, NULL)) first++;
        if (first > last) break;
        while (pv_goal_holds(&prover->space, last, NULL)) last--;
        pv_goal_add(&prover->goals, &some, *first);
        pv_goal_add(&prover->goals, &some, *last);
    }
    return verdict;
}

// A goal with a part for each of very many labels is too much to encode, and seldom all needed.
pv_sat pv_prover_find(pv_prover *prover, pv_goal goal, pv_proof_effort effort) {
    double deadline = pv_prover_deadline(prover, effort);
    if (goal.part_count <= PV_MOST_CASES || goal.negated) return find_by(prover, goal, deadline);
    return goal.kind == PV_GOAL_ANY ? find_any_part(prover, goal, deadline)
                                    : find_all_parts(prover, goal, deadline);
}

typedef struct shrinking {
    bool *marked;
    bool (*still)(void *context, const bool *marked);
    void *context;
} shrinking;

// Halving finds k needed items among n in about k log n tries.
static void drop(const shrinking *self, const size_t *items, size_t count) {
    for (size_t i = 0; i < count; i++) self->marked[items[i]] = false;
    if (self->still(self->context, self->marked)) return;
    for (size_t i = 0; i < count; i++) self->marked[items[i]] = true;
    if (count == 1) return;
    drop(self, items + count / 2, count - count / 2);
    drop(self, items, count / 2);
}

void pv_prover_shrink(pv_prover *prover, bool *marked, size_t count,
                      bool (*still)(void *context, const bool *marked), void *context) {
    pv_arena arena = {0};
    size_t *items = PV_NEW(&arena, size_t, count), used = 0;
    for (size_t i = 0; i < count && items; i++) {
        if (marked[i]) items[used++] = i;
    }
    if (used) drop(&(shrinking){marked, still, context}, items, used);
    prover->arena.failed |= arena.failed;
    pv_arena_free(&arena);
}
