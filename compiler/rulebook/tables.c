// Decision tables and lookup tables, as they were read.
#include <math.h>

#include "compiler/rulebook/sections.h"
#include "compiler/semantics/tables/decision.h"
#include "runtime/base/list.h"
#include "runtime/rules/reason.h"

static void add_origin(const pv_rulebook *book, const char *path, const char *sheet) {
    pv_html(book->out, "From <b>$</b>", pv_file_alone(path));
    if (sheet) pv_html(book->out, ", sheet <b>$</b>", sheet);
}

static void add_count(const pv_rulebook *book, const json_t *counts, const char *key) {
    if (counts)
        pv_html(book->out, "<td class=\"figure\">$</td>", pv_html_count(counts, key).text);
    else
        pv_html(book->out, "<td class=\"aside\">forbids nothing</td>");
}

static void add_decision_row(const pv_rulebook *book, const pv_decision_table *table,
                             const pv_heading_role *roles, size_t row) {
    enum { LONGEST_UNBROKEN = 16 };
    const pv_program *program = book->c->program;
    const pv_place *cells = &table->cells[(row + 1) * table->width];
    const json_t *counts = book->counts[table->first_rule + row];
    pv_html(book->out, "<tr><th class=\"aside figure\">$</th>", pv_show_count(cells->line).text);
    for (size_t i = 0; i < table->width; i++) {
        if (roles[i] == PV_HEADS_NAMES) continue;
        pv_text text = pv_place_text(program, cells[i]);
        pv_html(book->out, "<td class=\"$ $\">", pv_heads_labels(roles[i]) ? "labels" : "",
                text.size <= LONGEST_UNBROKEN ? "short" : "");
        pv_rulebook_text(book, roles[i] == PV_HEADS_REASONS
                                   ? program->rules[table->first_rule + row].reason
                               : pv_is_any_cell(text) ? pv_text_of("–")
                                                      : text);
        pv_html(book->out, "</td>");
    }
    pv_html(book->out, "<td class=\"aside\">$</td>", program->rules[table->first_rule + row].name);
    bool forbids = json_is_integer(json_object_get(counts, "fires")); // `avoid` does not
    if (json_object_get(book->report, "rows")) add_count(book, forbids ? counts : NULL, "fires");
    if (pv_rulebook_has_labels(book)) add_count(book, forbids ? counts : NULL, "contradicts");
    pv_html(book->out, "</tr>\n");
}

void pv_rulebook_decisions(const pv_rulebook *book, const pv_decision_table *table) {
    static const char *const policies[] = {
        [PV_HIT_EVERY] = "Every row that matches a case applies.",
        [PV_HIT_FIRST] =
            "The first row that matches a case applies. If none does, no label is allowed.",
        [PV_HIT_UNIQUE] =
            "Exactly one row should match each case. If none does, no label is allowed."};
    const pv_program *program = book->c->program;
    const pv_source_file *file = &program->sources.files[table->cells->file];
    pv_heading_role *roles = PV_NEW(&book->c->arena, pv_heading_role, table->width);
    if (!roles) return;
    pv_html(book->out, "<h3>Decision table: $</h3>\n<p>", table->name);
    add_origin(book, file->name, file->sheet);
    pv_html(book->out,
            ". $ A dash matches anything, and a comma means “or”. Where a missing value leaves it "
            "open whether a row applies, it does.</p>\n"
            "<div class=\"sheet\"><table><thead><tr><th class=\"aside\">row</th>",
            policies[table->policy]);
    for (size_t i = 0; i < table->width; i++) {
        pv_text heading = pv_place_text(program, table->cells[i]);
        pv_symbol *symbol;
        roles[i] = pv_read_heading(book->c, heading, &symbol);
        if (roles[i] == PV_HEADS_NAMES) continue;
        pv_html(book->out, "<th>");
        pv_rulebook_text(book, heading);
        pv_html(book->out, "</th>");
    }
    pv_html(book->out, "<th class=\"aside\">rule</th>");
    if (json_object_get(book->report, "rows")) pv_html(book->out, "<th class=\"aside\">fires</th>");
    if (pv_rulebook_has_labels(book)) pv_html(book->out, "<th class=\"aside\">contradicts</th>");
    pv_html(book->out, "</tr></thead>\n<tbody>\n");
    for (size_t row = 0; row < table->rows; row++) add_decision_row(book, table, roles, row);
    pv_html(book->out, "</tbody></table></div>\n");
    const json_t *unmatched =
        table->rule_count > table->rows ? book->counts[table->first_rule + table->rows] : NULL;
    if (unmatched)
        pv_html(book->out,
                "<p class=\"quiet\">Cases in the data that no row is known to match: $.</p>\n",
                pv_html_count(unmatched, "fires").text);
}

static void add_lookup_cell(const pv_rulebook *book, const pv_attribute *attribute,
                            const pv_lookup_field *field, size_t row) {
    const pv_program *program = book->c->program;
    if (field->numbers ? isnan(field->numbers[row]) : field->strings[row] == PV_NONE) {
        pv_html(book->out, "<td class=\"aside\"><i>missing</i></td>");
        return;
    }
    pv_html(book->out, attribute->kind == PV_KIND_NUMBER ? "<td class=\"figure\">" : "<td>");
    if (attribute->kind == PV_KIND_MEMBER) {
        pv_rulebook_text(book, attribute->domain->values[(size_t)field->numbers[row]]);
    } else if (field->numbers) {
        pv_reason_write_number(field->numbers[row], field->read_as, book->out);
    } else if (attribute->kind == PV_KIND_LIST) {
        const char *joint = "";
        for (pv_text rest = program->strings[field->strings[row]], item; pv_list_next(&rest, &item);
             joint = "; ") {
            pv_buffer_puts(book->out, joint);
            pv_rulebook_text(book, item);
        }
    } else {
        pv_rulebook_text(book, program->strings[field->strings[row]]);
    }
    pv_html(book->out, "</td>");
}

void pv_rulebook_lookup(const pv_rulebook *book, const pv_declaration *declaration,
                        const pv_declared_table *table) {
    enum { MOST_ROWS = 5000 };
    const pv_lookup *lookup = &book->c->program->lookups[table->lookup];
    size_t rows = table->field_count ? table->rows : 0;
    pv_html(book->out, "<h3>$</h3>\n<p>", table->name);
    add_origin(book, declaration->value->text.data,
               declaration->sheet ? declaration->sheet->text.data : NULL);
    pv_html(book->out, ": $. $", pv_show_counted(table->rows, "row").text,
            rows ? "These are the columns that rules read." : "No rule reads it.");
    if (rows > MOST_ROWS)
        pv_html(book->out, " <b>Only the first $ are shown</b>; the fingerprint covers them all.",
                pv_show_counted(rows = MOST_ROWS, "row").text);
    pv_html(book->out, "</p>\n<div class=\"sheet\"><table><thead><tr>");
    for (size_t i = 0; i < table->field_count; i++)
        pv_html(book->out, "<th>$</th>", table->fields[i].name);
    pv_html(book->out, "</tr></thead>\n<tbody>\n");
    for (size_t row = 0; row < rows; row++) {
        pv_html(book->out, "<tr>");
        for (size_t i = 0; i < table->field_count; i++)
            add_lookup_cell(book, &table->fields[i], &lookup->fields[i], row);
        pv_html(book->out, "</tr>\n");
    }
    pv_html(book->out, "</tbody></table></div>\n");
}
