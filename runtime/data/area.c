#include "runtime/data/area.h"

#include <stdio.h>

#include "runtime/base/text.h"
#include "runtime/data/limits.h"

const char *pv_cell_name_read(const char *text, uint32_t *row, uint32_t *column) {
    const char *at = text;
    *row = *column = 0;
    for (at += *at == '$'; (*at | 32) >= 'a' && (*at | 32) <= 'z'; at++) {
        *column = 26 * *column + (uint32_t)((*at | 32) - 'a' + 1);
        if (*column > PV_MOST_SHEET_COLUMNS) return NULL;
    }
    for (at += *at == '$'; pv_is_digit(*at); at++) {
        *row = 10 * *row + (uint32_t)(*at - '0');
        if (*row > PV_MOST_SHEET_ROWS) return NULL;
    }
    return *row && *column ? at : NULL;
}

bool pv_area_read(const char *text, pv_area *out) {
    const char *at = pv_cell_name_read(text, &out->top, &out->left);
    out->bottom = out->top;
    out->right = out->left;
    if (at && *at == ':') at = pv_cell_name_read(at + 1, &out->bottom, &out->right);
    return at && !*at && out->top <= out->bottom && out->left <= out->right;
}

pv_shown pv_show_cell(size_t row, size_t column) {
    char letters[16] = {0}, *at = letters + sizeof letters - 1;
    for (; column; column = (column - 1) / 26) *--at = (char)('A' + (column - 1) % 26);
    pv_shown shown;
    snprintf(shown.text, sizeof shown.text, "%s%zu", at, row);
    return shown;
}
