// Builds the k-d tree that finds the members whose keys meet some comparisons, such as the bands
// that hold an amount. For ranges that do not overlap, a search takes time in the log of their
// count; for d comparisons of any kind, in at most its power 1 - 1/d, beside what it finds.
#include "runtime/base/random.h"
#include "runtime/rules/plan/planner.h"

typedef struct builder {
    size_t width;    // keys for each member
    double *keys;    // signed, so that each must be at most its bound
    uint32_t *order; // of the members
    double *extents;
    pv_random random;
} builder;

static double key_at(const builder *self, size_t at, size_t axis) {
    return self->keys[self->order[at] * self->width + axis];
}

// Quickselect: afterwards no key before `middle` is greater than one from there on.
static void split(builder *self, ptrdiff_t low, ptrdiff_t high, ptrdiff_t middle, size_t axis) {
    while (low < high) {
        size_t chosen = (size_t)low + pv_random_below(&self->random, (uint32_t)(high - low + 1));
        double pivot = key_at(self, chosen, axis);
        ptrdiff_t up = low, down = high;
        while (up <= down) {
            while (key_at(self, (size_t)up, axis) < pivot) up++;
            while (key_at(self, (size_t)down, axis) > pivot) down--;
            if (up > down) break;
            uint32_t moved = self->order[up];
            self->order[up++] = self->order[down];
            self->order[down--] = moved;
        }
        if (middle <= down)
            high = down;
        else
            low = middle >= up ? up : high;
    }
}

static void build(builder *self, size_t box, size_t first, size_t count, size_t axis) {
    double *extents = self->extents + 2 * box * self->width;
    for (size_t i = 0; i < self->width; i++) {
        double least = INFINITY, greatest = -INFINITY;
        for (size_t at = first; at < first + count; at++) {
            double key = key_at(self, at, i);
            if (key < least) least = key;
            if (key > greatest) greatest = key;
        }
        extents[2 * i] = least;
        extents[2 * i + 1] = greatest;
    }
    if (count <= PV_BOX_MEMBERS) return;
    // The keys take turns, but one that is the same throughout would part nothing.
    for (size_t i = 0; i < self->width && extents[2 * axis] == extents[2 * axis + 1]; i++)
        axis = (axis + 1) % self->width;
    size_t half = count / 2, next = (axis + 1) % self->width;
    split(self, (ptrdiff_t)first, (ptrdiff_t)(first + count - 1), (ptrdiff_t)(first + half), axis);
    build(self, 2 * box + 1, first, half, next);
    build(self, 2 * box + 2, first + half, count - half, next);
}

static void read_keys(pv_planner *planner, const pv_candidates *domain, const pv_boxes *tree,
                      const pv_node_id *keys, builder *self) {
    for (uint32_t member = 0; member < domain->members.count; member++) {
        pv_plan_visit(planner, domain, member);
        self->order[member] = member;
        for (size_t i = 0; i < self->width; i++) {
            double key = pv_number_of(planner->machine, keys[i]);
            if (tree->bounds[i].negated) key = -key;
            if (isnan(key)) key = tree->bounds[i].lenient ? -INFINITY : INFINITY;
            self->keys[member * self->width + i] = key;
        }
    }
}

static void plant(pv_planner *planner, const pv_candidates *domain, const pv_node_id *keys,
                  pv_boxes *tree) {
    size_t count = domain->members.count, boxes = 1, stride = domain->stride;
    for (size_t largest = count; largest > PV_BOX_MEMBERS; largest -= largest / 2)
        boxes = 2 * boxes + 1;
    builder self = {.width = tree->bound_count, .random = {1}};
    self.keys = pv_plan_alloc(planner, count * self.width, sizeof *self.keys);
    self.order = pv_plan_alloc(planner, count, sizeof *self.order);
    tree->members = (pv_slice){PV_PLAN_ADD(planner, words, NULL, count * stride), (uint32_t)count};
    tree->extents = PV_PLAN_ADD(planner, numbers, NULL, 2 * boxes * self.width);
    if (!planner->failed) {
        self.extents = (double *)planner->plan->numbers.at + tree->extents;
        read_keys(planner, domain, tree, keys, &self);
        build(&self, 0, 0, count, 0);
        uint32_t *words = (uint32_t *)planner->plan->words.at;
        for (size_t i = 0; i < count; i++)
            memcpy(words + tree->members.at + i * stride,
                   words + domain->members.at + self.order[i] * stride, stride * sizeof *words);
    }
    free(self.keys);
    free(self.order);
}

uint32_t pv_plan_boxes(pv_planner *self, const pv_candidates *domain, const pv_node_id *keys,
                       pv_boxes tree) {
    // Conditions that differ only in their operands share the members and the extents.
    uint32_t name[2 + 2 * PV_MOST_BOUNDS] = {domain->members.at, domain->members.count};
    for (size_t i = 0; i < tree.bound_count; i++) {
        pv_plan_value(self, keys[i]);
        pv_plan_value(self, tree.bounds[i].operand);
        name[2 + 2 * i] = keys[i];
        name[3 + 2 * i] = 2 * tree.bounds[i].negated + tree.bounds[i].lenient;
    }
    uint32_t *known = pv_plan_note(self, &self->indexes, name, sizeof name);
    if (!known) return 0;
    tree.stride = domain->stride;
    if (*known == PV_NONE) {
        *known = (uint32_t)self->plan->boxes.count;
        plant(self, domain, keys, &tree);
    } else {
        tree.members = self->plan->boxes.at[*known].members;
        tree.extents = self->plan->boxes.at[*known].extents;
    }
    return PV_PLAN_ADD(self, boxes, &tree, 1);
}
