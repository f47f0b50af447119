// Loads CBC.
#include "runtime/batch/mip/coin.h"

#include "runtime/base/library.h"

#define SYMBOL(name) {#name, offsetof(pv_coin, name)},

pv_status pv_coin_load(pv_coin *coin, pv_error *err) {
    static const char *const files[] = {"libCbcSolver.so.3", "libCbcSolver.so.3.1",
                                        "libCbcSolver.so", NULL};
    static const pv_imported symbols[] = {PV_COIN_FUNCTIONS(SYMBOL)};
    static const pv_library library = {"solving these batch rules", "coinor-libcbc3", files,
                                       symbols, PV_COUNT(symbols)};
    static const pv_imported threads = {"blas_cpu_number", offsetof(pv_coin, blas_threads)};
    PV_TRY(pv_library_load(&library, coin, err));
    pv_library optional = library;
    optional.symbols = &threads;
    optional.symbol_count = 1;
    if (pv_library_load(&optional, coin, &(pv_error){0}) != PV_OK) coin->blas_threads = NULL;
    return PV_OK;
}
