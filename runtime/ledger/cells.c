// The cells that the ledger keeps of a row, as JSON.
#include <math.h>

#include "runtime/base/json.h"
#include "runtime/base/list.h"
#include "runtime/ledger/transaction.h"

static void add_number(double number, pv_buffer *out) {
    pv_buffer_puts(out, isnan(number) ? "null" : pv_show_number(number).text);
}

static void add_cell(const pv_input *input, const pv_column *column, size_t row, pv_buffer *out) {
    bool coded = column->storage == PV_INT32;
    int32_t code = coded ? pv_column_codes(column)[row] : 0;
    if (pv_input_is_vector(input)) {
        for (size_t i = 0; i < column->width; i++) {
            double number;
            pv_column_widen(column, row * column->width + i, 1, &number);
            pv_buffer_puts(out, i ? "," : "[");
            add_number(number, out);
        }
        pv_buffer_puts(out, "]");
    } else if (!coded) {
        double number = pv_column_numbers(column)[row];
        if (pv_input_is_timed(input) && !isnan(number))
            pv_buffer_printf(out, "\"%s\"", pv_show_typed(input->type, number).text);
        else
            add_number(number, out);
    } else if (code < 0) {
        pv_buffer_puts(out, "null");
    } else if (input->type == PV_INPUT_BOOL) {
        pv_buffer_puts(out, code ? "true" : "false");
    } else if (input->type == PV_INPUT_LIST) {
        pv_column items = pv_column_items(column->dictionary, (size_t)code);
        pv_buffer_puts(out, "[");
        for (size_t i = 0; i < items.length; i++) {
            if (i) pv_buffer_puts(out, ",");
            pv_json_quote(pv_item_unmarked(pv_column_text(&items, i)), out);
        }
        pv_buffer_puts(out, "]");
    } else {
        pv_json_quote(column->dictionary ? pv_column_entry(column, code) : input->values[code],
                      out);
    }
}

void pv_transaction_add_cells(const pv_transaction *txn, const pv_table *table, size_t row,
                              pv_buffer *out) {
    pv_buffer_puts(out, "{");
    for (size_t i = 0, added = 0; i < txn->program->input_count; i++) {
        if (!txn->kept[i]) continue;
        if (added++) pv_buffer_puts(out, ",");
        pv_json_quote(pv_text_of(txn->program->inputs[i].header), out);
        pv_buffer_puts(out, ":");
        add_cell(&txn->program->inputs[i], &table->columns[i], row, out);
    }
    pv_buffer_puts(out, "}");
}
