// Rows grouped by the keys after `per` or `by`, and a group's name in messages.
#include "runtime/batch/groups.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/base/names.h"
#include "runtime/base/text.h"

void pv_value_signature(const pv_program *program, pv_evaluator *evaluator, pv_node_id node,
                        const pv_point *at, pv_buffer *out) {
    if (program->nodes[node].type == PV_TYPE_BOOL) {
        bool holds = pv_evaluate_condition(evaluator, node, at);
        pv_buffer_add(out, &holds, sizeof holds);
    } else if (program->nodes[node].type == PV_TYPE_NUMBER) {
        double number = pv_evaluate_number(evaluator, node, at);
        number = isnan(number) ? NAN : number + 0.0; // one NaN, and one zero
        pv_buffer_add(out, &number, sizeof number);
    } else {
        pv_text text = pv_evaluate_text(evaluator, node, at);
        uint64_t size = text.data ? text.size : UINT64_MAX;
        pv_buffer_add(out, &size, sizeof size);
        if (text.data) pv_buffer_add(out, text.data, text.size);
    }
}

pv_status pv_groups_number(const pv_program *program, pv_evaluator *evaluator, const pv_key *keys,
                           size_t key_count, size_t rows, uint32_t *group_of, size_t *group_count,
                           pv_error *err) {
    pv_names seen = {0};
    pv_buffer signature = {0};
    int32_t group = 0;
    for (size_t row = 0; row < rows && group >= 0; row++) {
        pv_buffer_clear(&signature);
        pv_point at = {.rows = {row, row}};
        for (size_t key = 0; key < key_count; key++)
            pv_value_signature(program, evaluator, keys[key].node, &at, &signature);
        pv_text bytes = {pv_buffer_string(&signature), signature.size};
        if (signature.failed) {
            group = -1;
        } else if (row == 0 || !pv_text_equal(bytes, seen.items[group])) { // groups come in runs
            group = pv_names_add(&seen, bytes.data, bytes.size);
        }
        group_of[row] = (uint32_t)group;
    }
    *group_count = seen.count;
    pv_names_free(&seen);
    pv_buffer_free(&signature);
    return group < 0 ? pv_fail_memory(err) : PV_OK;
}

pv_shown pv_show_key(const pv_program *program, const pv_key *key, double number) {
    if (isnan(number)) return (pv_shown){"missing"};
    if (key->shown_as == PV_INPUT_BOOL)
        return number != 0 ? (pv_shown){"true"} : (pv_shown){"false"};
    if (key->shown_as == PV_INPUT_DATE) return pv_show_date(number);
    if (key->shown_as == PV_INPUT_DATETIME) return pv_show_moment(number);
    if (key->shown_as == PV_INPUT_CATEGORY && key->input != PV_NONE) {
        const pv_input *input = &program->inputs[key->input];
        if (number >= 0 && number < (double)input->value_count)
            return pv_show_text(input->values[(size_t)number]);
    }
    return pv_show_number(number);
}

static pv_shown show_key(const pv_program *program, pv_evaluator *evaluator, const pv_key *key,
                         size_t row) {
    static const pv_shown missing = {"missing"};
    const pv_node *node = &program->nodes[key->node];
    pv_point at = {.rows = {row, row}};
    if (node->type == PV_TYPE_TEXT) {
        pv_node_id as_written = node->op == PV_OP_FOLD ? node->args[0] : key->node;
        pv_text text = pv_evaluate_text(evaluator, as_written, &at);
        return text.data ? pv_show_text(text) : missing;
    }
    return pv_show_key(program, key, pv_evaluate_number(evaluator, key->node, &at));
}

void pv_group_describe(const pv_program *program, pv_evaluator *evaluator, const pv_key *keys,
                       size_t key_count, size_t row, pv_buffer *out) {
    for (size_t key = 0; key < key_count; key++) {
        pv_buffer_printf(out, "%s%s = %s", key ? ", " : "", keys[key].name,
                         show_key(program, evaluator, &keys[key], row).text);
    }
}

static int compare_by_key(const void *left, const void *right, void *context) {
    const double *keys = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (keys[a] != keys[b]) return keys[a] < keys[b] ? -1 : 1;
    return (a > b) - (a < b);
}

void pv_sort_by_key(uint32_t *items, size_t count, const double *keys) {
    qsort_r(items, count, sizeof *items, compare_by_key, (void *)keys);
}

bool pv_buckets_fill(pv_buckets *buckets, pv_arena *arena, const uint32_t *bucket_of,
                     size_t item_count, size_t bucket_count) {
    // Filling moves each start up by one place, to where it belongs.
    uint32_t *starts = PV_NEW(arena, uint32_t, bucket_count + 2);
    uint32_t *items = PV_NEW(arena, uint32_t, item_count);
    if (!starts || !items) return false;
    for (size_t item = 0; item < item_count; item++)
        if (bucket_of[item] != PV_NONE) starts[bucket_of[item] + 2]++;
    for (size_t bucket = 2; bucket < bucket_count + 2; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (size_t item = 0; item < item_count; item++)
        if (bucket_of[item] != PV_NONE) items[starts[bucket_of[item] + 1]++] = (uint32_t)item;
    *buckets = (pv_buckets){starts, items, bucket_count};
    return true;
}
