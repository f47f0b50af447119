// Takes tables from a stored program, to compile its source again with other params. No cell is
// read anew. Each is only checked, since a param may be part of its column's type.
#include <math.h>

#include "compiler/semantics/tables/tables.h"
#include "runtime/base/list.h"

typedef struct restoring {
    pv_compiler *c;
    const pv_expr *path;
    const pv_lookup *stored;
    pv_declared_table *table;
} restoring;

static bool refuse_damaged(const restoring *r) {
    pv_mistake(&r->c->reporter, r->path->place, "%s was not stored whole with these rules",
               pv_show_text(r->path->text).text);
    return false;
}

static bool number_fits(const pv_attribute *attribute, double number) {
    if (isnan(number)) return true;
    if (attribute->kind == PV_KIND_CONDITION) return number == 0 || number == 1;
    if (attribute->kind != PV_KIND_MEMBER)
        return number >= attribute->low && number <= attribute->high;
    return attribute->domain && number >= 0 && number < (double)attribute->domain->count;
}

static bool text_fits(pv_compiler *c, const pv_attribute *attribute, pv_text text) {
    if (attribute->kind != PV_KIND_LIST || !attribute->domain) return true;
    for (pv_text item; pv_list_next(&text, &item);)
        if (pv_domain_find(c, attribute->domain, item) < 0) return false;
    return true;
}

static bool restore_field(const restoring *r, const pv_lookup_field *from, pv_attribute attribute) {
    pv_compiler *c = r->c;
    pv_type type = pv_stored_type(attribute.kind);
    if (from->type != type) return refuse_damaged(r);
    pv_lookup_field *cells = pv_ir_add_field(&c->ir, r->table->lookup, from->name, type);
    if (!cells) return false;
    cells->read_as = from->read_as;
    for (size_t row = 0; row < r->table->rows; row++) {
        bool fits = true;
        if (type == PV_TYPE_NUMBER) {
            double number = cells->numbers[row] = from->numbers[row];
            attribute.binary &= isnan(number) || number == 0 || number == 1;
            fits = number_fits(&attribute, number);
        } else if (from->strings[row] == PV_NONE) {
            cells->strings[row] = PV_NONE;
        } else {
            pv_text text = c->stored->strings[from->strings[row]];
            cells->strings[row] = pv_ir_string(&c->ir, text);
            fits = text_fits(c, &attribute, text);
        }
        if (fits) continue;
        pv_mistake(&c->reporter, r->path->place,
                   "%s, row %s, column `%s`: with these params, the cell does not fit its type",
                   pv_show_text(r->path->text).text, pv_show_count(row + 1).text,
                   pv_show_text(pv_text_of(from->name)).text);
        return false;
    }
    r->table->fields[r->table->field_count++] = attribute;
    return true;
}

static bool restore_labels(const restoring *r, pv_domain *labels) {
    pv_compiler *c = r->c;
    const pv_lookup *stored = r->stored;
    const pv_input *outcomes = labels == c->labels ? &c->stored->label : &c->stored->truth;
    if (!stored->label_header || !stored->field_count || !stored->fields->name ||
        stored->rows != outcomes->value_count)
        return refuse_damaged(r);
    pv_input names = pv_input_plain(stored->label_header, PV_INPUT_TEXT);
    names.flags |= labels->exact ? PV_INPUT_EXACT : 0;
    if (!restore_field(r, stored->fields, pv_attribute_of(c, &names, NULL))) return false;
    r->table->fields->read = true;
    c->program->lookups[r->table->lookup].label_header =
        pv_arena_string(&c->program->arena, stored->label_header);
    for (size_t i = 0; i < stored->rows; i++)
        if (pv_domain_add(c, labels, outcomes->values[i], r->path->place) >= 0)
            return refuse_damaged(r);
    return !pv_out_of_memory(c);
}

// The stored fields are the labels' names, the declared columns in their order, the other columns,
// and last those with no name, which lowering derives again.
bool pv_restore_table(pv_compiler *c, const pv_declaration *declaration, pv_domain *labels,
                      pv_declared_table *table) {
    restoring r = {.c = c, .path = declaration->value, .table = table};
    for (size_t i = 0; i < c->stored->lookup_count; i++) {
        const pv_lookup *lookup = &c->stored->lookups[i];
        if (lookup->name && strcmp(lookup->name, table->name) == 0 &&
            !lookup->label_header == !labels)
            r.stored = lookup;
    }
    if (!r.stored) return refuse_damaged(&r);
    const pv_lookup_field *next = r.stored->fields + (labels != NULL);
    const pv_lookup_field *end = r.stored->fields + r.stored->field_count;
    table->rows = r.stored->rows;
    table->fields = PV_NEW(&c->arena, pv_attribute, r.stored->field_count);
    table->lookup = pv_ir_add_lookup(&c->ir, table->name, table->rows);
    if (pv_out_of_memory(c) || (labels && !restore_labels(&r, labels))) return false;
    for (size_t i = 0; i < declaration->columns.count; i++) {
        pv_input input;
        pv_domain *domain;
        if (!pv_read_column(c, &declaration->columns.items[i], true, &input, &domain)) return false;
        bool kept = next < end && next->name && strcmp(next->name, input.name) == 0;
        if (kept && !restore_field(&r, next++, pv_attribute_of(c, &input, domain))) return false;
    }
    for (; next < end && next->name; next++) {
        if (next->read_as == PV_INPUT_CATEGORY) return refuse_damaged(&r);
        pv_input input = pv_input_plain(next->name, next->read_as);
        pv_attribute attribute = pv_attribute_of(c, &input, NULL);
        attribute.binary = attribute.kind == PV_KIND_NUMBER;
        if (!restore_field(&r, next, attribute)) return false;
    }
    return !pv_out_of_memory(c);
}
