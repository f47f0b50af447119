// What the parts of `export` share. Users' text reaches the output only as an escaped string, or
// through pv_export_name.
//
// The exported function copies the row into `x`, an array of doubles that are here called cells. A
// missing one is NaN. A category's is its position, and for an unseen value one past the last.
#ifndef PV_EXPORT_EXPORTER_H
#define PV_EXPORT_EXPORTER_H

#include "compiler/backend/literals.h"
#include "compiler/export/export.h"
#include "runtime/base/names.h"
#include "runtime/data/table.h"
#include "runtime/learn/trees/forest.h"

// A member of the row's struct.
typedef struct pv_row_member {
    const pv_field *field;
    const char *name;
    size_t cell; // its first
    // Itself, or for a *twin* the earlier member that it reads a second way.
    const struct pv_row_member *first;
    pv_input given; // as the host gives it, if it is no twin
} pv_row_member;

static inline bool pv_is_twin(const pv_row_member *member) {
    return member->first != member;
}

typedef struct pv_exporter {
    const pv_export_request *request;
    const pv_program *program;
    const pv_encoding *encoding;
    pv_arena arena; // holds all that is made here
    pv_error *err;
    const char *prefix, *capitals; // of public names, with the `_`
    pv_names names, member_names;  // that are taken
    pv_names helpers;              // the names in the support code that the output uses

    pv_fields fields;
    const pv_binding *binding;
    pv_row_member *members;
    size_t member_count, cell_count;
    size_t *field_cells;  // by field; SIZE_MAX for one that is left out
    size_t *column_cells; // by column of the encoding
    size_t *gap_cells;    // likewise: the cell that is NaN where the column's gap is marked

    pv_buffer *header;
    pv_buffer definitions, body; // before the function that predicts, and within it
    size_t depth;                // of the braces that are open in the body
    size_t serial;               // numbers arrays and variables
} pv_exporter;

// ---- text.c

// A line of the body. One that ends with `{` or starts with `}` moves the margin.
void pv_export_line(pv_exporter *self, const char *format, ...) PV_PRINTF(2, 3);
// Appends to the definitions.
void pv_export_define(pv_exporter *self, const char *format, ...) PV_PRINTF(2, 3);
// In the arena. It is empty if memory runs out.
const char *pv_export_text(pv_exporter *self, const char *format, ...) PV_PRINTF(2, 3);
// A new identifier: `start`, and then as much of `text` as C can spell.
const char *pv_export_name(pv_exporter *self, pv_names *taken, const char *start, pv_text text,
                           bool capitals);
const char *pv_export_number(pv_exporter *self, double number);

typedef enum pv_c_type { PV_C_DOUBLE, PV_C_FLOAT, PV_C_INDEX, PV_C_BITS } pv_c_type;

// Defines a constant array, and returns its name. Indexes are uint32_t here, and there as narrow as
// they can be. Bits are uint64_t.
const char *pv_export_array(pv_exporter *self, const char *kind, pv_c_type type, const void *items,
                            size_t count);

// ---- support.c

// Notes the helpers that some of our own text calls. The three calls above that take a format do
// so.
void pv_export_use(pv_exporter *self, const char *text);
// Appends those helpers, and the ones that they call.
void pv_export_support(pv_exporter *self, pv_buffer *out);

// ---- row.c

// Lists the members and gives out the cells.
pv_status pv_export_lay_out(pv_exporter *self);
// The struct, and each category's constants.
void pv_export_declare_row(pv_exporter *self);
// Fills the cells, or returns from the function if the row is bad.
void pv_export_read_row(pv_exporter *self);

// ---- twins.c

// Whether what a host gives for one field tells how the other input reads the same text.
bool pv_export_can_convert(pv_exporter *self, const pv_field *from, const pv_input *to);
// Gives a category one more value for each spelling, such as an alias, that a twin tells apart.
void pv_export_widen(pv_exporter *self, pv_row_member *member);
// Each fills a cell, or returns from the function if the row is bad: from a code that is known to
// be in range, and a category's from a number or bool.
void pv_export_convert_code(pv_exporter *self, const pv_row_member *member);
void pv_export_convert_number(pv_exporter *self, const pv_row_member *member);

// ---- categories.c

// The texts besides its values that the exported function knows, in the arena.
const pv_text *pv_export_spellings(pv_exporter *self, const pv_input *input, size_t *count);
// Its values, and the function from a text to one of them.
void pv_export_category(pv_exporter *self, const pv_row_member *member);
// Declares a constant for each value, and then their count, and defines the array of their texts.
void pv_export_values(pv_exporter *self, const pv_input *input, const char *kind,
                      const char *array);

// ---- expressions.c

// Writes a program's nodes into the body.
typedef struct pv_node_writer pv_node_writer;

// `fields` has each input's field, or is NULL if it is the input's own position. It lives in the
// arena. NULL when memory runs out.
pv_node_writer *pv_node_writer_new(pv_exporter *exporter, const pv_rules *rules,
                                   const size_t *fields);
// Writes what the node needs, and gives a C expression for it. `kind` and `name` say in a refusal
// whose it is.
pv_status pv_node_writer_value(pv_node_writer *self, pv_node_id node, const char *kind,
                               const char *name, const char **out);
// Writes the parts of a node that read none of `reads`, so that a loop over those need not.
pv_status pv_node_writer_hoist(pv_node_writer *self, pv_node_id node, unsigned reads,
                               const char *kind, const char *name);
// Opens a loop over `label` or `truth`, as `reads` says, and closes the latest.
void pv_node_writer_loop(pv_node_writer *self, unsigned reads);
void pv_node_writer_end_loop(pv_node_writer *self);

// ---- forest.c and layers.c. Each fills an array of floats that the body has declared.

void pv_export_forest(pv_exporter *self, const pv_forest *forest, const char *scores);
void pv_export_linear(pv_exporter *self, const void *weights, const char *scores);
void pv_export_network(pv_exporter *self, const void *weights, const char *scores);

#endif
