// Long files and many threads: seeded round trips, late surprises, and the limits.
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <zlib.h>

#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/data/format.h"
#include "tests/unit/table_text.h"

static pv_text text_of(const pv_buffer *buffer) {
    return (pv_text){pv_buffer_string(buffer), buffer->size};
}

static void repeat(pv_buffer *out, const char *text, size_t times) {
    for (size_t size = strlen(text); times; times--) pv_buffer_add(out, text, size);
}

static void add_awkward_cell(pv_random *random, pv_buffer *file, pv_buffer *expected) {
    static const char *const parts[] = {"a", "é", " ", ",", "\"", "\n", "\r\n", ";", "12"};
    pv_buffer_puts(file, "\"x");
    pv_buffer_puts(expected, "<x");
    for (size_t count = pv_random_below(random, 12); count; count--) {
        const char *part = parts[pv_random_below(random, PV_COUNT(parts))];
        repeat(file, part, *part == '"' ? 2 : 1);
        pv_buffer_puts(expected, part);
    }
    pv_buffer_puts(file, "\"");
    pv_buffer_puts(expected, ">");
}

Test(streams, any_kernel_and_thread_count_reads_back_what_was_written) {
    for (uint64_t seed = 0; seed < 6; seed++) {
        pv_random random = {seed};
        pv_buffer file = {0}, expected = {0};
        const char *ending = (const char *[]){"\n", "\r\n", "\r"}[seed % 3];
        pv_buffer_printf(&file, "whole,site,note%s", ending);
        for (size_t row = 0; row < 30000; row++) {
            long whole = (long)(pv_random_bits(&random) >> (30 + pv_random_below(&random, 34)));
            whole *= pv_random_below(&random, 4) ? 1 : -1;
            const char *site =
                pv_random_below(&random, 2) ? "north" : "a_name_of_more_than_three_words";
            pv_buffer_printf(&file, row < 20000 ? "%ld,%s," : "%ld,\"%s\",", whole, site);
            pv_buffer_printf(&expected, "%s%ld|%s|", row ? " / " : "", whole, site);
            if (row / 10000 == 1)
                add_awkward_cell(&random, &file, &expected);
            else
                pv_buffer_puts(&expected, "missing");
            pv_buffer_puts(&file, ending);
        }
        pv_source *source;
        pv_error err;
        cr_assert_eq(pv_source_open_bytes("f", text_of(&file), NULL, &source, &err), PV_OK);
        if (seed % 2) source->kernels = &pv_reader_portable;
        const char *fields = "whole:i site:c=north,a_name_of_more_than_three_words note:t?";
        table_text_expect(table_text_read(source, fields, 1 + seed), expected.data, ending);
        pv_buffer_free(&file);
        pv_buffer_free(&expected);
    }
}

Test(streams, numbers_get_the_same_bits_as_from_strtod) {
    pv_random random = {7};
    for (int i = 0; i < 200000; i++) {
        char text[64];
        double drawn = ldexp((double)(pv_random_bits(&random) >> 11),
                             (int)pv_random_below(&random, 140) - 120);
        int digits = (int)pv_random_below(&random, 22);
        if (i % 2)
            snprintf(text, sizeof text, "%.*f", digits, drawn);
        else
            snprintf(text, sizeof text, "%.*e", digits, -drawn);
        double wanted = strtod(text, NULL), quick = wanted, slow;
        if (!pv_number_read_plain(pv_text_of(text), '.', &quick)) quick = wanted;
        if (pv_number_read(pv_text_of(text), PV_MARK_POINT, &slow) || slow != wanted ||
            quick != wanted)
            cr_assert_fail("%s", text);
    }
}

Test(streams, kernels_read_short_numbers_as_strtod_does) {
    pv_random random = {3};
    pv_cell_writer writer = {0};
    enum { ROWS = 100000 };
    static double numbers[ROWS];
    pv_cells cells;
    cr_assert(pv_cell_writer_begin(&writer, ROWS));
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t size = pv_random_below(&random, 10); size; size--)
            pv_buffer_add(&writer.text, &"01234567890123456789...-:/"[pv_random_below(&random, 26)],
                          1);
        pv_cell_writer_put(&writer, (pv_text){0});
    }
    cr_assert(pv_cell_writer_end(&writer, 1, &cells));
    for (int best = 0; best < 2; best++) {
        (best ? pv_reader_kernels_best() : &pv_reader_portable)
            ->read_short_numbers(&cells, '.', -INFINITY, INFINITY, numbers);
        for (size_t row = 0; row < ROWS; row++) {
            pv_text cell = pv_cell_at(&cells, row);
            char text[16] = {0}, *end;
            double wanted = strtod(memcpy(text, cell.data, cell.size), &end);
            bool readable = cell.size && cell.size <= 8 && !*end;
            if (readable ? numbers[row] != wanted : !isnan(numbers[row]))
                cr_assert_fail("%s", text);
        }
    }
    pv_cell_writer_free(&writer);
}

static void expect_after(const char *start, const char *usual, size_t times, const char *end,
                         const char *fields, const char *expected) {
    pv_buffer file = {0};
    pv_buffer_puts(&file, start);
    repeat(&file, usual, times);
    pv_buffer_puts(&file, end);
    table_text_expect(table_text_of_bytes(text_of(&file), fields, NULL, 3), expected, end);
    pv_buffer_free(&file);
}

