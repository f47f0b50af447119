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
};

#endif
