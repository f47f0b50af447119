// Arrow arrays and plain columns mean what the same cells would in a file.
#include <criterion/criterion.h>
#include <errno.h>
#include <math.h>

#include "runtime/base/random.h"
#include "runtime/data/source.h"
#include "tests/unit/table_text.h"

typedef struct ArrowSchema schema;
typedef struct ArrowArray array;

#define BUFFERS(...)                                                                               \
    .buffers = (const void *[]){__VA_ARGS__}, .n_buffers = PV_COUNT(((const void *[]){__VA_ARGS__}))
#define OF(type, ...) ((const type[]){__VA_ARGS__})

static void release_schema(schema *self) {
    self->release = NULL;
}

static void release_array(array *self) {
    if (self->private_data) ++*(int *)self->private_data;
    self->release = NULL;
}

// Reads one column, called `a`, from the second row of its batch on.
static void expect_arrow(schema type, array cells, const char *fields, const char *expected) {
    type.name = "a";
    schema table = {.format = "+s",
                    .n_children = 1,
                    .children = (schema *[]){&type},
                    .release = release_schema};
    array batch = {.length = cells.length - 1,
                   .offset = 1,
                   BUFFERS(NULL),
                   .n_children = 1,
                   .children = (array *[]){&cells},
                   .release = release_array};
    pv_source *source;
    pv_error err;
    bool opened = pv_source_open_arrow("t", &table, &batch, NULL, &source, &err) == PV_OK;
    table_text_expect(opened ? table_text_read(source, fields, 1) : strdup(err.message), expected,
                      type.format);
}

#define TYPE(text) ((schema){.format = (text)})

Test(hosted, arrow_numbers) {
    array numbers = {
        .length = 4, .offset = 1, .null_count = 1, BUFFERS("\x17", OF(double, 9, 9, 3, 9, 1.234))};
    expect_arrow(TYPE("g"), numbers, "a:n? a:t? a:*",
                 "3|<3>|3 / missing|missing|missing / 1.234|<1.234>|1.234");
    expect_arrow(TYPE("g"), numbers, "a:n", "!t: row 2, column `a`: the value is missing");
    expect_arrow(TYPE("g"), numbers, "a:i?", "!row 3, column `a`: `1.234` is not a whole number");
    array wholes = {.length = 3, BUFFERS(NULL, OF(int64_t, 0, 1, INT64_MIN))};
    expect_arrow(TYPE("l"), wholes, "a:t a:*",
                 "<1>|<1> / <-9223372036854775808>|<-9223372036854775808>");
    wholes.length = 2;
    expect_arrow(TYPE("l"), wholes, "a:c=2,1,0 a:b", "1|true");
    expect_arrow(TYPE("f"), (array){.length = 2, BUFFERS(NULL, OF(float, 0, 0.1F))}, "a:c=0.1,0.2",
                 "0.1");
    expect_arrow(TYPE("e"), (array){.length = 2, BUFFERS(NULL, OF(uint16_t, 0, 0xC100))}, "a:n",
                 "-2.5");
    expect_arrow(TYPE("b"), (array){.length = 3, BUFFERS(NULL, "\x02")}, "a:b a:c=no,yes",
                 "true|yes / false|no");
    expect_arrow(TYPE("d:9,3"),
                 (array){.length = 3, BUFFERS(NULL, OF(int64_t, 0, 0, 1234, 0, -5, -1))}, "a:n",
                 "1.234 / -0.005");
    expect_arrow(TYPE("n"), (array){.length = 2}, "a:n? a:l?", "missing|missing");
}

