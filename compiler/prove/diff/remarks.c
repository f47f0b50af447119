// Changes that those who sign the rules will want to see, though they need not alter an output:
// params, reasons, tests, the labels' attributes, the order of the inputs, and `about`.
#include <math.h>

#include "compiler/prove/diff/differ.h"
#include "runtime/base/list.h"

enum { MOST_LISTED = 20 }; // of one kind

static const char *const sides[] = {"old", "new"};

// Takes two objects of names and texts, and releases them.
static void compare_named(pv_differ *differ, const char *kind, const char *what, json_t *before,
                          json_t *after) {
    const char *key;
    json_t *value;
    differ->prover.arena.failed |= !before || !after;
    json_object_foreach (before, key, value) {
        pv_shown name = pv_show_text(pv_text_of(key)), old = pv_json_shown(before, key);
        if (!json_object_get(after, key))
            pv_differ_say(differ, kind, "only the old rules have %s `%s`, which is %s", what,
                          name.text, old.text);
        else if (!json_equal(value, json_object_get(after, key)))
            pv_differ_say(differ, kind, "%s `%s` was %s and is now %s", what, name.text, old.text,
                          pv_json_shown(after, key).text);
    }
    json_object_foreach (after, key, value) {
        if (!json_object_get(before, key))
            pv_differ_say(differ, kind, "only the new rules have %s `%s`, which is %s", what,
                          pv_show_text(pv_text_of(key)).text, pv_json_shown(after, key).text);
    }
    json_decref(before);
    json_decref(after);
}

static json_t *abouts_of(const pv_program *program, pv_arena *arena) {
    json_t *abouts = json_object();
    for (const pv_about *each = program->abouts; each < program->abouts + program->about_count;
         each++) {
        const char *quoted =
            pv_arena_printf(arena, "\"%.*s\"", (int)each->text.size, each->text.data);
        abouts = pv_json_set(abouts, each->key, quoted ? pv_json_string(quoted) : NULL);
    }
    return abouts;
}

typedef struct rule_index {
    pv_names names, reasons; // A rule's name has the rule's number.
} rule_index;

static bool gives(const rule_index *index, pv_text reason) {
    return !reason.size || pv_names_find(&index->reasons, reason.data, reason.size) >= 0;
}

// A reason that only moves to a rule of another name, as when a table gains a row, is no change.
static void compare_reasons_of(pv_differ *differ, const rule_index index[2], size_t side,
                               bool equivalent) {
    const pv_program *program = differ->programs[side], *other = differ->programs[!side];
    for (const pv_rule *rule = program->rules; rule < program->rules + program->rule_count;
         rule++) {
        if (gives(&index[!side], rule->reason)) continue;
        int32_t twin = pv_names_find(&index[!side].names, rule->name, strlen(rule->name));
        pv_shown name = pv_show_text(pv_text_of(rule->name));
        if (twin >= 0 && !gives(&index[side], other->rules[twin].reason)) {
            pv_text now = other->rules[twin].reason;
            if (side == 0)
                pv_differ_say(differ, "reason", "the reason of `%s` was \"%s\" and is now \"%s\"",
                              name.text, rule->reason.data, now.data);
        } else if (twin >= 0 || equivalent) { // Otherwise the rule itself has been shown.
            pv_differ_say(differ, "reason", "only the %s rules give the reason \"%s\", in `%s`",
                          sides[side], rule->reason.data, name.text);
        }
    }
}

static void compare_reasons(pv_differ *differ, bool equivalent) {
    rule_index index[2] = {0};
    bool *failed = &differ->prover.arena.failed;
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < differ->programs[side]->rule_count; i++) {
            const pv_rule *rule = &differ->programs[side]->rules[i];
            *failed |= pv_names_add(&index[side].names, rule->name, strlen(rule->name)) < 0;
            *failed |= rule->reason.size &&
                       pv_names_add(&index[side].reasons, rule->reason.data, rule->reason.size) < 0;
        }
    }
    for (size_t side = 0; side < 2 && !*failed; side++)
        compare_reasons_of(differ, index, side, equivalent);
    for (size_t side = 0; side < 2; side++) {
        pv_names_free(&index[side].names);
        pv_names_free(&index[side].reasons);
    }
}

static bool claim_alike(pv_differ *differ, pv_shapes *shapes, const pv_claim *before,
                        const pv_claim *after) {
    const pv_set *old = &differ->programs[0]->sets[before->labels];
    const pv_set *new = &differ->programs[1]->sets[after->labels];
    bool alike = before->always == after->always && old->count == new->count;
    for (size_t i = 0; alike && i < old->count; i++)
        alike = pv_set_has(new, differ->partners[0][(size_t)old->members[i]]);
    return alike && pv_shape_of_node(shapes, 0, before->condition) ==
                        pv_shape_of_node(shapes, 1, after->condition);
}

static void compare_tests(pv_differ *differ, pv_shapes *shapes, size_t side) {
    const pv_program *program = differ->programs[side], *other = differ->programs[!side];
    for (size_t i = 0; i < program->claim_count; i++) {
        const pv_claim *own = &program->claims[i];
        bool titled = false, alike = false;
        for (size_t j = 0; j < other->claim_count; j++) {
            if (!pv_text_equal(own->title, other->claims[j].title)) continue;
            titled = true;
            alike |= side == 1 || claim_alike(differ, shapes, own, &other->claims[j]);
        }
        pv_shown title = pv_show_text(own->title);
        if (!titled)
            pv_differ_say(differ, "test", "only the %s rules have the test \"%s\"", sides[side],
                          title.text);
        else if (!alike)
            pv_differ_say(differ, "test", "the test \"%s\" now claims something else", title.text);
    }
}

