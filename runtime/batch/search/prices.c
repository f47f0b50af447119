// Lagrangian relaxation. The widest caps are taken out, and a price is put on what each limits. The
// rest falls into pieces that the exact methods solve, and for any prices
//   best value <= best priced value + the sum of price * most
// If some piece is still too hard, the next widest caps are priced too, and at last the links go.
//
// A bundle method looks for the prices with the lowest bound. On many rows, some tens of rounds
// leave little of the gap.
#include "runtime/batch/search/bundle.h"
#include "runtime/batch/search/search.h"

enum { MOST_ROUNDS = 120, MOST_CUTS = 40, PATIENCE = 3, NARROWING = 8, MOST_ROWS_PER_SPREAD = 32 };

// One linear consequence of a cap. A spread is stood in for by two of its forms.
typedef struct priced_row {
    struct term {
        uint32_t form;
        double weight;
    } * terms;
    size_t term_count;
    double most;
    uint32_t next; // of the same cap
} priced_row;

typedef struct pricer {
    pv_contest *contest;
    pv_arena *arena;
    pv_part relaxed;
    double *values; // of `relaxed`
    // By cap: how many units it reads, and its first row. It is priced if it is wider than `kept`.
    double *widths, kept;
    uint32_t *first_row;
    double *form_widths;
    priced_row *rows; // one for each of the bundle's prices
    size_t row_count;
    pv_bundle bundle;
    double *cut_totals;        // cuts by forms
    size_t cut_room, row_room; // of the cuts, and of each one's excesses
    struct term *draft;
    double *totals, *prices; // by form
    double *cell_prices;
    int32_t *labels;
} pricer;

static bool measure_caps(pricer *p) {
    const pv_part *part = &p->contest->part;
    uint32_t *sizes = pv_part_type_sizes(part, p->arena);
    double *width = p->form_widths;
    for (size_t index = 0; sizes && index < part->cap_count; index++) {
        const pv_cap *cap = &part->caps[index];
        for (const pv_form *form = cap->forms; form < cap->forms + cap->form_count; form++) {
            for (size_t i = 0; i < form->count; i++)
                if (i == 0 || form->entries[i].type != form->entries[i - 1].type)
                    *width += sizes[form->entries[i].type];
            p->widths[index] += *width++;
        }
        p->first_row[index] = PV_NONE;
    }
    return sizes;
}

// False if there is nothing more to take out.
static bool relax_further(pricer *p) {
    const pv_part *part = &p->contest->part;
    pv_part *relaxed = &p->relaxed;
    if (!relaxed->cap_count) {
        bool had_links = relaxed->link_count;
        relaxed->link_count = 0;
        return had_links;
    }
    double widest = 0;
    for (size_t cap = 0; cap < part->cap_count; cap++)
        if (p->widths[cap] <= p->kept) widest = fmax(widest, p->widths[cap]);
    p->kept = widest / NARROWING - 0.5;
    relaxed->cap_count = 0;
    for (size_t cap = 0; cap < part->cap_count; cap++)
        if (p->widths[cap] <= p->kept) relaxed->caps[relaxed->cap_count++] = part->caps[cap];
    return true;
}

static double excess_of(const priced_row *row, const double *totals) {
    double excess = -row->most;
    for (size_t i = 0; i < row->term_count; i++)
        excess += row->terms[i].weight * totals[row->terms[i].form];
    return excess;
}

// Adds the cap's most broken row, if that is broken and new. `first` numbers its first form.
static void add_row(pricer *p, size_t index, uint32_t first) {
    const pv_cap *cap = &p->contest->part.caps[index];
    priced_row row = {p->draft, 1, cap->most, .next = p->first_row[index]};
    row.terms[0] = (struct term){first, 1};
    for (uint32_t form = first + 1; form < first + cap->form_count; form++) {
        if (cap->forms[form - first].spread != cap->forms[form - first - 1].spread) {
            row.terms[row.term_count++] = (struct term){form, cap->high_weight};
            row.terms[row.term_count++] = (struct term){form, -1};
        }
        struct term *ends = row.terms + row.term_count - 2;
        if (p->totals[form] > p->totals[ends[0].form]) ends[0].form = form;
        if (p->totals[form] < p->totals[ends[1].form]) ends[1].form = form;
    }
    if (excess_of(&row, p->totals) <= 0) return;
    for (uint32_t known = row.next, count = 1; known != PV_NONE; known = p->rows[known].next) {
        size_t same = 0;
        while (same < row.term_count && p->rows[known].terms[same].form == row.terms[same].form)
            same++;
        if (same == row.term_count || count++ == MOST_ROWS_PER_SPREAD) return;
    }
    // A price of one typical loss for one typical amount moves a good share of the units.
    double size = 0, response = 0;
    for (size_t i = 0; i < row.term_count; i++) {
        double amount = pv_form_typical(&cap->forms[row.terms[i].form - first]);
        size += p->form_widths[row.terms[i].form] * amount;
        response += p->form_widths[row.terms[i].form] * amount * amount;
    }
    row.most += 2 * pv_cap_slack(cap, size);
    row.terms = pv_arena_copy(p->arena, row.terms, row.term_count * sizeof *row.terms);
    pv_price *price = PV_PUSH(p->arena, p->bundle.prices, p->bundle.price_count);
    if (!row.terms || !price || !PV_PUSH(p->arena, p->rows, p->row_count)) return;
    price->scale = p->contest->typical / (response > 0 ? response : 1);
    p->rows[p->first_row[index] = (uint32_t)p->row_count - 1] = row;
}

