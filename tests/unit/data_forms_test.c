// Files as people save them: each gives the right cells, or a message that says what to do.
#include <criterion/criterion.h>

#include "runtime/base/text.h"
#include "tests/unit/table_text.h"

typedef struct form {
    const char *fields, *file, *expected;
    pv_read_options options;
} form;

#define FORM(...) ((form){__VA_ARGS__, .options.lookup = false})
#define CHECK(...) check((const form[]){__VA_ARGS__, FORM(NULL, NULL, NULL)})

static void check(const form *forms) {
    for (; forms->file; forms++) {
        char *text =
            table_text_of_bytes(pv_text_of(forms->file), forms->fields, &forms->options, 1);
        table_text_expect(text, forms->expected, forms->file);
    }
}

static const char people[] = "age:i site:c=north,south", both[] = "30|north / 41|south";

Test(forms, delimiters_and_line_ends) {
    CHECK(
        FORM(people, "age,site\n30,north\n41,south\n", both),
        FORM(people, "age;site\r\n30;north\r\n41;south\r\n", both),
        FORM(people, "age\tsite\r30\tnorth\r41\tsouth", both),
        FORM(people, "age|site\n30|north\r\n41|south\r\r\n", both),
        FORM(people, "\xEF\xBB\xBFsep=:\r\nage:site\n30:north\n41:south\n\x1A", both),
        FORM(people, "\"age\", \"site\"\n\"30\", \"north\" \n41,south\n", both),
        FORM(people, "age site\n30 north\n41 south\n", both, .options.delimiter = "space"),
        FORM(people, "age site\n30 north\n", "!give --delimiter"),
        FORM("a:t", "a,b;c\nx,y;z\n", "!could be a comma or a semicolon"),
        FORM("a:l b:i", "a,b\nx;y,1\nx;y,2\n", "<x><y>|1 / <x><y>|2"),
        FORM("drugs:l", "drugs\nx;y\nz;w\n", "<x><y> / <z><w>"),
        FORM("dose:n", "dose\n1,5\n2,5\n", "!row 1 (line 2): this row has 2 cells"),
        FORM("a:t b:t", "a\tb\n5\" nail\t\"x\"\n6\" nail\ty\n", "<5\" nail>|<x> / <6\" nail>|<y>"));
}

Test(forms, titles_padding_and_indexes) {
    CHECK(
        FORM(people, "Patients\n\nage,site\n30,north\n41,south\n", both),
        FORM(people, "Patients, March;;\n;;\nage;site;\n30;north;\n;;\n41;south;\n;;\n", both),
        FORM(people, "Exported,2026-03-01,\nid,age,site\n1,30,north\n2,41,south\n", both),
        FORM(people, "# made by a, b, c\nage,site\n30,north\n41,south\n", both),
        FORM(people, "\n\nage,site\n\n30,north\n  \n41,south\n\n\n", both),
        FORM(people, "age,site\n30,north,\n41,south,\n", both),
        FORM(people, "age,site,,\n30,north,,\n41,south\n", both),
        FORM(people, ",age,site\n0,30,north\n1,41,south\n", both),
        FORM(people, "age,site\n30,north\n41,south\n5,north,\n", "!row 3 (line 4): this row has 3"),
        FORM(people, "age,site,\n30,north,\n41,south,x\n", "!row 2 (line 3): this row has 3"),
        FORM("a:n? b:n?", "a,b\n1,2\n,\n\n3,4\n", "1|2 / missing|missing / 3|4"),
        FORM("a:n? b:n?", "a,b\n1,2\n,,,\n3,4\n", "1|2 / 3|4"),
        FORM("a:n?", "a\n1\n\n3\n", "1 / missing / 3"),
        FORM("a:n", "a\n1\n\n3\n", "!row 2 (line 3), column `a`: the value is missing"),
        FORM("a:n", "a\n1\n3\n\n\n", "1 / 3"));
}

