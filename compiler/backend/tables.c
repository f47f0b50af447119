// Writes the plan as constant data. Short arrays are spelt out, and long ones are bytes.
#include <stdio.h>
#include <string.h>

#include "compiler/backend/emitter.h"

enum { MOST_SPELT_BYTES = 1 << 15, WORDS_A_LINE = 12 };

typedef void item_writer(pv_emitter *self, const void *item);

pv_shown pv_c_op(uint32_t op) {
    static const char *const steps[] = {"CODE",   "CODE_IN",   "TEST", "MEASURE",
                                        "FORBID", "FORBID_BY", "GUARD"};
    pv_shown shown;
    snprintf(shown.text, sizeof shown.text, op >= PV_STEP_CODE ? "PV_STEP_%s" : "PV_OP_%s",
             op >= PV_STEP_CODE ? steps[op - PV_STEP_CODE] : pv_ops[op].name);
    for (char *at = shown.text; *at; at++)
        if (*at >= 'a' && *at <= 'z') *at += 'A' - 'a';
    return shown;
}

static void emit_node(pv_emitter *self, const void *item) {
    static const char *const types[] = {"BOOL", "NUMBER", "TEXT", "LIST"};
    const pv_node *node = item;
    pv_emitf(self, "{%s, PV_TYPE_%s, %u, %u, %u, {%u, %u, %u}, {%u, %u}, %s}",
             pv_c_op(node->op).text, types[node->type], node->reads, node->variables, node->depth,
             node->args[0], node->args[1], node->args[2], node->refs[0], node->refs[1],
             pv_c_number(node->number).text);
}

static void emit_step(pv_emitter *self, const void *item) {
    const pv_step *step = item;
    pv_emitf(self, "{%s, {%u, %u, %u}, %u, %u, {%u, %u}, %s}", pv_c_op(step->op).text,
             step->args[0], step->args[1], step->args[2], step->ref, step->place, step->set.at,
             step->set.count, pv_c_number(step->number).text);
}

static void emit_double(pv_emitter *self, const void *item) {
    pv_buffer_puts(self->out, pv_c_number(*(const double *)item).text);
}

static item_writer *writer_for(const char *type) {
    if (strcmp(type, "pv_node") == 0) return emit_node;
    if (strcmp(type, "pv_step") == 0) return emit_step;
    return strcmp(type, "double") == 0 ? emit_double : NULL;
}

static void emit_array(pv_emitter *self, const char *type, const char *member, const void *items,
                       size_t count, size_t size) {
    char name[40];
    snprintf(name, sizeof name, "plan_%s", member);
    item_writer *writer = writer_for(type);
    if (!count || size == 1 || count * size > MOST_SPELT_BYTES) {
        pv_emit_bytes(self, name, NULL, (pv_text){items, count * size});
    } else if (writer) {
        pv_emitf(self, "static const %s %s[] = {\n", type, name);
        for (size_t i = 0; i < count; i++) {
            pv_emitf(self, "    [%zu] = ", i);
            writer(self, (const char *)items + i * size);
            pv_emitf(self, ",\n");
        }
        pv_emitf(self, "};\n");
    } else {
        // Every other type is made of words.
        size_t words = size / sizeof(uint32_t), line = words > 2 ? words : WORDS_A_LINE;
        pv_emitf(self, "static const uint32_t %s[] = {", name);
        for (size_t i = 0; i < count * words; i++)
            pv_emitf(self, "%s%u,", i % line ? " " : "\n    ", ((const uint32_t *)items)[i]);
        pv_emitf(self, "\n};\n");
    }
}

// The plan without what the kernel makes needless.
static pv_plan trimmed_plan(const pv_emitter *self) {
    pv_plan plan = self->planned->plan;
    plan.order.at = self->tabled;
    plan.order.count = self->tabled_count;
    if (!self->needs.steps) plan.steps.count = plan.registers = 0;
    if (!self->needs.patterns) plan.patterns.count = 0;
    if (self->needs.rows) return plan;
    plan.nodes.count = plan.hints.count = plan.probes.count = plan.boxes.count =
        plan.searches.count = 0;
    plan.strings.count = plan.bytes.count = plan.tables.count = plan.deepest = 0;
    return plan;
}

void pv_emit_plan(pv_emitter *self) {
    pv_plan plan = trimmed_plan(self);
#define DEFINE(type, name)                                                                         \
    emit_array(self, #type, #name, plan.name.at, plan.name.count, sizeof(type));
    PV_PLAN_ARRAYS(DEFINE)
    pv_emitf(self,
             "\nstatic const pv_plan rules_plan = {\n"
             "    .inputs = declared_inputs,\n    .cells = table_cells,\n    .input_count = %u,\n  "
             "  .label_count = %u,\n"
             "    .mask_words = %u,\n    .levels = %u,\n    .longest_string = %u,\n    .registers "
             "= %u,\n"
             "    .met_words = %u,\n    .deepest = %u,\n    .open_labels = %u,\n",
             plan.input_count, plan.label_count, plan.mask_words, plan.levels, plan.longest_string,
             plan.registers, plan.met_words, plan.deepest, plan.open_labels);
#define POINT(type, name)                                                                          \
    pv_emitf(self, "    ." #name " = {(const " #type " *)plan_" #name ", %zu},\n", plan.name.count);
    PV_PLAN_ARRAYS(POINT)
    pv_emitf(self, "};\n");
}