Test(hosted, a_narrow_float_is_its_shortest_decimal) {
    expect_arrow(TYPE("f"), (array){.length = 2, BUFFERS(NULL, OF(float, 0, 0.7F))}, "a:n", "0.7");
    expect_arrow(TYPE("e"), (array){.length = 4, BUFFERS(NULL, OF(uint16_t, 0, 0x399A, 0x7BFF, 1))},
                 "a:n", "0.7 / 65500 / 6e-08");
    pv_random random = {5};
    for (int i = 0; i < 20000; i++) {
        uint32_t bits = (uint32_t)pv_random_bits(&random);
        float number;
        memcpy(&number, &bits, sizeof number);
        if (i % 2) number = (float)pv_random_below(&random, 100000) / 1000;
        char text[32] = "nan";
        for (int digits = 0; isfinite(number) && strtof(text, NULL) != number; digits++)
            snprintf(text, sizeof text, "%.*e", digits, number);
        if (isfinite(number) && pv_float_decimal(number) != strtod(text, NULL))
            cr_assert_fail("%s", text);
    }
}

Test(hosted, a_float_that_has_lost_digits_is_no_id) {
    expect_arrow(TYPE("g"), (array){.length = 3, BUFFERS(NULL, OF(double, 0, 4021, 7.3e18))}, "a:t",
                 "!row 2, column `a`: `7.3e+18` is a float where an id");
}

Test(hosted, each_cell_of_a_union_keeps_its_type) {
    array numbers = {.length = 2, BUFFERS(NULL, OF(double, 1.234, 4021))};
    array texts = {.length = 2, BUFFERS(NULL, OF(int32_t, 0, 4, 9), "50,5a set")};
    schema mixed = {.format = "+ud:3,5,7",
                    .n_children = 3,
                    .children = (schema *[]){&TYPE("g"), &TYPE("u"),
                                             &(schema){.format = "u", .name = "unreadable"}}};
    array cells = {.length = 4,
                   BUFFERS("\3\3\5\3\7\1", OF(int32_t, 0, 0, 0, 1, 1, 0)),
                   .n_children = 3,
                   .children = (array *[]){&numbers, &texts, &texts}};
    expect_arrow(mixed, cells, "a:n a:t", "1.234|<1.234> / 50.5|<50,5> / 4021|<4021>");
    cells.length = 5;
    expect_arrow(mixed, cells, "a:t?", "!row 4, column `a`: a set cannot be read");
    cells.offset = 4;
    cells.length = 2;
    expect_arrow(mixed, cells, "a:t?", "!out of range");
}

static schema extension(schema storage, const char *name, const char *details, char *room) {
    const char *texts[] = {"ARROW:extension:name", name, "ARROW:extension:metadata", details};
    storage.metadata = memcpy(room, &(int32_t){2}, sizeof(int32_t));
    for (size_t i = 0, at = sizeof(int32_t); i < PV_COUNT(texts); i++) {
        int32_t size = (int32_t)strlen(texts[i]);
        memcpy(room + at, &size, sizeof size);
        memcpy(room + at + sizeof size, texts[i], (size_t)size);
        at += sizeof size + (size_t)size;
    }
    return storage;
}

Test(hosted, an_extension_type_is_more_than_its_storage) {
    char room[256];
    expect_arrow(extension(TYPE("l"), "pandas.period", "", room),
                 (array){.length = 2, BUFFERS(NULL, OF(int64_t, 0, 54))}, "a:i",
                 "!the Arrow type `pandas.period`");
    array json = {.length = 3, BUFFERS(NULL, OF(int32_t, 0, 0, 11, 14), "[\n\"\\u00e9\"]\"x\"")};
    expect_arrow(extension(TYPE("u"), "arrow.json", "", room), json, "a:l", "<é> / <x>");
    array bytes = {.length = 12, BUFFERS(NULL, "......\1\2\3\4\5\6")};
    array rows = {.length = 2, BUFFERS(NULL), .n_children = 1, .children = (array *[]){&bytes}};
    schema flat = {.format = "+w:6", .n_children = 1, .children = (schema *[]){&TYPE("C")}};
    const char *tensor = "arrow.fixed_shape_tensor";
    expect_arrow(extension(flat, tensor, "{\"shape\":[1,3,2]}", room), rows, "a:p",
                 "[1, 2, 3, 4, 5, 6]");
    expect_arrow(extension(flat, tensor, "{\"shape\":[2,1,3]}", room), rows, "a:p",
                 "!channels come last");
    expect_arrow(extension(flat, tensor, "{\"shape\":[1,3,2],\"permutation\":[0,2,1]}", room), rows,
                 "a:p", "!permutation");
}