Test(forms, headers) {
    CHECK(FORM("blood_type:t", "x, Blood-Type \n1,A\n", "<A>"), FORM("größe:n", "GRÖSSE\n1\n", "1"),
          FORM("age:n", "age,Age\n1,2\n", "!column 1 (`age`) and column 2 (`Age`) both match"),
          FORM("age:n Age:n", "age,Age\n1,2\n", "1|2"), FORM("b:n", "a,a,b\n1,2,3\n", "3"),
          FORM("egfr:n", "egrf,b\n1,2\n", "!no column `egfr`; did you mean `egrf`?"),
          FORM(people, "30,north\n41,south\n", "!--columns"),
          FORM(people, "30, north\n41, south\n", both, .options.columns = "age, site"),
          FORM(people, "|note\n30;north\n41;south\n", both, .options.columns = "age,site"),
          FORM(people, "Age,Site\n30,north\n41,south\n", both, .options.columns = "age,site"),
          FORM(people, "30,north,x\n", "!--columns names 2 columns", .options.columns = "age,site"),
          FORM(people, "age,site\n", ""), FORM(people, "", "!the file is empty"));
}

Test(forms, numbers) {
    CHECK(
        FORM("a:n b:n", "a;b\n1,5;1.234\n-2;1.234.567,5\n", "1.5|1234 / -2|1234567.5"),
        FORM("a:n", "a,b\n\"1,234.5\",x\n\"12,345\",x\n", "1234.5 / 12345"),
        FORM("a:n", "a;b\n1 234,5;x\n1'000;x\n1\u202F000;x\n", "1234.5 / 1000 / 1000"),
        FORM("a:n", "a\n$3.50\n(4)\n−5\n+6\n.5\n1E3\n7 USD\n",
             "3.5 / -4 / -5 / 6 / 0.5 / 1000 / 7"),
        FORM("a:n", "a,b\n1.234,x\n", "1.234"),
        FORM("a:n", "a;b\n1.234;x\n", "!`1.234` could be 1.234 or 1234; say which with --decimal"),
        FORM("a:n", "a,b\n\"1,234\",x\n", "!could be 1234 or 1.234"),
        FORM("a:n", "a;b\n1.234;x\n", "!could be", .options.skip_bad_rows = true),
        FORM("a:n", "a;b\n1.234;x\n", "1234", .options.decimal = ","),
        FORM("a:n b:n", "a\tb\n1.234\t0.5\n", "1.234|0.5"),
        FORM("a:n b:l", "a;b\n1.234;1,2\n", "!could be"),
        FORM("a:n", "a;b\n1,5;x\n2,5;x\n3.5;x\n",
             "!row 3 (line 4), column `a`: `3.5` is not written with a decimal comma"),
        FORM("a:i", "a\n3.0\n1e2\n", "3 / 100"), FORM("a:n", "a\n7.5-\n", "-7.5"),
        FORM("a:i", "a\n3.5\n", "!not a whole number"),
        FORM("a:i", "a\n9007199254740993\n", "!too many digits"),
        FORM("a:n", "a\ninf\n", "!not a finite number"), FORM("a:n", "a\n1e999\n", "!not a finite"),
        FORM("a:n", "a\n0x10\n", "!not a number"), FORM("a:n", "a\n12 kg\n", "!not a number"),
        FORM("a:n%", "a\n100\n101\n", "!`101` is outside the declared range 0..100"));
}

Test(forms, dates) {
    CHECK(FORM("a:d", "a\n2026-03-01\n2026/3/2\n20260303\n4 Mar 2026\n\"March 5th, 2026\"\n",
               "2026-03-01 / 2026-03-02 / 2026-03-03 / 2026-03-04 / 2026-03-05"),
          FORM("a:d", "a\n2026-03-01T23:59:59.5+01:00\n2026-03-02 1:05 PM\n",
               "2026-03-01 / 2026-03-02"),
          FORM("a:d", "a\n03/04/2026\n13/04/2026\n", "2026-04-03 / 2026-04-13"),
          FORM("a:d b:d", "a,b\n3/4/2026,4/13/2026\n", "2026-03-04|2026-04-13"),
          FORM("a:d", "a\n03/04/2026\n",
               "!could be 2026-04-03 or 2026-03-04; say which with --dates"),
          FORM("a:d", "a\n03.04.2026\n", "2026-04-03", .options.dates = "DD.MM.YYYY"),
          FORM("a:d", "a\n13/04/2026\n14/04/2026\n04/15/2026\n",
               "!`04/15/2026` is not written with the day first"),
          FORM("a:d", "a\n13/04/2026\n04/13/2026\n03/04/2026\n", "!could be",
               .options.skip_bad_rows = true),
          FORM("a:d", "a\n13/04/26\n", "!does not say its century"),
          FORM("a:d", "a\n13/04/26\n13/04/50\n", "2026-04-13 / 1950-04-13",
               .options.dates = "dmy:1950"),
          FORM("a:d", "a\n2026-02-29\n", "!is not a date"),
          FORM("a:d", "a\n46000\n", "!is not a date"),
          FORM("a:d", "a\n", "!--dates takes", .options.dates = "sometimes"));
}

