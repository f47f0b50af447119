// CBC and its simplex solver Clp, loaded on first use. Call them only in a child process.
#ifndef PV_BATCH_MIP_COIN_H
#define PV_BATCH_MIP_COIN_H

#include <coin/Cbc_C_Interface.h>
#include <coin/Clp_C_Interface.h>

#include "runtime/base/error.h"

// clang-format off
#define PV_COIN_FUNCTIONS(X) \
    X(Cbc_newModel) X(Cbc_deleteModel) X(Cbc_loadProblem) \
    X(Cbc_setInteger) X(Cbc_setParameter) X(Cbc_solve) \
    X(Cbc_bestSolution) X(Cbc_isProvenOptimal) X(Cbc_isProvenInfeasible) \
    X(Cbc_getBestPossibleObjValue) X(Cbc_getObjValue) X(Clp_newModel) \
    X(Clp_deleteModel) X(Clp_loadProblem) X(Clp_addColumns) \
    X(Clp_setLogLevel) X(Clp_setMaximumSeconds) X(Clp_initialSolve) \
    X(Clp_primal) X(Clp_status) X(Clp_objective) \
    X(Clp_getObjValue) X(Clp_getRowPrice) X(Clp_getColSolution)
// clang-format on

typedef struct pv_coin {
#define PV_COIN_MEMBER(name) __typeof__(name) *(name);
    PV_COIN_FUNCTIONS(PV_COIN_MEMBER)
#undef PV_COIN_MEMBER
    int *blas_threads; // NULL unless Clp is linked to OpenBLAS
} pv_coin;

pv_status pv_coin_load(pv_coin *coin, pv_error *err);

#endif
