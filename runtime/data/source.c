// Opens a source: reads the options, and tells the formats apart by their first bytes.
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/data/format.h"
#include "runtime/data/formats/parquet.h"
#include "runtime/data/limits.h"
#include "runtime/data/workbook/worksheet.h"

static pv_status read_delimiter(const char *given, char *out, pv_error *err) {
    static const char names[][2][10] = {{"tab", "\t"},      {"\\t", "\t"}, {"comma", ","},
                                        {"semicolon", ";"}, {"pipe", "|"}, {"space", " "}};
    const char *text = given;
    for (size_t i = 0; i < PV_COUNT(names); i++) {
        if (!strcasecmp(given, names[i][0])) text = names[i][1];
    }
    *out = text[0];
    if (strlen(text) == 1 && !(text[0] & 0x80) && !strchr("\"\r\n", text[0])) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE, "--delimiter takes one character, or `tab`, not `%s`",
                   pv_show_text(pv_text_of(given)).text);
}

static pv_status read_decimal(const char *given, pv_mark *out, pv_error *err) {
    if (!strcmp(given, ".") || !strcasecmp(given, "point") || !strcasecmp(given, "dot"))
        *out = PV_MARK_POINT;
    else if (!strcmp(given, ",") || !strcasecmp(given, "comma"))
        *out = PV_MARK_COMMA;
    else
        return pv_fail(err, PV_ERROR_USAGE, "--decimal takes `point` or `comma`, not `%s`",
                       pv_show_text(pv_text_of(given)).text);
    return PV_OK;
}

// dmy, DD/MM/YYYY, %d.%m.%Y or day-first; then perhaps a colon and a year.
static pv_status read_dates(const char *given, pv_notation *out, pv_error *err) {
    char letters[16] = {0};
    size_t size = 0;
    const char *at = given;
    for (; *at && *at != ':' && size + 1 < sizeof letters; at++) {
        char letter = (char)(*at | 32);
        if (letter >= 'a' && letter <= 'z' && (!size || letters[size - 1] != letter))
            letters[size++] = letter;
    }
    if (!strcmp(letters, "dmy") || !strcmp(letters, "dayfirst")) out->order = PV_ORDER_DMY;
    if (!strcmp(letters, "mdy") || !strcmp(letters, "monthfirst")) out->order = PV_ORDER_MDY;
    if (!strcmp(letters, "ymd") || !strcmp(letters, "iso")) out->order = PV_ORDER_YMD;
    if (*at == ':' && strlen(at) == 5 && strspn(at + 1, "0123456789") == 4)
        out->first_year = (int)strtol(at + 1, NULL, 10);
    if (out->order != PV_ORDER_UNKNOWN && (!*at || out->first_year)) return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE,
                   "--dates takes dmy, mdy or ymd, or such as dmy:1950 where years have two "
                   "digits, not `%s`",
                   pv_show_text(pv_text_of(given)).text);
}

pv_status pv_source_new(const char *name, const pv_read_options *options, pv_source **out,
                        pv_error *err) {
    pv_source *source = *out = pv_alloc(1, sizeof *source);
    if (!source) return pv_fail_memory(err);
    source->name = pv_arena_string(&source->arena, name);
    if (!source->name) return pv_fail_memory(err);
    if (options) source->options = *options;
    source->options.bare |= source->options.lookup;
    options = &source->options;
    source->kernels = pv_reader_kernels_best();
    if (options->format1) source->usual_mark = PV_MARK_LIKELY_POINT;
    source->done = -1;
    if (options->first_data_line && options->first_data_line <= options->header_line)
        return pv_fail(err, PV_ERROR_USAGE, "--first-data-line must come after --header-line");
    if (options->last_data_line && (options->last_data_line < options->first_data_line ||
                                    options->last_data_line < options->header_line))
        return pv_fail(err, PV_ERROR_USAGE, "--last-data-line comes before the table begins");
    if (options->comment && (!*options->comment || strpbrk(options->comment, "\r\n")))
        return pv_fail(err, PV_ERROR_USAGE, "--comment takes what a line starts with, such as '#'");
    if (options->missing_count > PV_MOST_MARKS)
        return pv_fail(err, PV_ERROR_LIMIT, "--missing is limited to %d marks", PV_MOST_MARKS);
    if (options->delimiter) PV_TRY(read_delimiter(options->delimiter, &source->delimiter, err));
    if (options->decimal) PV_TRY(read_decimal(options->decimal, &source->notation.mark, err));
    return options->dates ? read_dates(options->dates, &source->notation, err) : PV_OK;
}