Test(forms, values_and_missing_cells) {
    CHECK(
        FORM("a:b", "a\nyes\nNo\nTRUE\n0\n1.0\n", "true / false / true / false / true"),
        FORM("a:b", "a\nmaybe\n", "!is not true or false"),
        FORM("a:c=3,café,na", "a\n3.0\n CAFE\u0301\u00A0\nNA\n", "3 / café / na"),
        FORM("a:c=no,yes", "a\nTRUE\n0\n", "yes / no"),
        FORM("a:c=north,south", "a\nnroth\n", "!is not one of north, south; did you mean `north`?"),
        FORM("a:n? b:i", "a,b\n,1\nNA,1\nN/A,1\nNaN,1\nnull,1\n ? ,1\n",
             "missing|1 / missing|1 / missing|1 / missing|1 / missing|1 / missing|1"),
        FORM("a:t", "a\nNa\nna\n", "<Na> / <na>"),
        FORM("a:t", "a\nNA\n", "!`NA` means that the value is missing"),
        FORM("a:x", "a\n?\n x \n", "<?> / < x >"),
        FORM("a:l b:i", "a,b\n,1\nx|y,2\n\"['x', \"\"it's\"\"]\",3\n[],4\n",
             "empty|1 / <x><y>|2 / <x><it's>|3 / empty|4"),
        FORM("a:l", "a\n{x;y}\n('x')\n(x) (y)\n", "<x><y> / <x> / <(x) (y)>"),
        FORM("a:l", "a\nNA\n", "!the value is missing"),
        FORM("a:l=x,y", "a\nX; y\nx;z\n", "!row 2 (line 3), column `a`: `z` is not one of x, y"),
        FORM("a:t", "a\n=\"007\"\n", "<007>"));
}

Test(forms, text_is_split_into_items_once) {
    CHECK(FORM("a:l", "a\n\"x\r\ny\"\n\"\"\"x\"\",\"\"y\"\"\"\n", "<x><y> / <x><y>"),
          FORM("b:i a:l", "b\ta\n1\t['x, y', 'z']\n2\t['x' 'y']\n", "1|<x, y><z> / 2|<x><y>"),
          FORM("b:i a:l",
               "b\ta\n1\t[\"th\\u00e9\", \"\\ud83d\\ude00\\\"\", 'a\\xa0b', 'C:\\dos']\n",
               "1|<thé><😀\"><a\u00a0b><C:\\dos>"),
          FORM("b:i a:l", "b\ta\n1\t'tis; 5\" nail\n", "1|<'tis><5\" nail>"),
          FORM("b:i a:l", "b\ta\n1\t[['x'], ['y']]\n", "!is not a flat list"),
          FORM("b:i a:l", "b\ta\n1\t['x', None]\n", "!is not a flat list"),
          FORM("b:i a:l", "b\ta\n1\t{\"x\": 1}\n", "!is not a flat list"),
          FORM("b:i a:l?", "b,a\n1,\n2,[]\n3,NA\n4,['NA']\n",
               "1|missing / 2|empty / 3|missing / 4|<NA>"));
}

