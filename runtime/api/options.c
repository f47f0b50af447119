// Sets and describes options by the rows of their table.
#include "runtime/api/options.h"

#include <math.h>
#include <stdio.h>

#include "runtime/api/call.h"
#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

// ---- The table

const pv_option *pv_option_find(pv_text name) {
    PV_EACH_OPTION(option) {
        if (pv_text_equal(name, pv_text_of(option->name))) return option;
    }
    return NULL;
}

static const char *given_value(const pv_options *options, const char *name) {
    return options->given[pv_option_find(pv_text_of(name)) - pv_option_table];
}

bool pv_options_given(const pv_options *options, const char *name) {
    return given_value(options, name) != NULL;
}

static bool is_offered(const pv_options *options, const pv_option *option) {
    return (!options->command || (options->command & option->commands)) &&
           (!option->command_only || options->audience >= PV_FOR_COMMAND);
}

static bool chooses_learner(const pv_option *option) {
    return option->type == PV_OPTION_CHOICE && !option->value;
}

pv_shown pv_option_value(const pv_option *option) {
    pv_shown shown = {0};
    if (option->value) snprintf(shown.text, sizeof shown.text, "%s", option->value);
    for (size_t i = 0; chooses_learner(option) && pv_learner_at(i); i++) {
        size_t size = strlen(shown.text);
        snprintf(shown.text + size, sizeof shown.text - size, "%s%s", i ? "|" : "",
                 pv_learner_at(i)->name);
    }
    return shown;
}

int pv_word_position(const char *words, pv_text word) {
    for (int position = 0; words && *words; position++) {
        size_t size = strcspn(words, "|");
        if (pv_text_equal((pv_text){words, size}, word)) return position;
        words += size + (words[size] == '|');
    }
    return -1;
}

// ---- Learners' options

// Whether the learner takes the option. `*initial` is its default, with NULL data if it has none.
static bool learner_takes(const pv_learner *learner, const pv_option *option, pv_text *initial) {
    for (const char *at = learner->options; at && *at; at += strspn(at, " ")) {
        size_t name = strcspn(at, "= "), size = strcspn(at, " ");
        *initial = size > name ? (pv_text){at + name + 1, size - name - 1} : (pv_text){0};
        if (pv_text_equal((pv_text){at, name}, pv_text_of(option->name))) return true;
        at += size;
    }
    return false;
}

static const pv_learner *chosen_learner(const pv_options *options) {
    const char *name = options->train.learner;
    return name ? pv_learner_find(pv_text_of(name)) : pv_learner_at(0);
}

void pv_options_warn_of_idle(const pv_options *options, const pv_job *job) {
    const pv_learner *learner = chosen_learner(options);
    pv_text initial;
    PV_EACH_OPTION(option) {
        if (!option->of_learners || !pv_options_given(options, option->name) ||
            learner_takes(learner, option, &initial))
            continue;
        char takers[256] = "";
        const char *last = NULL;
        for (size_t i = 0; pv_learner_at(i); i++) {
            if (!learner_takes(pv_learner_at(i), option, &initial)) continue;
            size_t size = strlen(takers);
            if (last) snprintf(takers + size, sizeof takers - size, "%s%s", size ? ", " : "", last);
            last = pv_learner_at(i)->name;
        }
        pv_job_remark(job, PV_LEVEL_WARNING, "--%s is for %s%s%s, so it does nothing for %s",
                      option->name, takers, *takers ? " and " : "", last, learner->name);
    }
}

// ---- Setting

static pv_status read_number(const pv_option *option, pv_text text, double *out, pv_error *err) {
    char *end;
    bool whole = option->type != PV_OPTION_NUMBER, open = option->most >= 1e15;
    *out = pv_parse_double(text.data, &end);
    if (text.size && end == text.data + text.size && *out >= option->least &&
        *out <= option->most && (!whole || *out == floor(*out)))
        return PV_OK;
    return pv_fail(err, PV_ERROR_USAGE, "--%s takes %s %s %s%s%s%s, not `%s`", option->name,
                   option->type == PV_OPTION_SIZES ? "whole numbers"
                   : whole                         ? "a whole number"
                                                   : "a number",
                   open ? "of at least" : "from", pv_show_number(option->least).text,
                   open ? "" : " to ", open ? "" : pv_show_number(option->most).text,
                   option->type == PV_OPTION_SIZES ? ", joined by commas" : "",
                   pv_show_text(text).text);
}

static pv_status read_sizes(const pv_option *option, const char *value, size_t *sizes,
                            size_t *count, pv_error *err) {
    for (*count = 0;; value++) {
        pv_text item = {value, strcspn(value, ",")};
        double number;
        if (*count == PV_MAX_LAYERS)
            return pv_fail(err, PV_ERROR_USAGE, "--%s takes 1 to %d sizes", option->name,
                           PV_MAX_LAYERS);
        PV_TRY(read_number(option, item, &number, err));
        sizes[(*count)++] = (size_t)number;
        if (!*(value += item.size)) return PV_OK;
    }
}