Test(hosted, arrow_text_and_dates) {
    array words = {.length = 3, BUFFERS(NULL, OF(int32_t, 0, 1, 7, 9), "x NorthNA")};
    expect_arrow(TYPE("u"), words, "a:c?=north,south", "north / missing");
    schema coded = {.format = "c", .dictionary = &TYPE("u")};
    expect_arrow(coded, (array){.length = 3, BUFFERS(NULL, "\0\1\0"), .dictionary = &words}, "a:t",
                 "< North> / <x>");
    array digits = {.length = 1, BUFFERS(NULL, OF(int8_t, 7))};
    expect_arrow((schema){.format = "c", .dictionary = &TYPE("c")},
                 (array){.length = 2, BUFFERS(NULL, "\0\0"), .dictionary = &digits}, "a:*", "<7>");
    expect_arrow(coded, (array){.length = 2, BUFFERS(NULL, "\0\3"), .dictionary = &words}, "a:t?",
                 "!out of range");
    expect_arrow(TYPE("u"), (array){.length = 2, BUFFERS(NULL, OF(int32_t, 0, 0, 1), "\xE9")},
                 "a:t", "!not valid UTF-8");
    const int32_t views[] = {0, 0, 0, 0, 2, 'h' | 'i' << 8, 0, 0, 13, 0, 0, 2};
    expect_arrow(TYPE("vu"),
                 (array){.length = 3, BUFFERS(NULL, views, "--thirteen long", OF(int64_t, 15))},
                 "a:t", "<hi> / <thirteen long>");
    expect_arrow(TYPE("tdD"), (array){.length = 2, BUFFERS(NULL, OF(int32_t, 0, -1))}, "a:d a:*",
                 "1969-12-31|1969-12-31");
    array moments = {.length = 2, BUFFERS(NULL, OF(int64_t, 0, -1000))};
    expect_arrow(TYPE("tsu:"), moments, "a:d", "1969-12-31");
    expect_arrow(TYPE("tsu:+01:00"), moments, "a:d", "1970-01-01");
    expect_arrow(TYPE("tsu:Etc/GMT-1"), moments, "a:d a:t",
                 "1970-01-01|<1970-01-01 00:59:59.999+01:00>");
    expect_arrow(TYPE("tsu:GMT"), moments, "a:d", "1969-12-31");
    expect_arrow(TYPE("tsm:Europe/Oslo"), moments, "a:m a:*",
                 "1969-12-31 23:59:59|1969-12-31 23:59:59");
    expect_arrow(TYPE("tsu:Europe/Oslo"), moments, "a:d", "!depend on its time zone");
    expect_arrow(TYPE("u"), moments, "a:t", "!does not fit its schema");
}

Test(hosted, arrow_lists) {
    array words = {.length = 2, BUFFERS(NULL, OF(int32_t, 0, 1, 2), "xy")};
    array lists = {.length = 3,
                   BUFFERS(NULL, OF(int32_t, 0, 0, 2, 2)),
                   .n_children = 1,
                   .children = (array *[]){&words}};
    expect_arrow((schema){.format = "+l", .n_children = 1, .children = (schema *[]){&TYPE("u")}},
                 lists, "a:l", "<x><y> / empty");
    array bytes = {
        .length = 9, .offset = 1, BUFFERS(NULL, OF(uint8_t, 0, 0, 0, 0, 1, 2, 3, 4, 5, 200))};
    array rows = {.length = 3, BUFFERS(NULL), .n_children = 1, .children = (array *[]){&bytes}};
    schema vector = {.format = "+w:3", .n_children = 1, .children = (schema *[]){&TYPE("C")}};
    expect_arrow(vector, rows, "a:v", "[1, 2, 3] / [4, 5, 200]");
    expect_arrow(vector, rows, "a:l", "<1><2><3> / <4><5><200>");
    expect_arrow(vector, rows, "a:v%", "!row 2, column `a`: `200` is outside");
    rows.null_count = 1;
    rows.buffers[0] = "\x03";
    expect_arrow(vector, rows, "a:v?", "[1, 2, 3] / [missing, missing, missing]");
}

