// A call's output: never a file that the call reads, and in the format that its name says.
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/api/call.h"
#include "runtime/base/text.h"
#include "runtime/data/formats/parquet.h"

// Endings that promise a format. Any other, or none, promises nothing.
static const char known_endings[] = ".arrow .avro .bz2 .c .csv .db .docx .feather .gz .h5 .htm "
                                    ".html .joblib .jpeg .jpg .json .jsonl "
                                    ".ndjson .npy .npz .ods .onnx .orc .parquet .pdf .pickle .pkl "
                                    ".png .pq .pvm .req .so .sqlite .svg "
                                    ".tsv .xls .xlsx .xml .xz .yaml .yml .zip .zst";

static bool ends_with(const char *path, pv_text ending) {
    size_t size = strlen(path);
    return size >= ending.size &&
           strncasecmp(path + size - ending.size, ending.data, ending.size) == 0;
}

bool pv_path_ends_with(const char *path, const char *ending) {
    return ends_with(path, pv_text_of(ending));
}

static bool ends_with_any(const char *path, const char *endings) {
    for (; *endings; endings += strspn(endings, " ")) {
        pv_text ending = {endings, strcspn(endings, " ")};
        if (ends_with(path, ending)) return true;
        endings += ending.size;
    }
    return false;
}

void pv_call_reads_file(pv_call *call, const char *path) {
    const char **input = path ? PV_PUSH(&call->arena, call->inputs, call->input_count) : NULL;
    if (input) *input = path;
}

void pv_call_reads_data(pv_call *call, const pv_data *data) {
    for (size_t i = 0; data && i < data->path_count; i++) {
        const char *equals = strchr(data->paths[i], '=');
        pv_call_reads_file(call, equals && access(data->paths[i], F_OK) != 0 ? equals + 1
                                                                             : data->paths[i]);
    }
}

void pv_call_reads_program(pv_call *call, const pv_program *program) {
    const pv_sources *sources = &program->sources;
    pv_call_reads_file(call, sources->home);
    for (size_t i = 0; i < sources->file_count; i++)
        pv_call_reads_file(call, sources->files[i].path);
    for (size_t i = 0; i < program->statement_count; i++) {
        const pv_limit *limit = program->statements[i].limit;
        if (limit && limit->data)
            pv_call_reads_file(call, pv_sources_path(sources, limit->data, &call->arena));
    }
}

// "-" is the standard stream `standard`.
static bool find_file(const char *path, int standard, struct stat *about) {
    return (strcmp(path, "-") == 0 ? fstat(standard, about) : stat(path, about)) == 0 &&
           S_ISREG(about->st_mode);
}

pv_status pv_call_open_output(pv_call *call, const char *path, const char *endings, pv_error *err) {
    if (!path) return PV_OK;
    if (call->arena.failed) return pv_fail_memory(err);
    bool standard = strcmp(path, "-") == 0;
    if (call->options->json && standard)
        return pv_fail(err, PV_ERROR_USAGE, "--json takes standard output, so -o must name a file");
    struct stat output, input;
    bool exists = find_file(path, STDOUT_FILENO, &output);
    for (size_t i = 0; exists && i < call->input_count; i++) {
        if (find_file(call->inputs[i], STDIN_FILENO, &input) && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return pv_fail(
                err, PV_ERROR_USAGE,
                "cannot write %s: it would replace %s, which is an input; choose another name",
                standard ? "standard output" : path,
                strcmp(call->inputs[i], "-") ? call->inputs[i] : "standard input");
    }
    if (ends_with_any(path, known_endings) && !ends_with_any(path, endings))
        return pv_fail(err, PV_ERROR_USAGE,
                       "cannot write %s: this output cannot be a %s file; give it %s %s", path,
                       strrchr(path, '.'),
                       strchr(endings, ' ') ? "one of the endings" : "the ending", endings);
    return pv_output_open(path, &call->listing.output, err);
}

static const char parquet_endings[] = ".parquet .pq";

// The rows are gathered as text, which the host turns into the file at the end.
static pv_status open_parquet(pv_call *call, pv_rows kind, pv_error *err) {
    PV_TRY(pv_call_open_output(call, call->options->output, parquet_endings, err));
    call->parquet = call->listing.output;
    call->listing = (pv_listing){.json = kind == PV_ROWS_OF_PREDICTIONS};
    return pv_output_open_memory(&call->result->bytes, &call->listing.output, err);
}

pv_status pv_call_write_parquet(pv_call *call, pv_error *err) {
    pv_parquet_rows rows = {pv_result_bytes(call->result), call->listing.json,
                            call->data->path_count == 1 ? call->data->paths[0] : NULL,
                            call->options->keep, call->options->keep_count};
    pv_text file;
    PV_TRY(pv_parquet_provided()->write(&rows, &file, err));
    PV_TRY(pv_output_write(call->parquet, file.data, file.size, err));
    return pv_output_commit(call->parquet, err);
}

pv_status pv_call_open_rows(pv_call *call, pv_rows kind, pv_error *err) {
    static const char *const endings[] = {[PV_ROWS_OF_TEXT] = ".csv .tsv .csv.gz .tsv.gz",
                                          [PV_ROWS_OF_MASKS] = ".csv .tsv .csv.gz .tsv.gz .npy",
                                          [PV_ROWS_OF_PREDICTIONS] =
                                              ".csv .tsv .jsonl .csv.gz .tsv.gz .jsonl.gz"};
    const char *path = call->options->output;
    call->streams = true;
    if (!path)
        return call->options->json
                   ? PV_OK
                   : pv_output_open_memory(&call->result->bytes, &call->listing.output, err);
    if (kind != PV_ROWS_OF_TEXT && pv_parquet_provided() && ends_with_any(path, parquet_endings))
        return open_parquet(call, kind, err);
    call->listing.tabs = ends_with_any(path, ".tsv .tsv.gz");
    call->listing.gzip = pv_path_ends_with(path, ".gz");
    call->listing.npy = pv_path_ends_with(path, ".npy");
    call->listing.json = ends_with_any(path, ".jsonl .jsonl.gz");
    return pv_call_open_output(call, path, endings[kind], err);
}