Test(forms, json_cells_keep_their_types) {
    CHECK(FORM("a:l", "{\"a\":[\"x, y\",4.0]}\n{\"a\":\"x, y\"}\n{\"a\":\"\"}\n",
               "<x, y><4> / <x><y> / empty"),
          FORM("a:l?", "{\"a\":null}\n{}\n{\"a\":[]}\n", "missing / missing / empty"),
          FORM("a:l", "{\"a\":[]}\n{\"a\":null}\n",
               "!row 2 (line 2), column `a`: the value is missing"),
          FORM("a:l", "{\"a\":[]}\n{}\n", "!row 2 (line 2), column `a`: the value is missing"),
          FORM("a:l?",
               "{\"a\":[[\"x\"]]}\n{\"a\":[null]}\n{\"a\":[{\"b\":1}]}\n{\"a\":{\"b\":1}}\n",
               "bad / bad / bad / bad", .options.skip_bad_rows = true),
          FORM("a:t?", "{\"a\":[\"x\"]}\n", "!`[x]` is a list or an object"),
          FORM("a:t?", "{\"a\":\"x\"}\n{\"a\":{\"b\":1}}\n",
               "!row 2 (line 2), column `a`: `{...}` is a list"),
          FORM("a:*", "{\"a\":[\"x\",[null]]}\n{\"a\":{}}\n", "<[x;null]> / missing"),
          FORM("a:t", "{\"a\":4021.0}\n{\"a\":4.021e3}\n{\"a\":12345678901234567891}\n",
               "<4021> / <4021> / <12345678901234567891>"),
          FORM("a:n", "{\"a\":1.234}\n{\"a\":\"50,5\"}\n", "1.234 / 50.5"),
          FORM("a:v?", "{\"a\":[1,null,3]}\n", "[1, missing, 3]"),
          FORM("a:p", "{\"a\":[[[1,2],[3,4],[5,6]]]}\n", "[1, 2, 3, 4, 5, 6]"),
          FORM("a:p", "{\"a\":[[[1,2,3]],[[4,5,6]]]}\n", "!with its channels last"),
          FORM("a:p", "{\"a\":\"[[[1,2,3]],[[4,5,6]]]\"}\n", "!with its channels last"));
}

Test(forms, a_column_has_one_unit) {
    CHECK(FORM("a:n", "a\n12%\n0\n7 %\n", "0.12 / 0 / 0.07"),
          FORM("a:n", "a\n30\n60%\n", "!row 2 (line 3), column `a`: `60%` is a percentage, unlike",
               .options.skip_bad_rows = true),
          FORM("a:n", "a\n4\n$5\n6 €\n", "!`6 €` is in another currency than the cell in row 2"),
          FORM("a:*", "a\n30\n60%\n", "!could be read two ways"),
          FORM("a:*", "a\n30\n60%\nx\n", "<30> / <60%> / <x>"),
          FORM("a:n", "{\"a\":30}\n{\"a\":\"60%\"}\n", "!could be read two ways"),
          FORM("a:i", "a\n\"£10,000\"\n\"25,000\"\n", "10000 / 25000"),
          FORM("a:i", "a;b\n1.250;x\n€2.000;x\n", "1250 / 2000"),
          FORM("a:i", "a;b\n1.000;x\n", "!could be 1 or 1000"));
}

Test(forms, digits_are_not_always_numbers) {
    CHECK(FORM("a:* b:* c:*", "a,b,c\n10,9007199254740993,0.5\n02138,1,0\n",
               "<10>|<9007199254740993>|0.5 / <02138>|<1>|0"),
          FORM("a:*", "a\n007\n", "7", .options.format1 = true),
          FORM("a:* b:*", "a,b\n70.5,\"1,2\"\n61.5,3\n", "70.5|<1,2> / 61.5|<3>"),
          FORM("a:* b:*", "{\"a\":70.5,\"b\":\"1,2\"}\n", "70.5|<1,2>"),
          FORM("a:* b:*", "a\tb\n70.5\t1,2\n", "!`1,2` could be a number or a list"),
          FORM("a:* b:*", "a\tb\n70.5\t1,2\n", "70.5|<1,2>", .options.decimal = "point"),
          FORM("a:* b:*", "a,b\n\"70,5\",\"1,2\"\n", "70.5|1.2"),
          FORM("a:n=", "a\n9007199254740993\n", "!too many digits"),
          FORM("a:n", "a\n1e20\n", "1e+20"));
}

