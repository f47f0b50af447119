// Each row's allowed labels as a list, which takes less than a mask where few of many are allowed.
#ifndef PV_BASE_LABEL_LISTS_H
#define PV_BASE_LABEL_LISTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// With fewer labels, masks are always small enough.
enum { PV_LEAST_LISTED_LABELS = 4096 };

// Row i allows labels[starts[i]] to labels[starts[i + 1] - 1], which rise.
typedef struct pv_label_lists {
    size_t *starts;
    uint32_t *labels;
} pv_label_lists;

static inline const uint32_t *pv_listed_labels(const pv_label_lists *lists, size_t row) {
    return lists->labels + lists->starts[row];
}

static inline size_t pv_listed_count(const pv_label_lists *lists, size_t row) {
    return lists->starts[row + 1] - lists->starts[row];
}

// Where the label is in the row's list, or -1.
static inline ptrdiff_t pv_listed_place(const pv_label_lists *lists, size_t row, uint32_t label) {
    const uint32_t *labels = pv_listed_labels(lists, row);
    for (size_t i = 0; i < pv_listed_count(lists, row); i++)
        if (labels[i] == label) return (ptrdiff_t)i;
    return -1;
}

// The same lists, from another row on.
static inline pv_label_lists pv_lists_from(const pv_label_lists *lists, size_t row) {
    return (pv_label_lists){lists->starts + row, lists->labels};
}

#endif
