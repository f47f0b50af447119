// Builds the space of possible rows, and runs the real evaluator on one of them.
#include "compiler/prove/space.h"

#include <float.h>
#include <math.h>

#include "runtime/base/calendar.h"
#include "runtime/base/json.h"
#include "runtime/base/list.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"

static pv_text keep(pv_arena *arena, pv_text text, pv_buffer *holder) {
    pv_text kept = pv_arena_text(arena, text);
    arena->failed |= holder->failed;
    pv_buffer_free(holder);
    return kept.data ? kept : pv_text_of("");
}

pv_text pv_value_key(const pv_input *input, size_t position, pv_arena *arena) {
    if (input->flags & PV_INPUT_EXACT) return input->values[position];
    pv_buffer folded = {0};
    return keep(arena,
                pv_text_normalise(input->values[position], true,
                                  !(input->flags & PV_INPUT_KEEPS_SPACES), &folded),
                &folded);
}

int32_t *pv_match_values(const pv_input *from, const pv_input *to, pv_arena *arena) {
    int32_t *positions = PV_NEW(arena, int32_t, from->value_count);
    int32_t *firsts = PV_NEW(arena, int32_t, to->value_count);
    pv_names keys = {0};
    for (size_t i = to->value_count; i-- && !arena->failed;) {
        pv_text key = pv_value_key(to, i, arena);
        int32_t number = pv_names_add(&keys, key.data, key.size);
        arena->failed |= number < 0;
        if (number >= 0) firsts[number] = (int32_t)i;
    }
    for (size_t i = 0; i < from->value_count && !arena->failed; i++) {
        pv_text key = pv_value_key(from, i, arena);
        int32_t number = pv_names_find(&keys, key.data, key.size);
        positions[i] = number < 0 ? -1 : firsts[number];
    }
    pv_names_free(&keys);
    return arena->failed ? NULL : positions;
}

static pv_input_type cell_type(const pv_input *input) {
    if (input->type == PV_INPUT_INTEGER) return PV_INPUT_NUMBER;
    return input->type == PV_INPUT_IMAGE ? PV_INPUT_VECTOR : input->type;
}

static bool have_same_marks(const pv_input *a, const pv_input *b) {
    bool same = pv_input_mark_count(a) == pv_input_mark_count(b);
    for (size_t i = 0; same && i < pv_input_mark_count(a); i++)
        same = pv_text_equal(pv_input_marks(a)[i], pv_input_marks(b)[i]);
    return same;
}

static pv_text header_key(const pv_input *input, pv_arena *arena) {
    pv_buffer holder = {0};
    return keep(arena, pv_text_header_key(pv_text_of(input->header), &holder), &holder);
}

// Rules that spell one key in two ways, as `K` and `k`, may be given a column for each.
static void find_ambiguous_keys(pv_space *space, const pv_program *program) {
    pv_names headers = {0}, keys = {0};
    for (size_t i = 0; i < program->input_count; i++) {
        pv_text header = pv_text_of(program->inputs[i].header);
        if (pv_names_find(&headers, header.data, header.size) >= 0) continue;
        pv_text key = header_key(&program->inputs[i], &space->arena);
        bool again = pv_names_find(&keys, key.data, key.size) >= 0;
        space->arena.failed |=
            pv_names_add(&headers, header.data, header.size) < 0 ||
            pv_names_add(again ? &space->ambiguous : &keys, key.data, key.size) < 0;
    }
    pv_names_free(&headers);
    pv_names_free(&keys);
}

