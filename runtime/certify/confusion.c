// The cells of a confusion matrix, and its JSON.
#include "runtime/certify/confusion.h"

enum { MOST_LABELS = 1024, MISTAKES_LISTED = 10 };

size_t pv_confusion_size(const pv_program *program) {
    size_t labels = pv_label_count(program), truths = pv_truth_count(program);
    bool fits = labels <= MOST_LABELS && truths <= MOST_LABELS;
    return fits ? (truths + 1) * (labels + 1) : 0;
}

size_t pv_confusion_cell(const pv_program *program, int32_t truth, int32_t outcome) {
    size_t labels = pv_label_count(program);
    return (truth >= 0 ? (size_t)truth : pv_truth_count(program)) * (labels + 1) +
           (outcome >= 0 ? (size_t)outcome : labels);
}

static json_t *mistakes_json(const uint64_t *confusion, size_t sides) {
    size_t cells[MISTAKES_LISTED + 1], count = 0; // the commonest first
    for (size_t cell = 0; cell < sides * sides; cell++) {
        if (!confusion[cell] || cell / sides == cell % sides) continue;
        size_t at = count;
        for (; at && confusion[cells[at - 1]] < confusion[cell]; at--) cells[at] = cells[at - 1];
        cells[at] = cell;
        count += count < MISTAKES_LISTED;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = pv_json_append(
            list, json_pack("{s:i, s:i, s:I}", "recorded", (int)(cells[i] / sides), "output",
                            (int)(cells[i] % sides), "rows", (json_int_t)confusion[cells[i]]));
    return list;
}

json_t *pv_confusion_add(json_t *out, const pv_program *program, const uint64_t *confusion) {
    size_t sides = pv_label_count(program) + 1;
    bool apart = pv_truth(program) != &program->label;
    json_t *matrix = confusion ? json_array() : json_null();
    for (size_t truth = 0; confusion && truth <= pv_truth_count(program); truth++) {
        json_t *line = json_array();
        for (size_t output = 0; output < sides; output++)
            line = pv_json_append(line, pv_json_count(confusion[truth * sides + output]));
        matrix = pv_json_append(matrix, line);
    }
    out = pv_json_set(out, "labels", pv_json_texts(program->label.values, pv_label_count(program)));
    if (apart)
        out = pv_json_set(out, "truths",
                          pv_json_texts(program->truth.values, pv_truth_count(program)));
    out = pv_json_set(out, "fallback", pv_json_text(program->fallback));
    out = pv_json_set(out, "confusion", matrix);
    return pv_json_set(out, "commonest_mistakes",
                       mistakes_json(confusion, confusion && !apart ? sides : 0));
}