Test(forms, two_readings_are_refused) {
    CHECK(FORM("a:n", "t;a\n14.30;1.250\n", "!could be 1.25 or 1250"),
          FORM("t:* a:n", "t;a\n14.30;1.250\n", "!could be 1.25 or 1250"),
          FORM("a:n", "{\"a\":\"1.250\"}\n", "!could be 1.25 or 1250"),
          FORM("a:t", "a\n2.0\n4021.0\n", "<2.0> / <4021.0>"),
          FORM("a:t", "a\n4.00012E+15\n", "!is a float"), FORM("a:x", "a\n4.1E+15\n", "<4.1E+15>"),
          FORM("a:i", "a\tb\tc\n1\t\"\tx\n2\t\"\ty\n", "!one row or more"),
          FORM("b:t", "a\tb\tc\n1\t\"x\ny\"\tz\n", "<x\ny>"),
          FORM("a:m b:m", "a,b\n2026-03-01 22:00,2026-03-02T08:00-05:00\n",
               "!has a time zone, unlike those of `a`"),
          FORM("a:n", "a\nTrue\n", "!declared `bool`"));
}

Test(forms, lists_as_numpy_and_r_write_them) {
    CHECK(FORM("a:l", "b\ta\n1\t[   3 4021]\n2\t[3.0, 4021.  2.5]\n3\tc(3, 4)\n",
               "<3><4021> / <3><4021><2.5> / <3><4>"),
          FORM("a:l", "b\ta\n1\t(x, y)\n2\tx；y、z\n3\t[250.10, a b]\n",
               "<x><y> / <x><y><z> / <250.10><a b>"),
          FORM("a:l", "b\ta\n1\t[np.str_('x')]\n2\t['x' 'y' ... 'z']\n3\t[1 2 ... 9]\n",
               "bad / bad / bad", .options.skip_bad_rows = true));
}

Test(forms, moments) {
    CHECK(FORM("a:m",
               "a\n2026-03-01\n1 Mar 2026 12:05 AM\n2026-03-01T20:00:01.25\n\"3/14/2026, 1 pm\"\n",
               "2026-03-01 00:00:00 / 2026-03-01 00:05:00 / 2026-03-01 20:00:01.250000 / "
               "2026-03-14 13:00:00"),
          FORM("a:m", "a\n2026-03-01T00:30+01:00\n2026-03-01 00:30 -0530\n2026-03-01T00:30Z\n",
               "2026-02-28 23:30:00 / 2026-03-01 06:00:00 / 2026-03-01 00:30:00"),
          FORM("a:m", "a\n2026-03-01 08:00\n2026-03-01 08:00Z\n",
               "!has a time zone, unlike the cell in row 1"),
          FORM("a:m", "a\n2026-03-01 08:00 CST\n", "!write its offset"),
          FORM("a:d=", "a\n2026-03-01 00:00:00\n2026-03-01 08:00\n",
               "!row 2 (line 3), column `a`: `2026-03-01 08:00` has a time of day"),
          FORM("a:* b:*", "a,b\n2026-03-01,2026-03-01 00:00\n2026-03-01 08:00,\n",
               "2026-03-01 00:00:00|2026-03-01 / 2026-03-01 08:00:00|missing"));
}

#define MISSING(...)                                                                               \
    .options.missing = (const char *[]){__VA_ARGS__},                                              \
    .options.missing_count = PV_COUNT(((const char *[]){__VA_ARGS__}))

Test(forms, marks_for_a_missing_value) {
    CHECK(FORM("a:n?", "a\n1\n.\n",
               "!`.` is not a number; if it marks a missing value, give --missing '.'"),
          FORM("a:n?% b:t? c:* d:c?=x,y e:l? f:x",
               "a,b,c,d,e,f\n-999.0,.,-999,None,.,.\n1,x,2,x,x,x\n",
               "missing|missing|missing|missing|missing|<.> / 1|<x>|2|x|<x>|<x>",
               MISSING(".", "-999", "none")),
          FORM("a:n", "a\n-999\n", "!`-999` means that the value is missing", MISSING("-999")),
          FORM("a:d?", "a\n1 Jan 1900\n", "missing", MISSING("1900-01-01")),
          FORM("a:v?", "{\"a\":[1,-9,3]}\n", "[1, missing, 3]", MISSING("-9")));
}

Test(forms, the_header_is_the_line_that_names_what_is_wanted) {
    CHECK(FORM(people, "Source,Atlas\n\nSite,all\nage,site\n30,north\n41,south\n", both),
          FORM(people, "# a\n# b\n# c\n# d\nage\tsite\n30\tnorth\n41\tsouth\n", both),
          FORM(people, "Table 7\nBy site;\n;Count\nage;site\n30;north\n41;south\n", both),
          FORM(people, "\"age\",\"site\"\n\"a\",30,\"north\"\n\"b\",41,\"south\"\n", both),
          FORM(people, "age\tsite\n1\t30\tnorth\n2\t41\tsouth\n", both),
          FORM("a:n b:t", "a,b\n1,5,x\n2,5,y\n", "!this row has 3 cells"),
          FORM("v:v", "a,b,c\nv1,v2,v3\n1,2,3\n", "[1, 2, 3]"));
}