static uint32_t find_cell(pv_space *space, const pv_input *input) {
    pv_text key = header_key(input, &space->arena);
    if (pv_names_find(&space->ambiguous, key.data, key.size) >= 0) key = pv_text_of(input->header);
    uint32_t twin = PV_NONE;
    for (uint32_t i = 0; i < space->cell_count && input != space->apart; i++) {
        const pv_cell_range *cell = &space->cells[i];
        if (!pv_text_equal(cell->key, key)) continue;
        if (cell->type == cell_type(input) && cell->input->width == input->width &&
            have_same_marks(cell->input, input))
            return i;
        if (twin == PV_NONE) twin = i;
    }
    space->cells[space->cell_count] = (pv_cell_range){.input = input,
                                                      .key = key,
                                                      .type = cell_type(input),
                                                      .low = -DBL_MAX,
                                                      .high = DBL_MAX,
                                                      .optional = true,
                                                      .twin = twin};
    return (uint32_t)space->cell_count++;
}

// The cell's values as an input, for matching.
static pv_input values_of(const pv_cell_range *cell) {
    return (pv_input){
        .flags = PV_INPUT_EXACT, .values = cell->values, .value_count = cell->value_count};
}

static void narrow_values(pv_cell_range *cell, const pv_input *input, pv_arena *arena) {
    if (!cell->values) {
        cell->values = PV_NEW(arena, pv_text, input->value_count);
        for (size_t i = 0; i < input->value_count && cell->values; i++)
            cell->values[cell->value_count++] = pv_value_key(input, i, arena);
        return;
    }
    pv_input held = values_of(cell);
    const int32_t *positions = pv_match_values(&held, input, arena);
    cell->value_count = 0;
    for (size_t i = 0; i < held.value_count && positions; i++) {
        if (positions[i] >= 0) cell->values[cell->value_count++] = cell->values[i];
    }
}

static void narrow(pv_cell_range *cell, const pv_input *input, pv_arena *arena) {
    cell->optional &= (input->flags & PV_INPUT_OPTIONAL) != 0;
    cell->exact |= (input->flags & PV_INPUT_EXACT) != 0;
    cell->listed |= (input->flags & PV_INPUT_LISTED) != 0;
    cell->whole |= input->type != PV_INPUT_NUMBER && cell->type != PV_INPUT_VECTOR;
    if (cell->type == PV_INPUT_CATEGORY || (input->flags & PV_INPUT_LISTED))
        narrow_values(cell, input, arena);
    if (cell->type == PV_INPUT_CATEGORY || cell->type == PV_INPUT_BOOL) {
        cell->low = 0;
        cell->high = cell->type == PV_INPUT_BOOL ? 1 : (double)cell->value_count - 1;
        return;
    }
    if (input->type == PV_INPUT_INTEGER ||
        input->flags & PV_INPUT_IDENTIFIES) { // Past these a row is bad.
        cell->low = fmax(cell->low, 1 - 0x1p53);
        cell->high = fmin(cell->high, 0x1p53 - 1);
    }
    bool date = cell->type == PV_INPUT_DATE;
    cell->low = fmax(fmax(cell->low, input->low), date ? PV_FIRST_DAY : -DBL_MAX);
    cell->high = fmin(fmin(cell->high, input->high), date ? PV_LAST_DAY : DBL_MAX);
    if (cell->type == PV_INPUT_DATETIME) {
        cell->low = fmax(cell->low, PV_FIRST_MOMENT);
        cell->high = fmin(cell->high, PV_LAST_MOMENT);
    }
    if (cell->whole) cell->low = ceil(cell->low), cell->high = floor(cell->high);
}

pv_cell_content pv_cell_plain(const pv_cell_range *cell) {
    double usual = cell->type == PV_INPUT_DATE ? pv_date_to_days((pv_date){2026, 1, 1}) : 0;
    if (cell->type == PV_INPUT_DATETIME) usual = pv_date_to_days((pv_date){2026, 1, 1}) * PV_DAY;
    bool measured = cell->type != PV_INPUT_BOOL && cell->type != PV_INPUT_CATEGORY;
    if (measured && cell->high - cell->low < 1e6) usual = floor(cell->low / 2 + cell->high / 2);
    double number = fmax(cell->low, fmin(cell->high, usual));
    pv_text text = pv_text_of(cell->type == PV_INPUT_TEXT ? "none" : "");
    return (pv_cell_content){cell->low > cell->high, number, number, text};
}

