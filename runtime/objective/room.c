#include "runtime/objective/room.h"

#include <string.h>

#include "runtime/base/json.h"

#define FORGETTING 0.25 // the newest measurement's share in the jitter
#define JITTERS 1.5     // of room
// On the validation rows. The verdict asks for one, which an aim at just that would miss half the
// time.
#define AIMED_ALLOWANCES 1.5
#define LAG_RATE 0.1
#define MOST_LAG 2 // tolerances

typedef struct pv_room_aim {
    const pv_constraint *twin; // the same check on the validation rows, or NULL if they lack it
    double value, change;      // at the last measurement, and since the one before
    double jitter, lag;
} aim;

static bool is_twin(const pv_constraint *one, const pv_constraint *other) {
    if (one->statement != other->statement) return false;
    return one->group && other->group ? strcmp(one->group, other->group) == 0
                                      : one->group == other->group;
}

pv_status pv_room_start(pv_room *self, pv_error *err) {
    pv_study *study = self->lagrangian->study;
    const pv_study *validation = self->validation;
    self->errors = PV_NEW(&study->arena, double, study->cell_count);
    self->validation_errors =
        PV_NEW(&study->arena, double, validation ? validation->cell_count : 0);
    self->aims = PV_NEW(&study->arena, aim, study->check_count);
    if (study->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < study->check_count; i++) {
        aim *own = &self->aims[i];
        own->value = own->change = NAN;
        for (size_t j = 0; validation && j < validation->check_count && !own->twin; j++)
            if (is_twin(&study->checks[i], &validation->checks[j]))
                own->twin = &validation->checks[j];
    }
    return PV_OK;
}

static void find_errors(const pv_study *study, double *errors) {
    memset(errors, 0, study->cell_count * sizeof *errors);
    pv_study_raise_errors(study, errors);
}

static void refresh_errors(const pv_room *self) {
    if (self->for_new_rows) find_errors(self->lagrangian->study, self->errors);
    if (self->validated) find_errors(self->validation, self->validation_errors);
}

// The value that new rows should not pass, by the validation rows; NaN if they do not say.
static double validation_bound(const pv_room *self, const pv_constraint *twin, double allowances) {
    if (!self->validated || !twin) return NAN;
    return pv_constraint_value(self->validation, twin) +
           twin->sign * allowances *
               pv_constraint_allowance(self->validation, twin, self->validation_errors);
}

// A steady approach to the limit is no jitter, so only a change of direction counts.
static void follow_jitter(aim *own, double value) {
    double change = value - own->value;
    double swing = change * own->change < 0 ? fmin(fabs(change), fabs(own->change)) : 0;
    own->jitter += FORGETTING * (swing - own->jitter);
    own->value = value;
    own->change = change;
}

// `excess` is how far the value is outside its aim, before this allowance.
static void follow_lag(aim *own, double excess, double tolerance) {
    if (isnan(excess)) return;
    own->lag += LAG_RATE * fmax(fmin(excess, tolerance), -tolerance);
    own->lag = fmax(fmin(own->lag, MOST_LAG * tolerance), 0);
}

void pv_room_aim(pv_room *self) {
    const pv_study *study = self->lagrangian->study;
    refresh_errors(self);
    for (size_t i = 0; i < study->check_count; i++) {
        const pv_constraint *check = &study->checks[i];
        pv_demand *demand = &self->lagrangian->demands[i];
        aim *own = &self->aims[i];
        follow_jitter(own, pv_constraint_value(study, check));
        double allowance = pv_constraint_allowance(study, check, self->errors);
        double usable = pv_constraint_usable_room(check) - allowance;
        demand->errors = NULL;
        demand->tightening = 0;
        // With no room, a tighter limit would only bend the model to no purpose.
        if (!(usable > 0) || pv_constraint_is_equality(check)) continue;
        double more =
            check->sign * (validation_bound(self, own->twin, AIMED_ALLOWANCES) - own->value) -
            allowance;
        if (!self->for_new_rows || !isfinite(more)) more = 0;
        more = fmax(more, 0);
        follow_lag(own, pv_constraint_excess(check, own->value) + allowance + more + demand->margin,
                   demand->tolerance);
        demand->errors = self->errors;
        demand->tightening = fmin(more + JITTERS * own->jitter + own->lag, usable);
    }
}

static json_t *held_out_json(const pv_room *self, const pv_constraint *twin, bool *shown) {
    double bound = validation_bound(self, twin, 1);
    pv_buffer absent = {0};
    if (twin) pv_constraint_absent_group(self->validation, twin, &absent);
    *shown = twin && !absent.size && !absent.failed && pv_constraint_admits(twin, bound) &&
             !pv_constraint_is_equality(twin);
    pv_buffer_free(&absent);
    return json_pack("{sI so so sb}", "rows", (json_int_t)self->validation->samples[0]->rows,
                     "value",
                     pv_json_number(twin ? pv_constraint_value(self->validation, twin) : NAN),
                     "bound", pv_json_number(bound), "shown", *shown);
}

static json_t *judge(const pv_room *self, size_t number, json_t *entry, bool *met) {
    const pv_lagrangian *lagrangian = self->lagrangian;
    const pv_constraint *check = &lagrangian->study->checks[number];
    double tightened = check->bound - check->sign * pv_lagrangian_tightening(lagrangian, number);
    double allowance = pv_constraint_allowance(lagrangian->study, check, self->errors);
    bool holds = pv_constraint_is_met(lagrangian->study, check, allowance), shown = false;
    entry = pv_json_set(entry, "multiplier",
                        pv_json_number(pv_lagrangian_multiplier(lagrangian, number)));
    entry = pv_json_set(entry, "tightened_to", pv_json_number(tightened));
    entry = pv_json_set(entry, "held_out",
                        self->validated ? held_out_json(self, self->aims[number].twin, &shown)
                                        : json_null());
    if (!self->for_new_rows) return entry;
    holds = self->validated ? shown : holds && !json_is_string(json_object_get(entry, "absent"));
    *met &= holds;
    if (!holds) return pv_json_set(entry, "met", json_false());
    return shown ? entry : pv_json_set(entry, "met", json_null());
}

json_t *pv_room_verdicts(pv_room *self, bool *met) {
    refresh_errors(self);
    json_t *list = pv_study_verdicts(self->lagrangian->study, 0, met);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = judge(self, i, json_incref(json_array_get(list, i)), met);
        if (!entry) {
            json_decref(list);
            return NULL;
        }
        json_decref(entry);
    }
    return list;
}
