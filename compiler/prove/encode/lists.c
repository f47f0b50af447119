// Lists. Each question put to a list cell brings an item that is there if the answer is yes. That
// one item also answers another question is said only once a model has overlooked it.
#include <math.h>

#include "compiler/prove/encode/encoder.h"
#include "runtime/base/list.h"
#include "runtime/base/text.h"
#include "runtime/base/unicode.h"

enum { KEY_PROBE = PV_OP_COUNT, KEY_HAS, KEY_ANY, KEY_COUNT, KEY_TRIED };

static void add_item(pv_coder *coder, pv_encoded_cell *cell, pv_list_item item) {
    bool listed = coder->space->cells[cell - coder->cells].listed;
    if (listed && (!item.folded.term || cell->listed.count <= PV_MOST_CASES))
        pv_coder_assert(coder, item.present, pv_is_member(coder, item.folded, &cell->listed));
    pv_list_item *added = PV_PUSH(&coder->arena, cell->items, cell->item_count);
    if (added) *added = item;
}

static void add_test(pv_coder *coder, pv_encoded_cell *cell, pv_list_test test) {
    pv_list_test *added = PV_PUSH(&coder->arena, cell->tests, cell->test_count);
    if (added) *added = test;
}

static pv_list_item fresh_item(pv_coder *coder, pv_formula present) {
    pv_symbolic text = pv_fresh_text(coder);
    text.filled = true;
    return (pv_list_item){present, text, pv_coder_apply_to(coder, PV_OP_FOLD, text)};
}

static pv_symbolic *stored(pv_coder *coder, uint64_t kind, const pv_encoded_cell *cell,
                           pv_symbolic about, uint64_t more) {
    uint64_t key[6] = {kind, (uint64_t)(cell - coder->cells), more};
    pv_symbolic_key(about, key + 3);
    return pv_coder_stored(coder, key, PV_COUNT(key));
}

static bool can_be_item(pv_text text) {
    return text.size && pv_unicode_trim(text).size == text.size;
}

static pv_formula cell_has(pv_coder *coder, pv_encoded_cell *cell, pv_symbolic wanted) {
    pv_solver *solver = &coder->solver;
    size_t cases = pv_case_count(wanted);
    if (wanted.known == solver->no) return solver->no;
    if (wanted.term && cases != SIZE_MAX) {
        pv_junction any = {.any = true};
        for (size_t i = 0; i < cases; i++) {
            pv_symbolic each = pv_symbolic_constant(coder, pv_case_at(wanted, i));
            pv_junction_add(
                solver, &any,
                pv_z3_and(solver, pv_is_equal(coder, wanted, each), cell_has(coder, cell, each)));
        }
        return pv_z3_and(solver, wanted.known, pv_junction_end(solver, &any));
    }
    if (!wanted.term && !can_be_item(pv_string_of(coder, wanted.low))) return solver->no;
    pv_formula known = wanted.known;
    if (!wanted.term) wanted.known = solver->yes;
    pv_formula has = stored(coder, KEY_HAS, cell, wanted, 0)->known;
    if (!has) {
        pv_coder_mention(coder, wanted);
        has = pv_z3_and(solver, wanted.known, pv_fresh_condition(coder));
        stored(coder, KEY_HAS, cell, wanted, 0)->known = has;
        add_item(coder, cell, (pv_list_item){.present = has, .folded = wanted});
        add_test(coder, cell, (pv_list_test){.result = has, .wanted = wanted});
    }
    return pv_z3_and(solver, known, has);
}

static pv_formula item_meets(pv_coder *coder, const pv_node *any, pv_symbolic text) {
    pv_symbolic outer = coder->at.variables[any->refs[0]];
    pv_coder_bind(coder, any->refs[0], text);
    pv_formula meets = pv_encode_condition(coder, any->args[1]);
    pv_coder_bind(coder, any->refs[0], outer);
    return meets;
}

static pv_formula cell_has_any(pv_coder *coder, pv_encoded_cell *cell, const pv_node *any) {
    // Two conditions are one question if they give one formula on a stand-in for the item.
    pv_symbolic none = {0}, probe = *stored(coder, KEY_PROBE, cell, none, any->refs[0]);
    if (!probe.known) {
        probe = fresh_item(coder, coder->solver.no).text;
        *stored(coder, KEY_PROBE, cell, none, any->refs[0]) = probe;
    }
    pv_symbolic question = {.known = item_meets(coder, any, probe)};
    if (question.known == coder->solver.no) return question.known;
    pv_formula found = stored(coder, KEY_ANY, cell, question, any->refs[0])->known;
    if (found) return found;
    found = stored(coder, KEY_ANY, cell, question, any->refs[0])->known = pv_fresh_condition(coder);
    pv_list_item item = fresh_item(coder, found);
    const pv_setting *setting = pv_arena_copy(&coder->arena, &coder->at, sizeof coder->at);
    add_item(coder, cell, item);
    if (setting)
        add_test(coder, cell, (pv_list_test){.result = found, .any = any, .setting = setting});
    pv_coder_assert(coder, found, item_meets(coder, any, item.text));
    return found;
}

