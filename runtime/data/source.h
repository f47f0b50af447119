// The one way in for data, scores, predictions and lookup tables, whatever their format.
#ifndef PV_DATA_SOURCE_H
#define PV_DATA_SOURCE_H

#include <proviso/arrow.h>

#include "runtime/base/job.h"
#include "runtime/data/area.h"
#include "runtime/data/table.h"

// Starts as {0}: detect everything, and stop at the first bad row. Strings are as users give them
// to the options of the same names, and must outlive the source.
typedef struct pv_read_options {
    const char *delimiter, *decimal, *dates, *encoding;
    const char *columns; // names, joined by commas, for a file with no header
    const char *sheet;   // of a workbook
    pv_area range;       // of that sheet; {0} for all of it
    size_t header_line, first_data_line, last_data_line; // counted from 1; 0 where not given
    const char *comment;                                 // lines that start so are no rows
    const char *const *missing; // more marks for a missing cell, in every column
    size_t missing_count;
    bool short_rows;    // cells left off the end of a row are empty
    bool skip_bad_rows; // mark them in `bad`, and warn of the first few
    bool bare;          // the user's options do not describe this file, so messages suggest none
    // A table or label file that a rule file names: it is bare, it has at most 10 million rows, and
    // an empty row never counts.
    bool lookup;
    // Every cell that spells a number is one, even `007` or `45` beside `45%`; a date drops its
    // time of day; and only the shape of the first lines says where the table is.
    bool format1;
    bool unseen_is_missing; // a value that a model's training never saw
} pv_read_options;

// Its rows can be read once, by one scan or one load.
typedef struct pv_source pv_source;

// `paths` is one table ("-" for standard input), or arrays as NAME=FILE.
pv_status pv_source_open(const char *const *paths, size_t count, const pv_read_options *options,
                         pv_source **out, pv_error *err);
// One file: a table, or an array, whose column is then called `array_name`.
pv_status pv_source_open_as(const char *path, const char *array_name,
                            const pv_read_options *options, pv_source **out, pv_error *err);
// A file already in memory, which must outlive the source. `name` is for messages.
pv_status pv_source_open_bytes(const char *name, pv_text bytes, const pv_read_options *options,
                               pv_source **out, pv_error *err);

// Sources over columns that a host already holds. A cell means what it would in a file: the number
// 3 is the category value `3`, and text is parsed for a number or a date. Everything passed in is
// borrowed, and must outlive the source.

// A struct array, with a child for each column. Neither it nor its schema is released.
pv_status pv_source_open_arrow(const char *name, const struct ArrowSchema *schema,
                               const struct ArrowArray *array, const pv_read_options *options,
                               pv_source **out, pv_error *err);

// A stream of struct arrays. This call drains it, and the source holds its batches until it is
// freed. The stream itself is left for the caller to release.
pv_status pv_source_open_arrow_stream(const char *name, struct ArrowArrayStream *stream,
                                      const pv_read_options *options, pv_source **out,
                                      pv_error *err);

// Plain columns of equal length. Numbers read as a date are days since 1970-01-01, and as a
// datetime microseconds.
pv_status pv_source_open_columns(const char *name, const char *const *names,
                                 const pv_column *columns, size_t count,
                                 const pv_read_options *options, pv_source **out, pv_error *err);

void pv_source_free(pv_source *source);

// Settles which line of a delimited file or a sheet is the header: the first that names the most of
// these fields. A scan does this itself, so only those who look at the columns before it need call.
pv_status pv_source_expect(pv_source *source, const pv_fields *fields, pv_error *err);

const char *pv_source_name(const pv_source *source);
const pv_read_options *pv_source_options(const pv_source *source);
size_t pv_source_column_count(const pv_source *source);
const char *pv_source_column_name(const pv_source *source, size_t column);
// Numbers a row in an array's column; 1 in a table's.
size_t pv_source_column_width(const pv_source *source, size_t column);
// The column that matches a name, or -1.
ptrdiff_t pv_source_find(const pv_source *source, const char *name);
// Sets `used[c]` for each column that the input reads: several, for a vector in a table.
void pv_source_mark_columns(const pv_source *source, const pv_input *input, bool *used);

// What to do with each chunk of rows. `worker` is below the size of the job's pool.
typedef struct pv_scan {
    // Runs on many chunks at once. It may mark more rows bad. May be NULL.
    pv_status (*work)(void *context, size_t worker, pv_table *chunk, pv_error *err);
    // Follows on the same worker, one chunk at a time and in file order. May be NULL.
    pv_status (*commit)(void *context, size_t worker, pv_table *chunk, pv_error *err);
    void *context;
} pv_scan;

// Streams the rows in constant memory. Of several failures, it reports the first in the file.
pv_status pv_source_scan(pv_source *source, const pv_fields *fields, const pv_scan *scan,
                         const pv_job *job, pv_error *err);
// Reads all the rows. The caller frees `*out` with pv_table_free.
pv_status pv_source_load(pv_source *source, const pv_fields *fields, const pv_job *job,
                         pv_table **out, pv_error *err);

#endif