Test(streams, what_is_detected_early_is_still_checked_a_million_rows_later) {
    enum { ROWS = 1000000 };
    expect_after(
        "a;b\n1,5;x\n", "2;x\n", ROWS, "2.5;x\n", "a:n",
        "!row 1000002 (line 1000003), column `a`: `2.5` is not written with a decimal comma");
    expect_after("a;b\n", "2000;x\n", ROWS, "1.234;x\n", "a:n",
                 "!row 1000001 (line 1000002), column `a`: `1.234` could be");
    expect_after(
        "a\n13/01/2026\n", "2026-01-01\n", ROWS, "01/13/2026\n", "a:*",
        "!row 1000002 (line 1000003), column `a`: `01/13/2026` is not written with the day first");
    expect_after("a,b\n", "1,2\n", ROWS, "1;2\n", "a:n",
                 "!row 1000001 (line 1000002): this row has 1 cell");
    expect_after("a,b\n1,é\n", "1,2\n", ROWS, "1,caf\xE9s\n", "a:n",
                 "!line 1000003: the byte 0xE9 is not valid");
    expect_after("", "{\"a\":1}\n", ROWS, "{\"a\":1,\"b\":\"x\"}\n", "a:n b:n?",
                 "!row 1000001 (line 1000001), column `b`");
}

Test(streams, late_evidence_is_used) {
    expect_after(
        "a\n5%\n", "0\n", 50000, "45\n", "a:n",
        "!row 50002 (line 50003), column `a`: `45` is not a percentage, unlike the cell in row 1");
    expect_after("a\n", "2026-03-01\n", 50000, "2026-03-01 08:00\n", "a:*",
                 "!00:00:00 / 2026-03-01 08:00:00");
    expect_after("a\n", "03/04/2026\n", 50000, "13/04/2026\n", "a:d", "!2026-04-03 / 2026-04-13");
    expect_after("a\n007\n1.50\nNA\n-3\n", "8\n", 50000, "x\n", "a:*",
                 "!<007> / <1.50> / <NA> / <-3> / <8> / <8>");
    expect_after("a\nx\n", "8\n", 50000, "1.50\n", "a:*", "!<8> / <1.50>");
}

Test(streams, the_first_of_many_faults_is_the_one_reported) {
    expect_after("a,b\n1,1\n1,x\n", "y,1\n", 100000, "\"\n", "a:n b:n",
                 "!row 2 (line 3), column `b`");
}

Test(streams, comments_are_found_wherever_a_read_ends) {
    pv_buffer file = {0}, expected = {0};
    pv_buffer_puts(&file, "a\r\n");
    for (int row = 0; row < 40000; row++) {
        pv_buffer_printf(&file, "%s%d\r\n", row % 3 ? "--- \"note\r\n" : "", -row - 1);
        pv_buffer_printf(&expected, "%s%d", row ? " / " : "", -row - 1);
    }
    pv_read_options options = {.comment = "---"};
    table_text_expect(table_text_of_bytes(text_of(&file), "a:i", &options, 2), expected.data,
                      "comments");
    pv_buffer_free(&file);
    pv_buffer_free(&expected);
}

Test(streams, limits) {
    expect_after("a,b\n1,", "xxxxxxxx", 1 << 17, "x\n", "a:n",
                 "!column `b`: this cell is longer than the limit of 1 MB");
    expect_after("a,b\n1,2\n1,\"", "xxxxxxx\n", 3 << 20, "", "a:n",
                 "!line 3: this row is longer than the limit of 16 MB");
    expect_after("", "xxxxxxxx", 3 << 20, "", "a:n", "!the limit of 16 MB");
    expect_after("", "a,", 300000, "a\n", "a:n", "!more columns than the limit of 300,000");
    expect_after("{\"a\":", "[", 100000, "\n", "a:n", "!nested deeper than the limit of 64");
    expect_after("{\"a\":\"", "xxxxxxxx", 1 << 17, "x\"}\n", "a:t", "!the limit of 1 MB");
}

static void add_gzipped(pv_buffer *out, pv_text text) {
    z_stream zlib = {.next_in = (Bytef *)text.data, .avail_in = (uInt)text.size};
    cr_assert_eq(deflateInit2(&zlib, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
    zlib.avail_out = (uInt)deflateBound(&zlib, text.size);
    zlib.next_out = (Bytef *)pv_buffer_room(out, zlib.avail_out);
    cr_assert_eq(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    out->size += zlib.total_out;
    deflateEnd(&zlib);
}

Test(streams, gzip_in_several_members_is_whole_or_refused) {
    pv_buffer file = {0};
    add_gzipped(&file, pv_text_of("a\n1\n2"));
    size_t first = file.size;
    add_gzipped(&file, pv_text_of("3\n"));
    table_text_expect(table_text_of_bytes(text_of(&file), "a:n", NULL, 1), "1 / 23", "whole");
    for (size_t size = 2; size < file.size; size++) {
        if (size != first)
            table_text_expect(table_text_of_bytes((pv_text){file.data, size}, "a:n", NULL, 1),
                              "!cut short", "cut");
    }
    file.data[file.size - 6] ^= 1;
    table_text_expect(table_text_of_bytes(text_of(&file), "a:n", NULL, 1), "!damaged", "changed");
    pv_buffer_free(&file);
}
