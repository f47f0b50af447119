// Gets masks from compiled rules with nothing but dlopen and <proviso/rules.h>.
#include <dlfcn.h>
#include <proviso/rules.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 5, WORDS = 1 };

// Five synthetic parcels, a column at a time, in Arrow's layout.
static const double kilos[ROWS] = {2, 0.4, 40, 22, -3};
static const char contents[] = "BooksLITHIUM cellsCar batteryTea";
static const int32_t content_offsets[ROWS + 1] = {0, 5, 18, 29, 29, 32};
static const uint8_t content_is_known[] = {0x17};     // all but the fourth
static const int32_t regions[ROWS] = {0, 0, 1, 0, 1}; // positions among the declared values

static const char *const names[] = {"kilos", "contents", "region"};
static const pv_column columns[] = {
    {.storage = PV_FLOAT64, .length = ROWS, .values = kilos},
    {.storage = PV_UTF8,
     .length = ROWS,
     .values = contents,
     .offsets = content_offsets,
     .validity = content_is_known},
    {.storage = PV_INT32, .length = ROWS, .values = regions},
};
enum { COLUMNS = sizeof columns / sizeof columns[0] };

// Rules change, so make sure that these still ask for what this program has.
static const char *check_rules(const pv_descriptor *rules) {
    if (rules->version != PV_DESCRIPTOR_VERSION) return "the rules are of another version";
    if (rules->input_count != COLUMNS) return "the rules have other inputs";
    for (size_t i = 0; i < COLUMNS; i++)
        if (strcmp(rules->inputs[i].name, names[i]) != 0) return "the rules have other inputs";
    for (size_t i = 0; i < rules->rule_count; i++)
        if (rules->rules[i].kinds & PV_RULE_BATCH) return "masks alone cannot keep a batch rule";
    return NULL;
}

static void print_row(const pv_descriptor *rules, const uint32_t *mask, int bad) {
    size_t allowed = 0;
    for (size_t k = 0; k < rules->label_count; k++) {
        if (!(mask[k / 32] >> k % 32 & 1)) continue;
        printf(" %s", rules->labels[k].data);
        allowed++;
    }
    if (bad)
        printf(" (bad row)");
    else if (!allowed)
        printf(" (%s)", rules->fallback.data ? rules->fallback.data : "nothing allowed");
    printf("\n");
}

static int fail(const char *message) {
    fprintf(stderr, "host: %s\n", message);
    return 2;
}

int main(int count, char **arguments) {
    if (count != 2) return fail("usage: host ./RULES.so");
    void *library = dlopen(arguments[1], RTLD_NOW);
    pv_descriptor_fn *describe =
        library ? (pv_descriptor_fn *)dlsym(library, PV_DESCRIPTOR_SYMBOL) : NULL;
    if (!describe) return fail(dlerror());
    const pv_descriptor *rules = describe();
    const char *problem = check_rules(rules);
    if (problem) return fail(problem);

    uint32_t masks[ROWS][WORDS];
    uint8_t bad[ROWS];
    pv_scratch *scratch;
    pv_error err;
    pv_status status = rules->scratch_new(&scratch, &err);
    if (status == PV_OK) status = rules->bind(scratch, columns, COLUMNS, &err);
    if (status == PV_OK) status = rules->mask(scratch, 0, ROWS, masks[0], WORDS, bad, &err);
    rules->scratch_free(scratch);
    if (status != PV_OK) return fail(err.message);

    for (size_t row = 0; row < ROWS; row++) {
        printf("parcel %zu:", row + 1);
        print_row(rules, masks[row], bad[row]);
    }
    dlclose(library);
    return 0;
}