pv_status pv_source_opened(pv_status status, pv_source **source, pv_error *err) {
    if (status == PV_OK) return PV_OK;
    if (status != PV_ERROR_MEMORY && status != PV_ERROR_USAGE && *source && (*source)->name[0])
        pv_error_prefix(err, "%s: ", (*source)->name);
    pv_source_free(*source);
    *source = NULL;
    return status;
}

static pv_status refuse_other_formats(pv_text head, pv_error *err) {
    static const struct {
        char magic[16];
        size_t size;
        const char *what, *advice;
    } formats[] = {
        {"PAR1\x15", 5, "a Parquet file",
         "convert it to CSV, or give its name to the `proviso` command that pip installs"},
        {"ARROW1\0", 7, "an Arrow or Feather file",
         "convert it to CSV, or read it in Python and pass the table to the proviso package"},
        {"SQLite format 3", 16, "an SQLite database", "export the table as CSV"},
        {"\x89HDF", 4, "an HDF5 file", "save its arrays as .npy, or its table as CSV"},
        {"%PDF-", 5, "a PDF document", "export the table as CSV from the program that made it"},
        {"\x28\xB5\x2F\xFD", 4, "packed with zstd", "unpack it first, or use gzip"},
        {"\xFD\x37zXZ", 5, "packed with xz", "unpack it first, or use gzip"},
        {"BZh91AY", 7, "packed with bzip2", "unpack it first, or use gzip"},
        {"\x1F\x8B", 2, "gzipped twice", "unpack it once"},
    };
    for (size_t i = 0; i < PV_COUNT(formats); i++) {
        if (head.size >= formats[i].size && !memcmp(head.data, formats[i].magic, formats[i].size))
            return pv_fail(err, PV_ERROR_DATA, "this is %s; %s", formats[i].what,
                           formats[i].advice);
    }
    if (pv_text_starts_with(head, "PAR1") && memchr(head.data, 0, head.size))
        return refuse_other_formats((pv_text){"PAR1\x15", 5}, err);
    return PV_OK;
}

// `array_name` is what to call the column if the file is an array; NULL refuses one.
static pv_status open_file(pv_source *source, const char *path, pv_text memory,
                           const char *array_name, pv_error *err) {
    PV_TRY(pv_stream_open(path, memory, &source->stream, err));
    pv_text head = pv_stream_head(source->stream);
    PV_TRY(refuse_other_formats(head, err));
    if (pv_may_be_workbook(head)) return pv_xlsx_open(source, err);
    if (!pv_is_array(head)) return pv_text_file_open(source, err);
    if (!array_name)
        return pv_fail(err, PV_ERROR_DATA,
                       "this is an array, which has no column names; give it as NAME=FILE, where "
                       "NAME is the input or label column that it holds");
    pv_stream *stream = source->stream;
    source->stream = NULL;
    return pv_arrays_add(source, pv_text_of(array_name), NULL, stream, err);
}

static bool names_array(const char *operand) {
    const char *equals = strchr(operand, '=');
    return equals && equals != operand && access(operand, F_OK) != 0 &&
           !memchr(operand, '/', (size_t)(equals - operand));
}

static pv_status open_array(pv_source *source, const char *operand, pv_error *err) {
    if (!names_array(operand))
        return pv_fail(err, PV_ERROR_USAGE,
                       "`%s` is one data file too many: give one table, or arrays as NAME=FILE",
                       operand);
    const char *path = strchr(operand, '=') + 1;
    pv_text name = {operand, (size_t)(path - 1 - operand)};
    pv_stream *stream;
    pv_status status = pv_stream_open(path, (pv_text){0}, &stream, err);
    if (status == PV_OK) status = pv_arrays_add(source, name, path, stream, err);
    return pv_fail_in(path, status, err);
}

static pv_status open_arrays(pv_source *source, const char *const *operands, size_t count,
                             pv_error *err) {
    if (count > 1 && !names_array(operands[0]) && !names_array(operands[1]))
        return open_array(source, operands[1], err);
    const char *name = "";
    for (size_t i = 0; i < count; i++) {
        PV_TRY(open_array(source, operands[i], err));
        name = pv_arena_printf(&source->arena, "%s%s%s", name, i ? " " : "", operands[i]);
        if (!name) return pv_fail_memory(err);
    }
    source->name = name;
    return PV_OK;
}

