// The share of a source's rows that one worker holds, and what is wrong with them.
#ifndef PV_DATA_PIECE_H
#define PV_DATA_PIECE_H

#include "runtime/data/cells/cells.h"

enum { PV_MOST_PROBLEMS = 5 };

typedef struct pv_problem {
    size_t row;       // in the piece, from 0
    size_t column;    // in the file, from 1; 0 where it is not known
    pv_status status; // PV_OK where only the row is bad, and reading could go on
    bool is_wordy;    // words stand where a number or a date belongs
    char text[700];   // follows the place: ", column `age`: ..." or ": ..."
} pv_problem;

// Starts as {0}, and keeps its memory from one use to the next.
typedef struct pv_piece {
    bool ended; // there was nothing left to take
    bool last;
    size_t rows, lines, empty_rows;
    pv_buffer gaps;    // a size_t for each row that follows an empty one; only for a lookup table
    size_t notes_from; // the rows from here to the end of the file do not span the table

    pv_buffer run;    // the bytes taken
    uint32_t *places; // where cells end
    size_t place_capacity;
    uint32_t *starts; // where rows begin in `run`, unless each is one line
    size_t start_capacity;
    bool has_starts;
    bool starts_are_lines;    // as for a sheet, which has no `run`
    pv_cell_writer rewritten; // the rows, where `run` cannot be read in place
    pv_cells cells;           // the first column
    pv_cell_writer rendered;  // the column last viewed, where it had to be turned into text
    pv_cell_writer flattened; // the same, where it holds lists and is not read as such
    pv_buffer scratch;
    size_t batch; // for columns in memory or a sheet: what holds the rows,
    size_t first; // and where in it they begin

    uint8_t *bad;
    size_t bad_capacity, bad_count;
    pv_problem problems[PV_MOST_PROBLEMS]; // the first bad rows, in order
    size_t problem_count;
    pv_problem fault; // the first that ends the reading
} pv_piece;

// Clears the problems, and makes room for those of so many rows.
pv_status pv_piece_begin(pv_piece *piece, size_t most_rows, pv_error *err);
// Marks a row bad. Returns where to say why, or NULL if nobody would read it.
pv_problem *pv_piece_spoil(pv_piece *piece, size_t row);
// Ends the reading at a row. Returns where to say why, or NULL if it has ended sooner.
pv_problem *pv_piece_halt(pv_piece *piece, size_t row, pv_status status);
// Notes that an empty row comes before the next.
void pv_piece_note_gap(pv_piece *piece);
// Appends to the problem's text. Accepts NULL.
void pv_problem_say(pv_problem *problem, const char *format, ...) PV_PRINTF(2, 3);
// Makes room to note where so many rows begin.
pv_status pv_piece_reserve_starts(pv_piece *piece, size_t most_rows, pv_error *err);
// Lines of the piece that come before a row.
size_t pv_piece_lines_before(const pv_piece *piece, size_t row);
void pv_piece_free(pv_piece *piece);

#endif