// Into a bool, an enum or a count.
static void store_whole(void *member, size_t size, uint64_t value) {
    if (size == sizeof(bool)) *(bool *)member = value;
    if (size == sizeof(unsigned)) *(unsigned *)member = (unsigned)value;
    if (size == sizeof(uint64_t)) *(uint64_t *)member = value;
}

static pv_status add_item(pv_options *options, const pv_option *option, const char ***items,
                          size_t *count, const char *value, pv_error *err) {
    if (!*value) return pv_fail(err, PV_ERROR_USAGE, "--%s has an empty item", option->name);
    const char **item = PV_PUSH(&options->arena, *items, *count);
    if (!item) return pv_fail_memory(err);
    *item = value;
    return PV_OK;
}

// Keeps `value`. A wrong one changes nothing.
static pv_status store(pv_options *options, const pv_option *option, const char *value,
                       pv_error *err) {
    void *member = (char *)options + option->offset,
         *count = (char *)options + option->count_offset;
    pv_text text = pv_text_of(value);
    double number;
    switch (option->type) {
    case PV_OPTION_FLAG:
    case PV_OPTION_CHOICE: {
        pv_shown words =
            option->type == PV_OPTION_FLAG ? (pv_shown){"false|true"} : pv_option_value(option);
        int position = pv_word_position(words.text, text);
        if (position < 0)
            return pv_fail(err, PV_ERROR_USAGE, "--%s takes %s, not `%s`", option->name, words.text,
                           pv_show_text(text).text);
        if (chooses_learner(option))
            *(const char **)member = value;
        else
            store_whole(member, option->size, (uint64_t)position);
        break;
    }
    case PV_OPTION_WHOLE:
        PV_TRY(read_number(option, text, &number, err));
        store_whole(member, option->size, (uint64_t)number);
        break;
    case PV_OPTION_NUMBER:
        PV_TRY(read_number(option, text, &number, err));
        *(double *)member = number;
        break;
    case PV_OPTION_TEXT: *(const char **)member = value; break;
    case PV_OPTION_SIZES: {
        size_t sizes[PV_MAX_LAYERS], layers;
        PV_TRY(read_sizes(option, value, sizes, &layers, err));
        memcpy(member, sizes, layers * sizeof *sizes);
        *(size_t *)count = layers;
        break;
    }
    case PV_OPTION_DATA: {
        pv_data_option *data = member;
        data->data = NULL;
        return add_item(options, option, &data->paths, &data->path_count, value, err);
    }
    case PV_OPTION_NAMES:
    case PV_OPTION_TEXTS: return add_item(options, option, member, count, value, err);
    }
    return PV_OK;
}

void pv_options_start(pv_options *options) {
    *options = (pv_options){0};
    PV_EACH_OPTION(option) {
        if (option->initial) store(options, option, option->initial, &(pv_error){0});
    }
}

json_t *pv_options_of_learner(const pv_options *options) {
    json_t *out = json_object();
    PV_EACH_OPTION(option) {
        pv_text value;
        if (!option->of_learners || option->type == PV_OPTION_DATA ||
            !learner_takes(chosen_learner(options), option, &value))
            continue;
        const char *given = given_value(options, option->name);
        if (given) value = pv_text_of(given);
        json_t *items = json_array();
        for (char *at = (char *)value.data; value.size && at < value.data + value.size; at++) {
            double number = pv_parse_double(at, &at);
            items = pv_json_append(items, option->type == PV_OPTION_NUMBER
                                              ? pv_json_number(number)
                                              : pv_json_count((uint64_t)number));
        }
        if (value.size)
            out = pv_json_set(
                out, option->name,
                json_incref(option->type == PV_OPTION_SIZES ? items : json_array_get(items, 0)));
        json_decref(items);
    }
    return out;
}

// The first row of the option that the audience calls `name`.
static pv_status find_option(const pv_options *options, const char *name, const pv_option **out,
                             pv_error *err) {
    pv_shown plain = pv_show_text(pv_text_of(name)), shown = plain;
    for (char *at = plain.text; options->audience == PV_FOR_PYTHON && (at = strchr(at, '_'));)
        *at = '-';
    pv_suggestion near = {.word = pv_text_of(plain.text)};
    *out = pv_option_find(near.word);
    PV_EACH_OPTION(option) {
        if (!is_offered(options, option)) continue;
        if (strcmp(option->name, plain.text) == 0) return PV_OK;
        pv_suggestion_offer(&near, pv_text_of(option->name));
    }
    bool dashed = options->audience >= PV_FOR_COMMAND;
    const char *command = options->command ? pv_command_names[__builtin_ctz(options->command)] : 0;
    char advice[160] = "";
    if (near.best.data)
        snprintf(advice, sizeof advice, "; did you mean --%s?", near.best.data);
    else if (command && dashed)
        snprintf(advice, sizeof advice, "; see `proviso %s --help`", command);
    if (near.best.data && !dashed) { // with no value, even for a flag
        snprintf(advice, sizeof advice, "; did you mean `%s`?", near.best.data);
        for (char *at = advice; options->audience == PV_FOR_PYTHON && (at = strchr(at, '-'));)
            *at = '_';
    }
    pv_error_set(err, PV_ERROR_USAGE, "no option %s%s%s%s", dashed ? "--" : "`", shown.text,
                 dashed ? "" : "`", advice);
    if (command)
        pv_error_prefix(err, "`%s` has ", command);
    else
        pv_error_prefix(err, "there is ");
    return PV_ERROR_USAGE;
}

