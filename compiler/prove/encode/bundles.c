// A very long `and` or `or`, as of a table's rows, would swamp the solver, though few of its parts
// bear on any one question. So its parts are sorted into a tree of bundles by their hashes, and the
// solver sees only a stand-in for each bundle until a model gets that bundle wrong. Equal bundles
// share a stand-in, so two tables that differ in a row differ only along the path to it.
#include "compiler/prove/encode/encoder.h"

#include <stdlib.h>

enum {
    MOST_SHOWN_AT_ONCE = 512,
    MOST_IN_LEAF = 32,
    BITS_A_LEVEL = 4,
    // A question that has opened so many paths needs most of the parts.
    PATIENCE = 16,
};

typedef struct pv_bundle {
    pv_formula stand_in, whole;
    pv_formula *parts; // in the order of their hashes
    size_t count;
    unsigned level;
    bool any, open, is_root;
    struct pv_bundle **children; // of an open bundle that is no leaf
    size_t child_count, mistakes;
} pv_bundle;

// No two terms have the same one, since the multiplier is odd.
static uint32_t hash_of(const pv_solver *solver, pv_formula formula) {
    return solver->z3.get_ast_id(solver->context, formula) * 0x9E3779B1U;
}

static int by_hash(const void *left, const void *right, void *solver) {
    uint32_t a = hash_of(solver, *(const pv_formula *)left);
    uint32_t b = hash_of(solver, *(const pv_formula *)right);
    return (a > b) - (a < b);
}

static pv_formula join(pv_solver *solver, bool any, const pv_formula *parts, size_t count) {
    if (any) return PV_Z3(solver, mk_or, (unsigned)count, parts);
    return PV_Z3(solver, mk_and, (unsigned)count, parts);
}

// NULL when memory runs out. A root copies its parts, and the bundles below it share them.
static pv_bundle *bundle_of(pv_coder *coder, bool any, pv_formula *parts, size_t count,
                            unsigned level) {
    pv_formula whole = join(&coder->solver, any, parts, count);
    int32_t number = pv_names_add(&coder->bundled, (const void *)&whole, sizeof whole);
    coder->arena.failed |= number < 0;
    if (pv_coder_failed(coder)) return NULL;
    if ((size_t)number < coder->bundle_count) return coder->bundles[number];
    pv_bundle *bundle = PV_NEW(&coder->arena, pv_bundle, 1);
    if (!level) parts = pv_arena_copy(&coder->arena, parts, count * sizeof *parts);
    if (coder->arena.failed || !PV_PUSH(&coder->arena, coder->bundles, coder->bundle_count))
        return NULL;
    *bundle = (pv_bundle){pv_fresh_condition(coder), whole, parts, count, level, .any = any};
    return coder->bundles[number] = bundle;
}

static void open_wholly(pv_coder *coder, pv_bundle *bundle) {
    pv_solver *solver = &coder->solver;
    bundle->open = true;
    bundle->child_count = 0;
    pv_solver_assert(solver, pv_z3_iff(solver, bundle->stand_in, bundle->whole));
}

static void open_bundle(pv_coder *coder, pv_bundle *bundle) {
    pv_solver *solver = &coder->solver;
    unsigned used = (bundle->level + 1) * BITS_A_LEVEL;
    if (bundle->count <= MOST_IN_LEAF || used > 32) {
        open_wholly(coder, bundle);
        return;
    }
    bundle->open = true;
    bundle->children = PV_NEW(&coder->arena, pv_bundle *, 1 << BITS_A_LEVEL);
    pv_formula stand_ins[1 << BITS_A_LEVEL];
    for (size_t first = 0, end = 0; first < bundle->count; first = end) {
        uint32_t branch = hash_of(solver, bundle->parts[first]) >> (32 - used);
        while (end < bundle->count && hash_of(solver, bundle->parts[end]) >> (32 - used) == branch)
            end++;
        pv_bundle *child =
            bundle_of(coder, bundle->any, bundle->parts + first, end - first, bundle->level + 1);
        if (!child) return;
        if (child == bundle) { // All its parts took one branch.
            open_wholly(coder, bundle);
            return;
        }
        stand_ins[bundle->child_count] = child->stand_in;
        bundle->children[bundle->child_count++] = child;
    }
    pv_solver_assert(solver, pv_z3_iff(solver, bundle->stand_in,
                                       join(solver, bundle->any, stand_ins, bundle->child_count)));
}

pv_formula pv_coder_end_junction(pv_coder *coder, pv_junction *chain) {
    pv_solver *solver = &coder->solver;
    if (coder->late) chain->settled = true; // The formula means nothing now, so spare the work.
    if (chain->settled || chain->count <= MOST_SHOWN_AT_ONCE) return pv_junction_end(solver, chain);
    qsort_r(chain->parts, chain->count, sizeof *chain->parts, by_hash, solver);
    size_t kept = 1;
    for (size_t i = 1; i < chain->count; i++)
        if (chain->parts[i] != chain->parts[kept - 1]) chain->parts[kept++] = chain->parts[i];
    chain->count = kept;
    if (kept <= MOST_SHOWN_AT_ONCE) return pv_junction_end(solver, chain);
    pv_bundle *root = bundle_of(coder, chain->any, chain->parts, kept, 0);
    free(chain->parts);
    if (!root) return solver->no;
    root->is_root = true;
    if (!root->open) open_bundle(coder, root);
    return root->stand_in;
}

// The model gives the bundle `claimed`, and its parts say otherwise. Opens a path to such a part.
static void follow_mistake(pv_coder *coder, pv_bundle *bundle, bool claimed) {
    pv_solver *solver = &coder->solver;
    // One child decides an `or` that is true. The model shows which only where it has seen them.
    bool by_claim = claimed == bundle->any;
    while (bundle && !pv_coder_failed(coder)) {
        bool was_open = bundle->open;
        if (!was_open) open_bundle(coder, bundle);
        if (by_claim && !was_open) return;
        pv_bundle *parent = bundle;
        bundle = NULL;
        for (size_t i = 0; i < parent->child_count && !bundle; i++) {
            pv_bundle *child = parent->children[i];
            if (pv_solver_says(solver, by_claim ? child->stand_in : child->whole) == parent->any)
                bundle = child;
        }
    }
}

bool pv_refine_bundles(pv_coder *coder) {
    pv_solver *solver = &coder->solver;
    bool learnt = false;
    for (size_t i = coder->bundle_count; i-- && pv_now() < coder->deadline;) {
        pv_bundle *root = coder->bundles[i];
        if (!root->is_root || !root->child_count) continue;
        bool claimed = pv_solver_says(solver, root->stand_in);
        if (claimed == pv_solver_says(solver, root->whole)) continue;
        learnt = true;
        if (++root->mistakes > PATIENCE && root->count <= PV_MOST_CASES)
            open_wholly(coder, root);
        else
            follow_mistake(coder, root, claimed);
    }
    return learnt;
}