// FILE:SHEET, where no file has that whole name. No sheet's name holds a colon.
static pv_status open_path(pv_source *source, const char *path, const char *array_name,
                           pv_error *err) {
    const char *colon = strrchr(path, ':');
    if (colon && colon[1] && access(path, F_OK) != 0) {
        const char *file =
            pv_arena_text(&source->arena, (pv_text){path, (size_t)(colon - path)}).data;
        const char *sheet = pv_arena_string(&source->arena, colon + 1);
        if (source->arena.failed) return pv_fail_memory(err);
        if (access(file, F_OK) == 0) {
            path = file;
            source->options.sheet = sheet;
        }
    }
    return open_file(source, path, (pv_text){0}, array_name, err);
}

pv_status pv_source_open_as(const char *path, const char *array_name,
                            const pv_read_options *options, pv_source **out, pv_error *err) {
    if (pv_parquet_can_open(path)) return pv_parquet_open(path, options, out, err);
    pv_status status =
        pv_source_new(strcmp(path, "-") ? path : "standard input", options, out, err);
    if (status == PV_OK) status = open_path(*out, path, array_name, err);
    return pv_source_opened(status, out, err);
}

pv_status pv_source_open(const char *const *paths, size_t count, const pv_read_options *options,
                         pv_source **out, pv_error *err) {
    *out = NULL;
    if (!count) return pv_fail(err, PV_ERROR_USAGE, "no data was named");
    if (count == 1 && !names_array(paths[0]))
        return pv_source_open_as(paths[0], NULL, options, out, err);
    pv_status status = pv_source_new("", options, out, err);
    if (status == PV_OK) status = open_arrays(*out, paths, count, err);
    return pv_source_opened(status, out, err);
}

pv_status pv_source_open_bytes(const char *name, pv_text bytes, const pv_read_options *options,
                               pv_source **out, pv_error *err) {
    pv_status status = pv_source_new(name, options, out, err);
    if (status == PV_OK) status = open_file(*out, NULL, bytes, NULL, err);
    return pv_source_opened(status, out, err);
}

void pv_source_free(pv_source *source) {
    if (!source) return;
    if (source->format && source->format->release) source->format->release(source->state);
    pv_records_free(&source->records);
    pv_stream_free(source->stream);
    pv_header_free(&source->header);
    pv_arena_free(&source->arena);
    free(source);
}

pv_status pv_source_expect(pv_source *source, const pv_fields *fields, pv_error *err) {
    if (!pv_source_is_tabular(source) || source->header_is_settled) return PV_OK;
    source->header_is_settled = true;
    if (!fields->count || source->options.columns || source->options.header_line) return PV_OK;
    return pv_fail_in(source->name, source->format->seek_header(source, fields, err), err);
}

const char *pv_source_name(const pv_source *source) {
    return source->name;
}

const pv_read_options *pv_source_options(const pv_source *source) {
    return &source->options;
}

size_t pv_source_column_count(const pv_source *source) {
    return source->header.count;
}

const char *pv_source_column_name(const pv_source *source, size_t column) {
    return source->header.columns[column].name;
}

size_t pv_source_column_width(const pv_source *source, size_t column) {
    return source->header.columns[column].width;
}

// Looking up a name changes nothing that a caller can see. If memory runs out the scratch
// remembers it, and the scan fails.
static pv_buffer *scratch_of(const pv_source *source) {
    return (pv_buffer *)&source->header.scratch;
}

ptrdiff_t pv_source_find(const pv_source *source, const char *name) {
    ptrdiff_t first = pv_header_find(&source->header, pv_text_of(name), scratch_of(source));
    ptrdiff_t exact = pv_header_find_exactly(&source->header, first, name);
    return exact >= 0 ? exact : first;
}

void pv_source_mark_columns(const pv_source *source, const pv_input *input, bool *used) {
    const pv_header *header = &source->header;
    ptrdiff_t column = pv_source_find(source, input->header);
    pv_numbering numbering;
    if (column >= 0) {
        const char *name = header->columns[column].name;
        for (; column >= 0; column = header->columns[column].twin)
            used[column] |= !strcmp(header->columns[column].name, name);
    } else if (pv_input_is_vector(input) &&
               pv_header_find_numbering(header, input->header, &numbering, scratch_of(source))) {
        for (size_t i = 0; i < input->width; i++) {
            column = pv_header_find_element(header, numbering, i, scratch_of(source));
            if (column < 0) break;
            used[column] = true;
        }
    }
}
