// The inside of a source, and what each format does for it. Formats' messages give only the cause:
// their callers add the source's name and the place.
#ifndef PV_DATA_FORMAT_H
#define PV_DATA_FORMAT_H

#include "runtime/data/bytes/bytes.h"
#include "runtime/data/cells/kernels.h"
#include "runtime/data/cells/spelling.h"
#include "runtime/data/header.h"
#include "runtime/data/piece.h"
#include "runtime/data/source.h"

// One column of a piece: numbers where `numbers.values` is set, and otherwise cells.
typedef struct pv_cell_view {
    pv_column numbers;
    pv_cells cells;
    bool days;     // numbers may stand for dates
    bool dateless; // moments whose time on the wall is not known
    bool coded;    // the host holds it as a category
    bool complete; // no piece of this column has a null
} pv_cell_view;

typedef struct pv_format {
    // Settles what depends on the fields, before they are matched to columns. May be NULL.
    pv_status (*prepare)(pv_source *source, const pv_fields *fields, pv_error *err);
    // Takes the next rows, about as many as asked. Calls come one at a time.
    pv_status (*take)(pv_source *source, size_t rows, pv_piece *piece, pv_error *err);
    // Gives about `size` bytes of the first rows and leaves them to be taken. May be NULL.
    pv_status (*peek)(pv_source *source, size_t size, pv_piece *piece, pv_error *err);
    // Finds the piece's rows; NULL where `take` knows them. This and `view` run on many pieces at
    // once.
    pv_status (*split)(const pv_source *source, pv_piece *piece, pv_error *err);
    // The view lasts until the piece is next used.
    pv_status (*view)(const pv_source *source, pv_piece *piece, size_t column, pv_cell_view *out,
                      pv_error *err);
    // Follows the last row. May be NULL.
    pv_status (*finish)(pv_source *source, const pv_fields *fields, const pv_job *job,
                        pv_error *err);
    void (*release)(void *state);
    // Moves the header to the line that names the most fields. Only tabular formats have it.
    pv_status (*seek_header)(pv_source *source, const pv_fields *fields, pv_error *err);
} pv_format;

struct pv_source {
    pv_arena arena;
    const char *name;
    pv_read_options options;
    pv_notation notation; // as the options give it
    char delimiter;       // likewise; 0 to detect it
    const pv_reader_kernels *kernels;
    const pv_format *format;
    void *state; // the format's own
    pv_header header;
    bool scanned;
    bool drops_empty_rows; // even where every field could be missing
    double done;           // from 0 to 1, or negative

    pv_mark usual_mark; // for a column whose cells show none
    bool in_memory, delimited;
    const char *missing_column_hint; // may be NULL

    size_t lines_before_rows;

    // For delimited files and sheets:
    size_t width; // cells up to the last that has a name
    size_t title_lines;
    bool header_is_settled, keeps_empty_rows;
    size_t *unnamed; // columns with no name, in which a value would be lost
    size_t unnamed_count;
    size_t *gaps; // after the scan of a lookup table: the rows, from 0, that follow an empty one
    size_t gap_count;
    const char *sheet;        // its name, or NULL
    const char *other_sheets; // that might have been meant, or NULL

    // For files of text:
    pv_stream *stream;
    pv_records records;
    size_t row_size; // bytes in a typical row
};

// A source with no format yet. The caller passes it to pv_source_opened, whatever the status.
pv_status pv_source_new(const char *name, const pv_read_options *options, pv_source **out,
                        pv_error *err);
// Returns `status`. On failure it frees the source, and puts its name before the message.
pv_status pv_source_opened(pv_status status, pv_source **source, pv_error *err);

// Puts a file's name before a failure's cause, unless that is only that memory ran out.
static inline pv_status pv_fail_in(const char *name, pv_status status, pv_error *err) {
    if (status != PV_OK && status != PV_ERROR_MEMORY) pv_error_prefix(err, "%s: ", name);
    return status;
}

static inline pv_status pv_source_split(const pv_source *source, pv_piece *piece, pv_error *err) {
    return source->format->split ? source->format->split(source, piece, err)
                                 : pv_piece_begin(piece, piece->rows, err);
}

static inline bool pv_source_is_tabular(const pv_source *source) {
    return source->format->seek_header != NULL;
}

// Where to append advice that names an option: nowhere, if the source takes none.
static inline pv_problem *pv_offer(const pv_source *source, pv_problem *problem) {
    return source->options.bare ? NULL : problem;
}

pv_status pv_csv_open(pv_source *source, pv_error *err);
pv_status pv_xlsx_open(pv_source *source, pv_error *err);
// For a lookup table, which stays in memory after its scan.
pv_shown pv_xlsx_cell_name(const pv_source *source, size_t row, size_t column);
pv_status pv_jsonl_open(pv_source *source, pv_error *err);
// Adds a column from an .npy or IDX file, and takes over the stream.
pv_status pv_arrays_add(pv_source *source, pv_text name, const char *path, pv_stream *stream,
                        pv_error *err);
bool pv_is_array(pv_text head);

// Opens a delimited file or JSON Lines, which have this `take` and `peek`.
pv_status pv_text_file_open(pv_source *source, pv_error *err);
pv_status pv_text_file_take(pv_source *source, size_t rows, pv_piece *piece, pv_error *err);
pv_status pv_text_file_peek(pv_source *source, size_t size, pv_piece *piece, pv_error *err);
// Peeks at ever more, until there is a whole record or no more to read.
pv_status pv_text_file_peek_record(pv_source *source, size_t size, pv_piece *piece, pv_error *err);

#endif
