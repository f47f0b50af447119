// Cells and ranges, as a spreadsheet names them.
#ifndef PV_DATA_AREA_H
#define PV_DATA_AREA_H

#include <proviso/show.h>

// Rows and columns count from 1, and both ends are included.
typedef struct pv_area {
    uint32_t top, left, bottom, right;
} pv_area;

// Reads such as B4, and returns where it ends, or NULL.
const char *pv_cell_name_read(const char *text, uint32_t *row, uint32_t *column);
// Reads such as B4:H20, or B4 alone.
bool pv_area_read(const char *text, pv_area *out);
pv_shown pv_show_cell(size_t row, size_t column); // B4

static inline bool pv_area_holds(pv_area area, size_t row, size_t column) {
    return row >= area.top && row <= area.bottom && column >= area.left && column <= area.right;
}

#endif