static pv_status open_side(pv_space *space, pv_space_side *side, const pv_rules *rules,
                           pv_error *err) {
    const pv_program *program = side->program = pv_rules_program(rules);
    side->words = pv_mask_words(pv_label_count(program));
    side->masks = PV_NEW(&space->arena, uint32_t, 2 * side->words);
    side->columns = PV_NEW(&space->arena, pv_column, program->input_count);
    side->views = PV_NEW(&space->arena, pv_input_view, program->input_count);
    if (space->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < program->input_count; i++) {
        const pv_input *input = &program->inputs[i];
        side->views[i].cell = find_cell(space, input);
        side->views[i].numbers = PV_NEW(&space->arena, double, 2 * (size_t)input->width);
        narrow(&space->cells[side->views[i].cell], input, &space->arena);
    }
    PV_TRY(pv_masker_new(rules, &side->masker, err));
    return pv_evaluator_new(rules, &side->evaluator, err);
}

pv_status pv_space_open(pv_space *space, const pv_rules *const *rules, size_t count,
                        pv_error *err) {
    size_t inputs = 0;
    for (size_t i = 0; i < count; i++) {
        inputs += pv_rules_program(rules[i])->input_count;
        find_ambiguous_keys(space, pv_rules_program(rules[i]));
    }
    space->blank = PV_NONE;
    space->cells = PV_NEW(&space->arena, pv_cell_range, inputs);
    space->row = PV_NEW(&space->arena, pv_cell_content, inputs);
    for (size_t i = 0; i < count; i++)
        PV_TRY(open_side(space, &space->sides[space->side_count++], rules[i], err));
    for (pv_space_side *side = space->sides; side < space->sides + count; side++) {
        for (size_t i = 0; i < side->program->input_count; i++) {
            const pv_input *input = &side->program->inputs[i];
            pv_input held = values_of(&space->cells[side->views[i].cell]);
            if (input->type == PV_INPUT_CATEGORY)
                side->views[i].positions = pv_match_values(&held, input, &space->arena);
        }
    }
    if (space->arena.failed) return pv_fail_memory(err);
    for (size_t i = 0; i < space->cell_count; i++) space->row[i] = pv_cell_plain(&space->cells[i]);
    pv_space_bind(space); // From here on the evaluators are always bound.
    return space->failed ? pv_fail_memory(err) : PV_OK;
}

void pv_space_free(pv_space *space) {
    pv_names_free(&space->ambiguous);
    for (pv_space_side *side = space->sides; side < space->sides + space->side_count; side++) {
        for (size_t i = 0; side->views && i < side->program->input_count; i++)
            pv_buffer_free(&side->views[i].text);
        pv_masker_free(side->masker);
        pv_evaluator_free(side->evaluator);
    }
    pv_arena_free(&space->arena);
}

// A null is the empty list in some stored programs, but a marker is missing in all.
static const pv_text missing_list = {"NA", 2};

static pv_column text_column(pv_input_view *view, const pv_cell_content *entry,
                             const bool missing[2], bool list) {
    pv_buffer_clear(&view->text);
    view->validity = 0;
    for (int row = 0; row < 2; row++) {
        bool valid = list || !missing[row];
        pv_text text = missing[row] ? missing_list : entry->text;
        if (list && !missing[row])
            pv_list_spell(text, &view->text);
        else if (valid)
            pv_buffer_add(&view->text, text.data, text.size);
        view->offsets[row + 1] = (int32_t)view->text.size;
        view->validity |= (uint8_t)(valid << row);
    }
    return (pv_column){.storage = PV_UTF8,
                       .length = 2,
                       .values = pv_buffer_string(&view->text),
                       .offsets = view->offsets,
                       .validity = &view->validity};
}