Test(forms, options_say_where_the_table_is) {
    static const char survey[] = "a,b\nHow old?,How tall?\nid 1,id 2\n30,170\n41,180\n";
    static const char footed[] = "a,b,c\n1,2,x\n3,4,y\nSource: \"us\"\n";
    CHECK(
        FORM("a:* b:*", survey,
             "!lines 2 to 3 look like more of the header, not like data; give --first-data-line 4",
             .options.skip_bad_rows = true),
        FORM("a:* b:*", survey, "30|170 / 41|180", .options.first_data_line = 4),
        FORM("a:i", survey, "!row 1 (line 3)", .options.first_data_line = 3),
        FORM("a:i", "a,b\nyears,\n30,x\n", "!give --first-data-line 3"),
        FORM("a:i", survey, "!leave the table one header row", .options.bare = true),
        FORM("a:i", survey, "!line 1 is the header", .options.first_data_line = 1),
        FORM("id_1:i", survey, "41", .options.header_line = 3, .options.first_data_line = 5),
        FORM("x:i", survey, "30", .options.columns = "x,y", .options.first_data_line = 4,
             .options.last_data_line = 4),
        FORM("a:i", "a,b,c\n1,2,x\nSource\n",
             "!if notes follow the table, give --last-data-line 2"),
        FORM("a:i", "a,b,c\n1,2,x\nSource,,\n",
             "!if notes follow the table, give --last-data-line 2"),
        FORM("a:i", footed, "1 / 3", .options.last_data_line = 3),
        FORM("a:i", "a\n1\n\xE9\"\n", "1", .options.last_data_line = 2),
        FORM("a:i c:t?", "a,b,c\n1,2,x\n3,4\n5,6,y\n", "!give --short-rows"),
        FORM("a:i c:t?", "a,b,c\n1,2,x\n3,4\n", "1|<x> / 3|missing", .options.short_rows = true),
        FORM("a:t b:i", "a,b\nx,1\n# 5\ny,1\n", "!give --comment '#'"),
        FORM("a:t b:i", "\xEF\xBB\xBF# \"a\na,b\n\"x\n# y\",1\n#\nz,?\n", "!row 2 (line 6)",
             .options.comment = "#"),
        FORM("#a:i", "#a\n# x\n1\n", "1", .options.comment = "#", .options.header_line = 1),
        FORM("a:i", "# x\n{\"a\":1}\n# y\n{\"a\":2}\n", "1 / 2", .options.comment = "#"),
        FORM("a:i", "{\"a\":1}\n", "!--short-rows does not apply", .options.short_rows = true));
}

Test(forms, a_value_in_a_column_with_no_name_is_not_lost) {
    static const char merged[] = ",id,owns,,y\n0,1,car,,a\n1,2,,bike,b\n";
    CHECK(FORM("id:*", merged, "!row 2 (line 3): column 4 holds `bike`, but has no name"),
          FORM("owns:l", merged, "!column 4 holds `bike`"), FORM("id:i", merged, "1 / 2"),
          FORM("a:* b:*", "__index_level_0__,a,,b\n0,1,,2\n", "1|2"));
}

Test(forms, vectors) {
    CHECK(FORM("v:v", "v2,v0,v1\n3,1,2\n", "[1, 2, 3]"),
          FORM("v:v", "v_1,v_2,v_3\n1,2,3\n", "[1, 2, 3]"),
          FORM("v:v", "v,b\n\"[1, 2.5, 3]\",x\n4 5 6,x\n", "[1, 2.5, 3] / [4, 5, 6]"),
          FORM("v:v", "v0,v1,v2,v3\n1,2,3,4\n",
               "!declared with 3 numbers, but its columns run from `v0` to `v3`"),
          FORM("v:v", "v0,v1,v2\n1,x,3\n", "!column `v1`: `x` is not a number"),
          FORM("v:v", "v,b\n1 2,x\n", "!is not a list of 3 numbers"));
}