typedef struct feed {
    int given, released, failure;
    schema column, *columns[1];
    array cells, *children[1];
} feed;

static int give_schema(struct ArrowArrayStream *stream, schema *out) {
    feed *self = stream->private_data;
    *out = (schema){
        .format = "+s", .n_children = 1, .children = self->columns, .release = release_schema};
    return 0;
}

static int give_batch(struct ArrowArrayStream *stream, array *out) {
    feed *self = stream->private_data;
    *out = (array){0};
    if (self->given == 3) return self->failure;
    *out = (array){.length = self->given++,
                   .n_children = 1,
                   .children = self->children,
                   .release = release_array,
                   .private_data = &self->released};
    return 0;
}

static const char *give_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the disk is on fire";
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

Test(hosted, a_stream_gets_all_its_batches_back) {
    for (int failure = 0; failure <= EIO; failure += EIO) {
        feed state = {.failure = failure,
                      .column = {.format = "C", .name = "a"},
                      .columns = {&state.column},
                      .cells = {.length = 2, BUFFERS(NULL, "\1\2")},
                      .children = {&state.cells}};
        struct ArrowArrayStream stream = {give_schema, give_batch, give_error, release_stream,
                                          &state};
        pv_source *source;
        pv_error err;
        bool opened = pv_source_open_arrow_stream("t", &stream, NULL, &source, &err) == PV_OK;
        table_text_expect(opened ? table_text_read(source, "a:i", 2) : strdup(err.message),
                          failure ? "!on fire" : "1 / 1 / 2", "stream");
        cr_expect_eq(state.released, 3);
    }
}

Test(hosted, plain_columns) {
    const pv_column words = {
        .storage = PV_UTF8, .length = 2, .values = "northsouth", .offsets = OF(int32_t, 0, 5, 10)};
    pv_column columns[] = {
        {.storage = PV_FLOAT64, .length = 2, .offset = 1, .values = OF(double, 9, 1, NAN)},
        {.storage = PV_INT8, .length = 2, .values = OF(int8_t, 1, -1), .dictionary = &words},
        {.storage = PV_FLOAT32, .length = 2, .width = 3, .values = OF(float, 1, 2, 3, 4, 5, 6)},
        {.storage = PV_LIST, .length = 2, .values = &words, .offsets = OF(int32_t, 0, 2, 2)}};
    const char *names[] = {"Day", "site", "v", "l"};
    pv_source *source;
    pv_error err;
    cr_assert_eq(pv_source_open_columns("t", names, columns, 4, NULL, &source, &err), PV_OK);
    table_text_expect(table_text_read(source, "day:d? site:c?=north,south v:v l:l", 1),
                      "1970-01-02|south|[1, 2, 3]|<north><south> / missing|missing|[4, 5, 6]|empty",
                      "plain");
    columns[1].length = 1;
    cr_assert_eq(pv_source_open_columns("t", names, columns, 4, NULL, &source, &err),
                 PV_ERROR_USAGE);
    cr_expect_str_eq(err.message, "column `site` has 1 row, but the first has 2");
}

Test(hosted, a_vector_from_numbered_columns) {
    const pv_column columns[] = {{PV_FLOAT64, 1, 2, .values = OF(double, 1, 4)},
                                 {PV_FLOAT32, 1, 2, .values = OF(float, 0.7F, 5)},
                                 {PV_INT8, 1, 2, .values = OF(int8_t, 3, 6)}};
    pv_source *source;
    pv_error err;
    const char *names[] = {"v0", "v1", "v2"};
    cr_assert_eq(pv_source_open_columns("t", names, columns, 3, NULL, &source, &err), PV_OK);
    table_text_expect(table_text_read(source, "v:v%", 1), "[1, 0.7, 3] / [4, 5, 6]", "numbered");
}