// Adds the cut of the last labelling, in place of the lightest if there is no room. False when
// memory runs out.
static bool add_cut(pricer *p, double value) {
    pv_bundle *bundle = &p->bundle;
    size_t forms = p->contest->touches.form_count, place = bundle->cut_count;
    if (place < p->cut_room) {
        bundle->cut_count++;
    } else {
        for (size_t cut = place = 0; cut < p->cut_room; cut++)
            if (bundle->cuts[cut].weight < bundle->cuts[place].weight) place = cut;
    }
    bundle->cuts[place].value = value;
    bundle->cuts[place].weight = 0;
    memcpy(p->cut_totals + place * forms, p->totals, forms * sizeof *p->totals);
    if (p->row_count > p->row_room) {
        p->row_room = 2 * p->row_count;
        for (size_t cut = 0; cut < p->cut_room; cut++)
            bundle->cuts[cut].excess = PV_NEW(p->arena, double, p->row_room);
    }
    for (size_t cut = 0; cut < bundle->cut_count && !p->arena->failed; cut++)
        for (size_t row = 0; row < p->row_count; row++)
            bundle->cuts[cut].excess[row] = excess_of(&p->rows[row], p->cut_totals + cut * forms);
    return !p->arena->failed;
}

static void set_values(pricer *p) {
    const pv_part *part = &p->contest->part;
    memset(p->prices, 0, p->contest->touches.form_count * sizeof *p->prices);
    for (size_t row = 0; row < p->row_count; row++)
        for (const struct term *term = p->rows[row].terms;
             term < p->rows[row].terms + p->rows[row].term_count; term++)
            p->prices[term->form] += p->bundle.prices[row].price * term->weight;
    pv_touches_price(part, &p->contest->touches, p->prices, p->cell_prices);
    for (size_t index = 0; index < part->unit_count; index++) {
        const pv_unit *unit = &part->units[index];
        const double *prices = p->cell_prices + pv_cell_index(part, unit->type, 0);
        PV_EACH_LABEL (label, unit->mask, part->words)
            p->values[index * part->labels + (size_t)label] = unit->values[label] - prices[label];
    }
}

pv_status pv_search_prices(pv_contest *contest, pv_arena *arena, pv_pricing *pricing) {
    const pv_part *part = &contest->part;
    size_t forms = contest->touches.form_count;
    pricer p = {contest,
                arena,
                *part,
                .widths = PV_NEW(arena, double, part->cap_count),
                .kept = INFINITY,
                .first_row = PV_NEW(arena, uint32_t, part->cap_count),
                .form_widths = PV_NEW(arena, double, forms),
                .cut_room = forms < 1 << 17 ? MOST_CUTS : 4,
                .draft = PV_NEW(arena, struct term, 2 * forms),
                .totals = PV_NEW(arena, double, forms),
                .prices = PV_NEW(arena, double, forms),
                .cell_prices = PV_NEW(arena, double, part->type_count * part->labels),
                .labels = PV_NEW(arena, int32_t, part->unit_count)};
    p.values = pv_part_own_values(&p.relaxed, arena);
    p.relaxed.caps = PV_NEW(arena, pv_cap, part->cap_count);
    p.bundle.cuts = PV_NEW(arena, pv_plane, p.cut_room);
    p.cut_totals = PV_NEW(arena, double, p.cut_room *forms);
    pv_pricing best = {PV_NEW(arena, double, forms), PV_NEW(arena, int32_t, part->unit_count)};
    if (arena->failed || !measure_caps(&p)) return pv_fail_memory(contest->search.err);
    relax_further(&p);

    // On few units the bound stays rough, and CBC is quick.
    size_t rounds = part->unit_count < 10 * MOST_ROUNDS ? 20 + part->unit_count / 12 : MOST_ROUNDS;
    double lowest = INFINITY, until = pv_contest_time_after(contest, 0.7);
    for (size_t round = 0, stalled = 0; round < rounds && stalled < PATIENCE; round++) {
        if (pv_contest_is_settled(contest) || pv_now() > until) break;
        PV_TRY(pv_solving_show(&contest->search, -1));
        set_values(&p);
        pv_solution answer = {.labels = p.labels};
        PV_TRY(pv_solve_within(contest, &p.relaxed, PV_EFFORT_EXACT, &answer));
        if (answer.finding == PV_NONE_OBEYS) pv_contest_bound(contest, -INFINITY);
        if (answer.finding == PV_UNSUITED && relax_further(&p)) {
            p.bundle.step_size =
                0; // The cuts stay below the new function, but the centre is stale.
            continue;
        }
        if (answer.finding != PV_FOUND) break;

        pv_touches_total(part, &contest->touches, p.labels, p.totals);
        double value = pv_part_value(part, p.labels), bound = value + answer.doubt.score;
        for (size_t row = 0; row < p.row_count; row++)
            bound -= p.bundle.prices[row].price * excess_of(&p.rows[row], p.totals);
        pv_contest_offer(contest, p.labels);
        pv_contest_bound(contest, bound);
        if (bound < lowest) {
            lowest = bound;
            memcpy(best.prices, p.prices, forms * sizeof *p.prices);
            memcpy(best.labels, p.labels, part->unit_count * sizeof *p.labels);
            *pricing = best;
        }
        for (uint32_t cap = 0, form = 0; cap < part->cap_count;
             form += part->caps[cap++].form_count)
            if (p.widths[cap] > p.kept) add_row(&p, cap, form);
        if (arena->failed || !add_cut(&p, value)) return pv_fail_memory(contest->search.err);
        pv_bundle_step(&p.bundle, bound);
        if (p.bundle.predicted_fall < pv_contest_least_gain(contest)) break;
        stalled = p.bundle.predicted_fall < 1e-4 * contest->typical ? stalled + 1 : 0;
    }
    return PV_OK;
}