// Rules from their source have every column of the labels' file, and stored rules only some.
static const pv_lookup_field *attributes_of(const pv_program *program, size_t *count) {
    *count = 0;
    if (program->attributes == PV_NONE) return NULL;
    const pv_lookup *lookup = &program->lookups[program->attributes];
    *count = (lookup->columns ? lookup->column_count : lookup->field_count) - 1;
    return (lookup->columns ? lookup->columns : lookup->fields) + 1; // The first has the names.
}

static bool has_every_attribute(const pv_program *program) {
    return program->attributes == PV_NONE || program->lookups[program->attributes].columns;
}

static const char *show_attribute(const pv_program *program, const pv_lookup_field *field,
                                  size_t label, pv_buffer *out) {
    pv_buffer_clear(out);
    if (field->type != PV_TYPE_NUMBER) {
        if (field->strings[label] == PV_NONE) return "blank";
        pv_text text = program->strings[field->strings[label]];
        if (field->type == PV_TYPE_LIST) pv_list_spell(text, out);
        if (field->type != PV_TYPE_LIST) pv_buffer_printf(out, "\"%s\"", text.data);
        return pv_buffer_string(out);
    }
    double number = field->numbers[label];
    if (isnan(number)) return "blank";
    if (field->read_as == PV_INPUT_BOOL) return number != 0 ? "true" : "false";
    const pv_text *values = field->values ? field->values : program->label.values;
    size_t count = field->values ? field->value_count : pv_label_count(program);
    if (field->read_as == PV_INPUT_CATEGORY && number >= 0 && number < (double)count)
        pv_buffer_printf(out, "\"%s\"", values[(size_t)number].data);
    else
        pv_buffer_puts(out, pv_show_typed(field->read_as, number).text);
    return pv_buffer_string(out);
}

static void compare_attribute(pv_differ *differ, const pv_lookup_field *before,
                              const pv_lookup_field *after) {
    pv_buffer texts[2] = {0};
    pv_shown name = pv_show_text(pv_text_of(before->name));
    size_t changed = 0;
    for (size_t label = 0; label < pv_label_count(differ->programs[0]); label++) {
        int32_t partner = differ->partners[0][label];
        if (partner < 0) continue;
        const char *old = show_attribute(differ->programs[0], before, label, &texts[0]);
        const char *new = show_attribute(differ->programs[1], after, (size_t)partner, &texts[1]);
        if (strcmp(old, new) == 0 || ++changed > MOST_LISTED) continue;
        pv_differ_say(differ, "attribute", "the attribute `%s` of `%s` was %s and is now %s",
                      name.text, pv_show_text(differ->programs[0]->label.values[label]).text,
                      pv_show_text(pv_text_of(old)).text, pv_show_text(pv_text_of(new)).text);
    }
    if (changed > MOST_LISTED)
        pv_differ_say(differ, "attribute", "the attribute `%s` also changes for %s", name.text,
                      pv_show_counted(changed - MOST_LISTED, "more label").text);
    differ->prover.arena.failed |= texts[0].failed || texts[1].failed;
    pv_buffer_free(&texts[0]);
    pv_buffer_free(&texts[1]);
}

static void compare_attributes(pv_differ *differ, size_t side) {
    size_t count, other_count;
    const pv_lookup_field *own = attributes_of(differ->programs[side], &count);
    const pv_lookup_field *others = attributes_of(differ->programs[!side], &other_count);
    for (size_t i = 0; i < count; i++) {
        if (!own[i].name) continue;
        size_t j = 0;
        while (j < other_count && (!others[j].name || strcmp(own[i].name, others[j].name) != 0))
            j++;
        if (j < other_count && side == 0) compare_attribute(differ, &own[i], &others[j]);
        if (j == other_count && has_every_attribute(differ->programs[!side]))
            pv_differ_say(differ, "attribute", "only the %s labels have the attribute `%s`",
                          sides[side], pv_show_text(pv_text_of(own[i].name)).text);
    }
}

// Cells are numbered in the order of the old inputs.
static void compare_input_order(pv_differ *differ) {
    const pv_space *space = &differ->prover.space;
    uint32_t old_cells = 0, last = 0;
    for (size_t i = 0; i < differ->programs[0]->input_count; i++)
        old_cells += space->sides[0].views[i].cell == old_cells;
    const pv_input *inputs = differ->programs[1]->inputs, *earlier = NULL;
    for (size_t i = 0; i < differ->programs[1]->input_count; i++) {
        uint32_t cell = space->sides[1].views[i].cell;
        if (cell >= old_cells) continue;
        if (cell < last) {
            pv_differ_say(differ, "input_order",
                          "the inputs stand in another order, `%s` now before `%s`; that matters "
                          "to a host that passes them by position",
                          pv_show_text(pv_text_of(earlier->name)).text,
                          pv_show_text(pv_text_of(inputs[i].name)).text);
            return;
        }
        last = cell;
        earlier = &inputs[i];
    }
}

void pv_diff_remarks(pv_differ *differ, bool equivalent) {
    const pv_program *before = differ->programs[0], *after = differ->programs[1];
    pv_arena *arena = &differ->prover.arena;
    compare_named(differ, "param", "the param", pv_params_json(&before->sources),
                  pv_params_json(&after->sources));
    compare_reasons(differ, equivalent);
    pv_shapes by_name = {.space = &differ->prover.space, .by_name = true};
    for (size_t side = 0; side < 2; side++) compare_tests(differ, &by_name, side);
    arena->failed |= by_name.arena.failed;
    pv_shapes_free(&by_name);
    for (size_t side = 0; side < 2; side++) compare_attributes(differ, side);
    compare_input_order(differ);
    compare_named(differ, "about", "the `about` entry", abouts_of(before, arena),
                  abouts_of(after, arena));
}
