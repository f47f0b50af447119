// Keeps a piece's earliest problems, in whatever order they are found.
#include "runtime/data/piece.h"

#include <stdio.h>

#include "runtime/base/memory.h"
#include "runtime/data/bytes/bytes.h"

pv_status pv_piece_begin(pv_piece *piece, size_t most_rows, pv_error *err) {
    if (!PV_RESERVE(piece->bad, piece->bad_capacity, most_rows + 1)) return pv_fail_memory(err);
    memset(piece->bad, 0, most_rows + 1);
    piece->bad_count = piece->problem_count = piece->empty_rows = 0;
    piece->fault.status = PV_OK;
    piece->has_starts = false;
    piece->gaps.size = 0;
    piece->notes_from = SIZE_MAX;
    return PV_OK;
}

static pv_problem *start_problem(pv_problem *problem, size_t row, pv_status status) {
    problem->row = row;
    problem->column = 0;
    problem->status = status;
    problem->is_wordy = false;
    problem->text[0] = 0;
    return problem;
}

pv_problem *pv_piece_spoil(pv_piece *piece, size_t row) {
    if (piece->bad[row]) return NULL;
    piece->bad[row] = 1;
    piece->bad_count++;
    size_t at = piece->problem_count;
    while (at && piece->problems[at - 1].row > row) at--;
    if (at == PV_MOST_PROBLEMS) return NULL;
    if (piece->problem_count < PV_MOST_PROBLEMS) piece->problem_count++;
    memmove(&piece->problems[at + 1], &piece->problems[at],
            (piece->problem_count - 1 - at) * sizeof(pv_problem));
    return start_problem(&piece->problems[at], row, PV_OK);
}

pv_problem *pv_piece_halt(pv_piece *piece, size_t row, pv_status status) {
    if (piece->fault.status != PV_OK && piece->fault.row <= row) return NULL;
    return start_problem(&piece->fault, row, status);
}

void pv_piece_note_gap(pv_piece *piece) {
    pv_buffer *gaps = &piece->gaps;
    size_t size = sizeof piece->rows;
    if (!gaps->size || memcmp(gaps->data + gaps->size - size, &piece->rows, size) != 0)
        pv_buffer_add(gaps, &piece->rows, size);
}

void pv_problem_say(pv_problem *problem, const char *format, ...) {
    if (!problem) return;
    size_t size = strlen(problem->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text + size, sizeof problem->text - size, format, arguments);
    va_end(arguments);
    problem->text[pv_utf8_prefix((pv_text){problem->text, strlen(problem->text)})] = 0;
}

pv_status pv_piece_reserve_starts(pv_piece *piece, size_t most_rows, pv_error *err) {
    piece->has_starts = PV_RESERVE(piece->starts, piece->start_capacity, most_rows + 1);
    return piece->has_starts ? PV_OK : pv_fail_memory(err);
}

size_t pv_piece_lines_before(const pv_piece *piece, size_t row) {
    if (!piece->has_starts) return row;
    if (piece->starts_are_lines) return piece->starts[row];
    return pv_count_lines((pv_text){piece->run.data + PV_PADDING, piece->starts[row] - PV_PADDING});
}

void pv_piece_free(pv_piece *piece) {
    pv_buffer_free(&piece->run);
    pv_buffer_free(&piece->scratch);
    pv_buffer_free(&piece->gaps);
    pv_cell_writer_free(&piece->rewritten);
    pv_cell_writer_free(&piece->rendered);
    pv_cell_writer_free(&piece->flattened);
    free(piece->places);
    free(piece->starts);
    free(piece->bad);
}
