// Reads a source and writes its table as one line of text, for tests to compare.
#ifndef TESTS_TABLE_TEXT_H
#define TESTS_TABLE_TEXT_H

#include "runtime/data/source.h"

// `fields` is words such as `age:i`, `note:t?` and `site:c=north,south`. The letter is the type:
// number, integer, bool, date, moment, category, text, list, vector of 3, x for exact text, p for
// an image of 1 by 3 by 2, or * to infer it. `?` makes it optional, `%` keeps it to 0..100, and a
// bare `=` says that rules hold it against another cell.
void table_text_fields(const char *fields, pv_fields *out);

// Gives "1|north / 2|south", with `bad` for a bad row and <a><b> for a list; or else the error's
// message. It frees the source. The caller frees the text.
char *table_text_read(pv_source *source, const char *fields, size_t threads);
char *table_text_of_bytes(pv_text bytes, const char *fields, const pv_read_options *options,
                          size_t threads);

// Fails the test unless the text is `expected`, or holds what follows a leading `!`. Frees it.
void table_text_expect(char *text, const char *expected, const char *about);

#endif
