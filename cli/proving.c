#include "cli/proving.h"

static void release_rules(void *rules) {
    pv_rules_free(rules);
}

pv_status cli_start_proving(cli_call *call, pv_program *program, size_t data, const pv_rules **out,
                            pv_error *err) {
    if (call->operand_count > data || cli_flag(call, "--engine"))
        return cli_start_rules(call, program, out, err);
    pv_rules *rules;
    PV_TRY(pv_rules_interpret(program, &rules, err));
    *out = rules;
    return cli_defer(call, release_rules, rules, err);
}