static pv_column make_column(const pv_space *space, pv_input_view *view, const pv_input *input) {
    const pv_cell_content *entry = &space->row[view->cell];
    bool missing[2] = {entry->missing, entry->missing || view->cell == space->blank};
    if (input->type == PV_INPUT_TEXT || input->type == PV_INPUT_LIST)
        return text_column(view, entry, missing, input->type == PV_INPUT_LIST);
    if (input->type == PV_INPUT_CATEGORY) {
        for (int row = 0; row < 2; row++)
            view->codes[row] = missing[row] ? -1 : view->positions[(size_t)entry->number];
        return (pv_column){.storage = PV_INT32, .length = 2, .values = view->codes};
    }
    for (size_t i = 0; i < 2 * (size_t)input->width; i++) {
        double number = i % input->width ? entry->rest : entry->number;
        view->numbers[i] = missing[i / input->width] ? NAN : number;
    }
    return (pv_column){
        .storage = PV_FLOAT64, .width = input->width, .length = 2, .values = view->numbers};
}

// The cell as a file would hold it.
static pv_shown written(const pv_cell_range *cell, const pv_cell_content *entry) {
    switch (cell->type) {
    case PV_INPUT_NUMBER: return pv_show_number(entry->number);
    case PV_INPUT_DATE: return pv_show_date(entry->number);
    case PV_INPUT_DATETIME: return pv_show_moment(entry->number);
    case PV_INPUT_BOOL: return pv_show_text(pv_text_of(entry->number != 0 ? "true" : "false"));
    case PV_INPUT_CATEGORY: return pv_show_text(cell->values[(size_t)entry->number]);
    default: return pv_show_text(entry->text);
    }
}

pv_shown pv_space_show(const pv_space *space, size_t side, uint32_t input) {
    const pv_input_view *view = &space->sides[side].views[input];
    const pv_cell_content *entry = &space->row[view->cell];
    if (!view->positions) return written(&space->cells[view->cell], entry);
    return pv_show_text(
        space->sides[side].program->inputs[input].values[view->positions[(size_t)entry->number]]);
}

// The solver knows nothing of cells that read one column as two types, so make them agree.
static bool match_twins(pv_space *space, size_t first, size_t second) {
    const pv_cell_range *cell = &space->cells[second], *twin = &space->cells[first];
    pv_cell_content *entry = &space->row[second], *other = &space->row[first];
    if (entry->missing || other->missing) return entry->missing == other->missing;
    pv_shown wanted = written(twin, other);
    if (strcmp(written(cell, entry).text, wanted.text) == 0) return true;
    if (cell->type == PV_INPUT_TEXT || cell->type == PV_INPUT_LIST) {
        entry->text = pv_arena_text(&space->arena, pv_text_of(wanted.text));
        if (!entry->text.data) *entry = pv_cell_plain(cell);
    } else if (cell->type == PV_INPUT_NUMBER) {
        entry->number = pv_parse_double(wanted.text, NULL);
    } else if (cell->type == PV_INPUT_CATEGORY) {
        for (size_t i = 0; i < cell->value_count; i++) {
            if (pv_text_equal(cell->values[i], pv_text_of(wanted.text))) entry->number = (double)i;
        }
    }
    return strcmp(written(cell, entry).text, wanted.text) == 0;
}

static void bind_side(pv_space *space, pv_space_side *side) {
    pv_error err;
    for (size_t i = 0; i < side->program->input_count; i++) {
        side->columns[i] = make_column(space, &side->views[i], &side->program->inputs[i]);
        space->failed |= side->views[i].text.failed;
    }
    space->failed = space->failed || pv_masker_bind(side->masker, side->columns, &err) != PV_OK ||
                    pv_evaluator_bind(side->evaluator, side->columns, &err) != PV_OK;
    side->fewest_avoided = SIZE_MAX;
}