// The count is above zero just where `any` holds, and never above the list's length.
static pv_symbolic cell_count(pv_coder *coder, pv_encoded_cell *cell, const pv_node *question) {
    pv_solver *solver = &coder->solver;
    pv_symbolic any = {.known = cell_has_any(coder, cell, question)};
    if (any.known == solver->no) return pv_symbolic_constant(coder, 0);
    pv_symbolic count = *stored(coder, KEY_COUNT, cell, any, 0);
    if (count.known) return count;
    count = pv_fresh_number(coder, 0, 0x1p48, true);
    *stored(coder, KEY_COUNT, cell, any, 0) = count;
    pv_formula none = pv_is_number(coder, count, 0);
    pv_coder_assert(coder, solver->yes, pv_z3_iff(solver, any.known, pv_z3_not(solver, none)));
    pv_coder_assert(coder, cell->value.known, pv_is_at_most(coder, count, cell->value));
    const pv_setting *setting = pv_arena_copy(&coder->arena, &coder->at, sizeof coder->at);
    pv_list_count *added = setting ? PV_PUSH(&coder->arena, cell->counts, cell->count_count) : NULL;
    if (added) *added = (pv_list_count){count, question, setting};
    return count;
}

static pv_symbolic ask_cell(pv_coder *coder, const pv_node *question, pv_encoded_cell *cell) {
    if (question->op == PV_OP_ANY_ITEM) return pv_as_value(cell_has_any(coder, cell, question));
    if (question->op == PV_OP_COUNT_ITEMS) return cell_count(coder, cell, question);
    if (question->op == PV_OP_LIST_HAS)
        return pv_as_value(cell_has(coder, cell, pv_encode_value(coder, question->args[1])));
    if (!cell->measured)
        add_item(
            coder, cell,
            fresh_item(coder, pv_is_at_most(coder, pv_symbolic_constant(coder, 1), cell->value)));
    cell->measured = true;
    return cell->value;
}

static pv_symbolic ask_text(pv_coder *coder, const pv_node *question, pv_text list) {
    pv_solver *solver = &coder->solver;
    pv_junction any = {.any = true};
    pv_symbolic met = pv_symbolic_constant(coder, 0);
    size_t count = 0;
    for (pv_text item; pv_list_next(&list, &item); count++) {
        pv_symbolic text = pv_symbolic_constant(coder, pv_code_of(coder, item));
        if (pv_op_binds(question->op)) {
            pv_formula meets =
                item_meets(coder, question, pv_coder_apply_to(coder, PV_OP_CLEAN, text));
            pv_junction_add(solver, &any, meets);
            if (question->op == PV_OP_COUNT_ITEMS) met = pv_count_one_more(coder, met, meets);
        } else if (question->op == PV_OP_LIST_HAS) {
            pv_symbolic wanted = pv_encode_value(coder, question->args[1]);
            pv_formula same =
                pv_is_equal(coder, wanted, pv_coder_apply_to(coder, PV_OP_FOLD, text));
            pv_junction_add(solver, &any, pv_z3_and(solver, wanted.known, same));
        }
    }
    if (question->op == PV_OP_COUNT_ITEMS) return met;
    pv_symbolic answer = pv_as_value(pv_junction_end(solver, &any));
    return question->op == PV_OP_LENGTH ? pv_symbolic_constant(coder, (double)count) : answer;
}

// A list from a table, as the text of its cell.
static pv_symbolic ask_written(pv_coder *coder, const pv_node *question, pv_symbolic list) {
    size_t cases = pv_case_count(list);
    if (cases == SIZE_MAX) {
        return question->type == PV_TYPE_NUMBER ? pv_fresh_number(coder, 0, 0x1p48, true)
                                                : pv_as_value(pv_fresh_condition(coder));
    }
    pv_symbolic answer = pv_symbolic_constant(coder, NAN);
    for (size_t i = 0; i < cases; i++) {
        double code = pv_case_at(list, i);
        answer = pv_symbolic_either(coder, pv_is_number(coder, list, code),
                                    ask_text(coder, question, pv_string_of(coder, code)), answer);
    }
    return answer;
}

static pv_symbolic ask(pv_coder *coder, const pv_node *question, pv_node_id id) {
    const pv_node *list = &pv_coder_program(coder)->nodes[id];
    if (list->op == PV_OP_SELECT) {
        pv_formula condition = pv_encode_condition(coder, list->args[0]);
        pv_symbolic then = ask(coder, question, list->args[1]);
        return pv_symbolic_either(coder, condition, then, ask(coder, question, list->args[2]));
    }
    pv_symbolic value = pv_encode_value(coder, id);
    if (value.known == coder->solver.no) return value;
    const pv_input_view *views = coder->space->sides[coder->at.side].views;
    pv_symbolic answer = list->op == PV_OP_INPUT
                             ? ask_cell(coder, question, &coder->cells[views[list->refs[0]].cell])
                             : ask_written(coder, question, value);
    answer.known = pv_z3_and(&coder->solver, answer.known, value.known);
    return answer;
}