pv_status pv_options_set(pv_options *options, const char *name, const char *value, pv_error *err) {
    const pv_option *option;
    PV_TRY(find_option(options, name, &option, err));
    const char *copy = pv_arena_string(&options->arena, value);
    if (!copy) return pv_fail_memory(err);
    pv_status status = store(options, option, copy, err);
    if (status == PV_OK)
        options->given[option - pv_option_table] = copy;
    else
        pv_options_respell(options->audience, err->message, sizeof err->message);
    return status;
}

pv_status pv_options_set_data(pv_options *options, const char *name, const pv_data *data,
                              pv_error *err) {
    const pv_option *option;
    PV_TRY(find_option(options, name, &option, err));
    if (option->type != PV_OPTION_DATA)
        return pv_fail(err, PV_ERROR_USAGE, "the option `%s` takes no data", name);
    *(pv_data_option *)((char *)options + option->offset) = (pv_data_option){.data = data};
    options->given[option - pv_option_table] = data ? "" : NULL;
    return PV_OK;
}

pv_status pv_options_new_for(const char *command, pv_audience audience, pv_options **out,
                             pv_error *err) {
    unsigned bit = 0;
    pv_suggestion near = {.word = pv_text_of(command ? command : "")};
    *out = NULL;
    for (size_t i = 0; command && pv_command_names[i]; i++) {
        if (strcmp(command, pv_command_names[i]) == 0) bit = 1U << i;
        pv_suggestion_offer(&near, pv_text_of(pv_command_names[i]));
    }
    if (command && !bit)
        return pv_fail(err, PV_ERROR_USAGE, "there is no command `%s`; %s%s%s",
                       pv_show_text(near.word).text,
                       near.best.data ? "did you mean `" : "see `proviso --help`",
                       near.best.data ? near.best.data : "", near.best.data ? "`?" : "");
    if (!(*out = pv_alloc(1, sizeof **out))) return pv_fail_memory(err);
    pv_options_start(*out);
    (*out)->audience = audience;
    (*out)->command = bit;
    if (audience == PV_FOR_COMMAND || audience == PV_FOR_TERMINAL) (*out)->started = pv_now();
    return PV_OK;
}

pv_status pv_options_new(pv_options **out, pv_error *err) {
    return pv_options_new_for(NULL, PV_FOR_C, out, err);
}

void pv_options_on_progress(pv_options *options, pv_progress *progress, void *context) {
    options->progress = progress;
    options->progress_context = context;
}

void pv_options_on_remark(pv_options *options, pv_remark *remark, void *context) {
    options->remark = remark;
    options->remark_context = context;
}

void pv_options_cancel(pv_options *options) {
    options->cancelled = true;
}

void pv_options_free(pv_options *options) {
    if (!options) return;
    pv_arena_free(&options->arena);
    free(options);
}

// ---- Describing

static json_t *option_json(const pv_option *option) {
    static const char *const types[] = {"flag", "choice", "whole", "number", "text",
                                        "data", "sizes",  "names", "texts"};
    json_t *commands = json_array();
    for (size_t i = 0; pv_command_names[i]; i++)
        if (option->commands >> i & 1)
            commands = pv_json_append(commands, json_string(pv_command_names[i]));
    json_t *out = json_pack(
        "{s:s, s:s, s:s, s:s, s:s?, s:o}", "name", option->name, "help", option->help, "type",
        types[option->type], "value", pv_option_value(option).text, "default",
        chooses_learner(option) ? pv_learner_at(0)->name : option->initial, "commands", commands);
    if (option->most > 0) {
        out = pv_json_set(out, "least", pv_json_number(option->least));
        out = pv_json_set(out, "most", pv_json_number(option->most));
    }
    if (!option->of_learners) return out;
    json_t *learners = json_object();
    pv_text initial;
    for (size_t i = 0; pv_learner_at(i); i++)
        if (learner_takes(pv_learner_at(i), option, &initial))
            learners = pv_json_set(learners, pv_learner_at(i)->name, pv_json_text(initial));
    return pv_json_set(out, "learners", learners);
}

pv_status pv_options_describe(const pv_options *options, pv_result **out, pv_error *err) {
    pv_call call;
    pv_status status = pv_call_begin(&call, NULL, options, err);
    json_t *list = json_array();
    PV_EACH_OPTION(option) {
        if (is_offered(call.options, option)) list = pv_json_append(list, option_json(option));
    }
    call.report = pv_json_set(json_object(), "options", list);
    return pv_call_end(&call, status, out, err);
}
