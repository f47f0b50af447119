// Puts into words what machine/near_miss.c finds.
#include "runtime/rules/near_miss.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "runtime/rules/loaded.h"
#include "runtime/rules/machine/machine.h"

// The index holds a name folded, and one that was split as its pieces.
static pv_shown show_name(const pv_item_miss *miss) {
    char text[2 * PV_LONGEST_NAMED];
    size_t size = 0;
    bool capitals = miss->how == PV_ITEM_CODE;
    for (const char *at = miss->name.data; at < miss->name.data + miss->name.size; at++) {
        if (*at == *PV_ITEM_START) {
            text[size++] = ',';
            text[size++] = ' ';
        } else {
            text[size++] = (char)(capitals ? toupper((unsigned char)*at) : *at);
        }
    }
    return pv_show_text((pv_text){text, size});
}

pv_status pv_masker_near_misses(pv_masker *masker, size_t row, pv_near_miss *found, size_t most,
                                size_t *count, pv_error *err) {
    pv_scratch *machine;
    *count = 0;
    PV_TRY(pv_masker_machine(masker, &machine, err));
    const pv_plan *plan = machine->plan;
    for (uint32_t input = 0; input < plan->input_count; input++) {
        if (plan->sources.at[input].named == PV_NONE) continue;
        pv_text rest = pv_cell_text(machine, input, row, machine->list_room);
        pv_item_miss miss;
        while (rest.data && *count < most && pv_next_near_miss(machine, input, &rest, &miss)) {
            pv_near_miss_kind kind = miss.how == PV_ITEM_WORDS   ? PV_MISS_WORD
                                     : miss.how == PV_ITEM_CODE  ? PV_MISS_CODE
                                     : miss.how == PV_ITEM_PLAIN ? PV_MISS_MARKS
                                                                 : PV_MISS_SPLIT;
            found[(*count)++] = (pv_near_miss){kind, &plan->inputs[input], pv_show_text(miss.item),
                                               show_name(&miss)};
        }
    }
    return PV_OK;
}

const char *pv_near_miss_fault(const pv_near_miss *miss, pv_arena *arena) {
    if (miss->kind == PV_MISS_SPLIT)
        return pv_arena_printf(arena,
                               "the rules look for `%s` as one item, but here it is split at its "
                               "comma, so they would miss it",
                               miss->name.text);
    if (miss->kind == PV_MISS_MARKS)
        return pv_arena_printf(arena,
                               "`%s` has another kind of apostrophe, quote or dash than the rules' "
                               "`%s`, so they would miss it",
                               miss->item.text, miss->name.text);
    if (strcasecmp(miss->item.text, miss->name.text) == 0)
        return pv_arena_printf(arena,
                               "the rules write the code `%s` with a dot, so they would miss it",
                               miss->item.text);
    return pv_arena_printf(
        arena, "`%s` %s `%s`, but the rules look for that as a whole item, so they would miss it",
        miss->item.text, miss->kind == PV_MISS_CODE ? "extends the code" : "holds",
        miss->name.text);
}

const char *pv_near_miss_mend(const pv_near_miss *miss, pv_arena *arena) {
    if (miss->kind == PV_MISS_SPLIT)
        return pv_arena_printf(arena, "put that item in quotes, as in [\"%s\", \"another\"]",
                               miss->name.text);
    if (miss->kind == PV_MISS_MARKS)
        return pv_arena_printf(arena,
                               "type it alike in both, or have the rules name both spellings");
    pv_shown list = pv_show_text(pv_text_of(miss->input->name));
    bool code = miss->kind == PV_MISS_CODE;
    const char *finder = code ? "has_code" : "has_word";
    return pv_arena_printf(
        arena,
        "add `use lists`, and wherever a rule looks for it write `%s(%s, \"%s\")`, or for a set "
        "`any x in SET: %s(%s, x)` (%s); or give the item as an `alias`; or, if it is another "
        "thing, declare `%s: list whole`",
        finder, list.text, miss->name.text, finder, list.text,
        code ? "`has_word` finds words" : "`has_code` finds codes", list.text);
}

pv_status pv_masker_fail_row(pv_masker *masker, size_t row, const char *data_name, uint64_t number,
                             pv_error *err) {
    pv_near_miss miss;
    size_t count;
    PV_TRY(pv_masker_near_misses(masker, row, &miss, 1, &count, err));
    pv_arena arena = {0};
    // A reader has already stopped at any cell that it could not read.
    const char *fault = data_name
                            ? "the rules could not be judged, because a pattern reached its "
                              "work limit or a text is too long"
                            : "the row is bad: a required text is missing, a list has an item "
                              "that it may not hold, or a pattern reached its work limit";
    const char *mend = data_name ? "--bad-rows skip goes on without such rows" : NULL;
    if (count) {
        fault = pv_near_miss_fault(&miss, &arena);
        mend = pv_near_miss_mend(&miss, &arena);
    }
    if (arena.failed) {
        pv_arena_free(&arena);
        return pv_fail_memory(err);
    }
    pv_error_set(err, PV_ERROR_DATA, "%s%s%s", fault, mend ? "; " : "", mend ? mend : "");
    if (count)
        pv_error_prefix(err, "column `%s`: ", pv_show_text(pv_text_of(miss.input->header)).text);
    if (data_name)
        pv_error_prefix(err, "%s: row %" PRIu64 "%s", data_name, number, count ? ", " : ": ");
    pv_arena_free(&arena);
    return PV_ERROR_DATA;
}