bool pv_space_bind(pv_space *space) {
    bool twins_agree = true;
    for (size_t i = 0; i < space->cell_count; i++) {
        uint32_t twin = space->cells[i].twin;
        if (twin == PV_NONE) continue;
        twins_agree &= match_twins(space, twin, i) || match_twins(space, i, twin);
    }
    for (size_t i = 0; i < space->side_count; i++) bind_side(space, &space->sides[i]);
    space->masked = false;
    return twins_agree && !space->failed;
}

// The solver takes such a row to be possible, so this is often why a question stays open.
static void note_near_miss(pv_space *space) {
    size_t side = !space->sides[0].bad[0], count;
    if (!space->sides[side].bad[0] || space->sides[!side].bad[0]) return;
    pv_error err;
    space->failed = pv_masker_near_misses(space->sides[side].masker, 0, &space->near_miss, 1,
                                          &count, &err) != PV_OK;
    if (count) space->near_miss_side = side;
}

static void make_masks(pv_space *space) {
    if (space->masked || space->failed) return;
    space->masked = true;
    for (pv_space_side *side = space->sides; side < space->sides + space->side_count; side++) {
        side->bad[1] = 0;
        pv_masker_run(side->masker, 0, space->blank == PV_NONE ? 1 : 2, side->masks, side->bad);
    }
    note_near_miss(space);
}

bool pv_space_is_good(pv_space *space) {
    make_masks(space);
    for (size_t i = 0; i < space->side_count; i++)
        if (space->sides[i].bad[0] || space->sides[i].bad[1]) return false;
    return !space->failed;
}

const uint32_t *pv_space_mask(pv_space *space, size_t side, bool blanked) {
    make_masks(space);
    return space->sides[side].masks + blanked * space->sides[side].words;
}

static json_t *number_json(double number) {
    bool whole = number == floor(number) && fabs(number) < 0x1p53;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *entry_json(const pv_input *input, const pv_input_view *view,
                          const pv_cell_content *entry) {
    switch (input->type) {
    case PV_INPUT_BOOL: return json_boolean(entry->number != 0);
    case PV_INPUT_DATE: return pv_json_string(pv_show_date(entry->number).text);
    case PV_INPUT_DATETIME: return pv_json_string(pv_show_moment(entry->number).text);
    case PV_INPUT_CATEGORY:
        return pv_json_text(input->values[view->positions[(size_t)entry->number]]);
    case PV_INPUT_TEXT: return pv_json_text(entry->text);
    case PV_INPUT_LIST: {
        pv_buffer cell = {0};
        if (entry->text.size || input->flags & PV_INPUT_OPTIONAL) pv_list_spell(entry->text, &cell);
        json_t *text = cell.failed ? NULL : pv_json_string(pv_buffer_string(&cell));
        pv_buffer_free(&cell);
        return text;
    }
    case PV_INPUT_VECTOR:
    case PV_INPUT_IMAGE: {
        json_t *numbers = json_array();
        for (size_t i = 0; i < input->width; i++)
            numbers = pv_json_append(numbers, number_json(i ? entry->rest : entry->number));
        return numbers;
    }
    default: return number_json(entry->number);
    }
}

static json_t *add_inputs(const pv_space *space, size_t side, bool blanked, json_t *object) {
    const pv_program *program = space->sides[side].program;
    for (size_t i = 0; i < program->input_count; i++) {
        const pv_input *input = &program->inputs[i];
        const pv_input_view *view = &space->sides[side].views[i];
        const pv_cell_content *entry = &space->row[view->cell];
        bool missing = entry->missing || (blanked && view->cell == space->blank);
        json_t *value = !missing                       ? entry_json(input, view, entry)
                        : input->type == PV_INPUT_LIST ? pv_json_text(missing_list)
                                                       : json_null();
        object = pv_json_set(object, input->name, value);
    }
    return object;
}

json_t *pv_space_example(const pv_space *space, size_t side, bool blanked) {
    return add_inputs(space, side, blanked, json_object());
}

json_t *pv_space_joint_example(const pv_space *space) {
    return add_inputs(space, 1, false, pv_space_example(space, 0, false));
}