Test(forms, undeclared_columns) {
    CHECK(FORM("a:* b:* c:* d:*", "a,b,c,d\n1,2026-03-01,007,\nNA,,x,\n",
               "1|2026-03-01|<007>|missing / missing|missing|<x>|missing"),
          FORM("a:*", "a;b\n1.234;x\n", "!could be"),
          FORM("a:*", "a;b\n1.234;x\ny;x\n", "<1.234> / <y>"),
          FORM("a:*", "a\n1.2.10\n", "<1.2.10>"));
}

Test(forms, bad_rows) {
    CHECK(FORM(people, "age,site\nx,north\n30\n41,south\n1,north,2\n", "bad / bad / 41|south / bad",
               .options.skip_bad_rows = true),
          FORM("a:t b:i c:i", "a,b,c\n\"x\ny\",1,1\n\nz,1,?\nz,?,1\n",
               "!f: row 2 (line 5), column `c`"),
          FORM("a:t", "a,b\nx\"y\"z,1\n", "!quotation mark is out of place",
               .options.skip_bad_rows = true),
          FORM("a:t", "a,b\nx,1\n\"y,2\nz,3\n",
               "!row 2 (line 3): a quotation mark in this row is never closed"));
}

Test(forms, encodings_and_other_formats) {
    CHECK(FORM("a:t", "a\ncaf\xE9 \x80\n", "<café €>", .options.encoding = "windows_1252"),
          FORM("a:t", "a\nx\n\xE4\xE0\n", "!f: line 3: the byte 0xE4 is not valid here in UTF-8"),
          FORM("a:t", "a\nviet", "<viet>", .options.encoding = "windows-1258"),
          FORM("a:t", "a\na~b\\\n", "<a~b\\>", .options.encoding = "shift_jis"),
          FORM("a:t", "a\n\x8E\n", "<é>", .options.encoding = "mac_roman"),
          FORM("a:t", "a\n\xE9\n", "<é>", .options.encoding = "latin_1"),
          FORM("a:t", "a\n\xB0\xA1\n", "<가>", .options.encoding = "euc_kr"),
          FORM("a:t", "a\né\n", "<é>", .options.encoding = "utf_8_sig"),
          FORM("a:t", "a\n\xE4\xE0\n", "<да>", .options.encoding = "cp1251"),

          FORM("a:t", "a\ncaf\xE9\n", "!not valid here in utf-8", .options.encoding = "utf-8"),
          FORM("a:t", "a\n", "!is not known", .options.encoding = "klingon"),
          FORM("a:t", "PK\3\4rest", "!damaged or cut short"),
          FORM("a:t", "PAR1\x15\x04", "!Parquet file; convert it"),
          FORM("a:t", "[{\"a\": 1}]", "!one JSON array"));
}

Test(forms, json_lines) {
    CHECK(
        FORM(people,
             "{\"age\": 30, \"site\": "
             "\"north\"}\r\n\n{\"Site\":\"south\",\"age\":\"41\",\"x\":[{}]}",
             both),
        FORM("a:n? b:b",
             "{\"a\":1.234,\"b\":true}\n{\"a\":null,\"b\":0}\n{\"b\":false}\n{\"a\":NaN,\"b\":1}\n",
             "1.234|true / missing|false / missing|false / missing|true"),
        FORM("a:l v:v p_x:t",
             "{\"a\":[\"x\",\"y\"],\"v\":[[1],[2,3]],\"p\":{\"x\":\"\\u00e9\\ud83d\\ude00\\n\"}}\n",
             "<x><y>|[1, 2, 3]|<é😀\n>"),
        FORM("a:n", "{\"a\":1,\"a\":2}\n", "!gives `a` twice"),
        FORM("a:n", "{\"a\":1}\n{\"a\":1,}\n",
             "!row 2 (line 2): this is not JSON Lines, at byte 8"),
        FORM("a:n", "{\n \"a\": 1\n}\n", "!the line ends before its object does"),
        FORM("a:t", "{\"a\":\"\\ud83d\"}\n", "!stands for no character"),
        FORM("egfr:n?", "{\"egrf\":1}\n", "!did you mean `egrf`?"),
        FORM("a:n drugs:l", "{\"a\":1}\n", "!there is no column `drugs`"));
}