pv_symbolic pv_encode_list_question(pv_coder *coder, const pv_node *question) {
    return ask(coder, question, question->args[0]);
}

static pv_symbolic text_of_item(pv_coder *coder, pv_encoded_cell *cell, size_t index) {
    pv_list_item item = cell->items[index];
    if (item.text.known) return item.text;
    pv_list_item written = fresh_item(coder, item.present);
    pv_coder_assert(coder, item.present, pv_is_equal(coder, written.folded, item.folded));
    return cell->items[index].text = written.text;
}

// The item is there, and the model says that the test fails.
static bool try_item(pv_coder *coder, pv_encoded_cell *cell, size_t index, size_t test_index) {
    pv_solver *solver = &coder->solver;
    pv_list_test test = cell->tests[test_index];
    pv_list_item item = cell->items[index];
    pv_formula meets = NULL;
    if (!test.any) {
        meets = pv_z3_and(solver, test.wanted.known, pv_is_equal(coder, item.folded, test.wanted));
        if (!pv_solver_says(solver, meets)) return false;
    } else if (test.setting->blanked && test.setting->blank != coder->space->blank) {
        return false;
    }
    pv_symbolic *tried = stored(coder, KEY_TRIED, cell, (pv_symbolic){.low = index}, test_index);
    if (tried->known) return false;
    tried->known = solver->yes;
    if (test.any) {
        pv_symbolic text = text_of_item(coder, cell, index);
        pv_coder_restore(coder, test.setting);
        meets = item_meets(coder, test.any, text);
    }
    pv_coder_assert(coder, pv_z3_and(solver, item.present, meets), test.result);
    return true;
}

pv_formula pv_item_is_counted(pv_coder *coder, pv_encoded_cell *cell, size_t item, size_t count) {
    pv_list_count counted = cell->counts[count];
    if (counted.setting->blanked && counted.setting->blank != coder->space->blank)
        return coder->solver.no;
    pv_symbolic text = text_of_item(coder, cell, item);
    pv_coder_restore(coder, counted.setting);
    return item_meets(coder, counted.question, text);
}

// A list is at least as long as the number of different items that it has. Likewise a count, unless
// that is PV_NONE, is at least that of the different items which it counts.
static bool bound_below(pv_coder *coder, pv_encoded_cell *cell, size_t count, const size_t *present,
                        size_t present_count) {
    pv_solver *solver = &coder->solver;
    pv_symbolic total = count == PV_NONE ? cell->value : cell->counts[count].count;
    double claimed = pv_value_in_model(coder, total);
    size_t *kept = PV_NEW(&coder->arena, size_t, present_count), different = 0;
    pv_formula all = solver->yes;
    for (size_t i = 0; i < present_count && kept && (double)different <= claimed; i++) {
        pv_formula apart = cell->items[present[i]].present;
        if (count != PV_NONE)
            apart = pv_z3_and(solver, apart, pv_item_is_counted(coder, cell, present[i], count));
        for (size_t j = 0; j < different; j++) {
            pv_formula same =
                pv_is_equal(coder, cell->items[present[i]].folded, cell->items[kept[j]].folded);
            apart = pv_z3_and(solver, apart, pv_z3_not(solver, same));
        }
        if (!pv_solver_says(solver, apart)) continue;
        kept[different++] = present[i];
        all = pv_z3_and(solver, all, apart);
    }
    if (!((double)different > claimed)) return false;
    pv_coder_assert(coder, pv_z3_and(solver, cell->value.known, all),
                    pv_is_at_most(coder, pv_symbolic_constant(coder, (double)different), total));
    return true;
}

bool pv_refine_list(pv_coder *coder, pv_encoded_cell *cell) {
    size_t *present = NULL, count = 0, tests = cell->test_count;
    for (size_t i = 0; i < cell->item_count; i++) {
        if (!pv_solver_says(&coder->solver, cell->items[i].present)) continue;
        size_t *added = PV_PUSH(&coder->arena, present, count);
        if (added) *added = i;
    }
    size_t applications = coder->application_count;
    bool learnt = cell->measured && bound_below(coder, cell, PV_NONE, present, count);
    for (size_t i = 0, counts = cell->count_count; i < counts; i++)
        learnt |= bound_below(coder, cell, i, present, count);
    learnt |= coder->application_count > applications; // The model knows nothing of those.
    for (size_t test = 0; test < tests && count; test++) {
        if (pv_solver_says(&coder->solver, cell->tests[test].result)) continue;
        for (size_t i = 0; i < count; i++) learnt |= try_item(coder, cell, present[i], test);
    }
    return learnt;
}
