// The values of params as they were written. A program holds only what they came to, so its source
// is parsed again.
#include "compiler/prove/prove.h"
#include "compiler/syntax/ast.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"

json_t *pv_params_json(const pv_sources *sources) {
    json_t *params = json_object();
    for (uint32_t file = 0; file < sources->file_count; file++) {
        if (sources->files[file].kind != PV_SOURCE_RULES) continue;
        pv_text text = sources->files[file].content;
        pv_diagnostics ignored = {0};
        pv_reporter reporter = {.diagnostics = &ignored, .sources = sources};
        pv_syntax syntax = {0};
        pv_syntax_parse(&syntax, text, file, &reporter);
        for (size_t i = 0; i < syntax.declaration_count && !reporter.failed; i++) {
            const pv_declaration *param = &syntax.declarations[i];
            if (param->kind != PV_DECLARE_PARAM || param->broken) continue;
            pv_text name = param->name->text,
                    value = {text.data + param->value->place.offset, param->value->place.size};
            for (size_t set = 0; set < sources->setting_count; set++) {
                const char *setting = sources->settings[set];
                if (strncmp(setting, name.data, name.size) == 0 && setting[name.size] == '=')
                    value = pv_text_of(setting + name.size + 1);
            }
            params = pv_json_set(params, name.data, pv_json_text(value));
        }
        if (reporter.failed) params = pv_json_set(params, "", NULL);
        pv_syntax_free(&syntax);
        pv_names_free(&reporter.places);
        pv_diagnostics_free(&ignored);
    }
    return params;
}
