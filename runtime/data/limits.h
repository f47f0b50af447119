// The stated limits on data files. docs/data.md lists them.
#ifndef PV_DATA_LIMITS_H
#define PV_DATA_LIMITS_H

enum {
    PV_MEGABYTE = 1 << 20,
    PV_MOST_CELL_BYTES = PV_MEGABYTE,
    PV_MOST_ROW_BYTES = 16 * PV_MEGABYTE,
    PV_MOST_COLUMNS = 300000,
    PV_MOST_MARKS = 100, // given for a missing value
    PV_MOST_NESTING = 64,
    PV_MOST_KEY_BYTES = 1024, // a JSON name, with those of the objects around it
    PV_MOST_LOOKUP_ROWS = 10000000,
    // Short rows under a wide header could stand for far more cells than the file has bytes.
    PV_MOST_CHUNK_CELLS = 16 << 20,
    // A gzipped file may unpack to any size, but past this one not at more than this ratio.
    PV_FREELY_UNPACKED_BYTES = 128 * PV_MEGABYTE,
    PV_MOST_UNPACKED_RATIO = 600,

    // The same for the parts of a workbook that are read, which also have a limit in all.
    PV_FREE_WORKBOOK_BYTES = 32 * PV_MEGABYTE,
    PV_MOST_WORKBOOK_RATIO = 100,
    PV_MOST_WORKBOOK_MEGABYTES = 4096,
    // In memory, each of: shared strings, a sheet that rules name, and a workbook from a pipe.
    PV_MOST_HELD_BYTES = 512 * PV_MEGABYTE,
    PV_MOST_GRID_CELLS = 2000000, // and these two, for the file of a decision table
    PV_MOST_GRID_BYTES = 32 * PV_MEGABYTE,
    PV_MOST_SHEETS = 10000,
    PV_MOST_SHEET_ROWS = 1 << 20,
    PV_MOST_SHEET_COLUMNS = 1 << 14,
    PV_MOST_SHEET_CELLS = 100000000, // of a table, with the empty ones
};

#endif
