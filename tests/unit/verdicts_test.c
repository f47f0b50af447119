// Results that must be right or refused, through the public headers alone. The data is synthetic.
#include <criterion/criterion.h>
#include <math.h>
#include <proviso/compiler.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define OK(call) cr_assert_eq(call, PV_OK, "%s", err.message)

static pv_error err;
static pv_options *options;
static char path[] = "/tmp/proviso-verdicts-XXXXXX";

static void set_up(void) {
    close(mkstemp(path));
    OK(pv_options_new(&options, &err));
    OK(pv_options_set(options, "engine", "interpret", &err));
}

static void tear_down(void) {
    unlink(path);
    pv_options_free(options);
}

TestSuite(verdicts, .init = set_up, .fini = tear_down);

static pv_rules *compile(const char *statements) {
    char text[500];
    pv_rules *rules;
    size_t size =
        (size_t)snprintf(text, sizeof text, "%s%s",
                         strstr(statements, "labels") ? "" : "labels y: a, b\n", statements);
    OK(pv_rules_compile("r.req", (pv_text){text, size}, options, &rules, NULL, &err));
    return rules;
}

// `head`, and then `rows` rows of x, site, rate and y, in which y is `b` where x is above 0.
static pv_data *write_data(const char *head, int first, int rows, const char *sites) {
    FILE *file = fopen(path, "w");
    fputs(head, file);
    for (int row = first; row < first + rows; row++)
        fprintf(file, "%.9f,%c,%.17g,%c\n", sin(row), sites[row % 2],
                sin(row) > 0 ? 0.1 + 0.2 : 0.3, "ab"[sin(row) > 0]);
    fclose(file);
    pv_data *data;
    OK(pv_data_from_file(path, &data, &err));
    return data;
}

// In the error, or else in the result's JSON without its spaces.
static void expect_words(pv_status status, pv_result *result, const char *words) {
    char *said = strdup(status == PV_OK ? pv_result_json(result) : err.message), *end = said;
    for (const char *at = said; *at; at++)
        if (status != PV_OK || (*at != ' ' && *at != '\n')) *end++ = *at;
    *end = '\0';
    cr_expect(strstr(said, words), "no `%s` in %s", words, said);
    free(said);
    if (status == PV_OK) pv_result_free(result);
}

Test(verdicts, batches) {
    static const struct {
        const char *rules, *rows, *option, *value;
        double scores[6];
        const char *words;
    } cases[] = {
        {"rule r: require count(label == a) <= 1",
         "x\n1\n2\n3\n",
         "repair",
         "changes",
         {0.75, 0.25, 0.5, 0.25, -1e20, 0},
         "\"total_score\":1.0,"},
        {"input x: integer\nrule r: require sum(x given label == b) <= 7e9",
         "x\n3e9\n4000000003\n0\n",
         "repair",
         "score",
         {0, 1, 0, 2, 0, 4},
         "\"total_score\":6.0,"},
        {"input x: integer optional\nrule r for first p by x: require p.label == a",
         "x\n1\nNA\n3\n",
         "repair",
         "score",
         {0},
         "`x` is missing"},
        {"rule r: require count(label == a) <= 1",
         "x,done\n1,a\n2,\n3,\n",
         "fixed",
         "done",
         {NAN, NAN, 5, 1, 5, 2},
         "\"total_score\":3.0,"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pv_rules *rules = compile(cases[i].rules);
        pv_data *data = write_data(cases[i].rows, 0, 0, "");
        pv_result *result;
        OK(pv_options_set(options, cases[i].option, cases[i].value, &err));
        pv_status status =
            pv_rules_enforce(rules, data, cases[i].scores, 3, 2, options, &result, &err);
        expect_words(status, result, cases[i].words);
        pv_data_free(data);
        pv_rules_free(rules);
    }
}

Test(verdicts, proofs) {
    static const struct {
        const char *rules, *newer, *words; // With newer rules it is a diff.
    } cases[] = {
        {"input n: integer\nrule r: forbid a when n + 1 > n\ntest \"t\": never a", NULL,
         "\"status\":\"proved\""},
        {"input n: integer in 0..9\nlet part = 1 / n\nrule r: forbid when part > 1", NULL,
         "`part`isunknown"},
        {"input n: bool\nlet s = if n then \"p\" else \"q\"\nlet f(v) = v in {\"p\", \"z\"}\nrule "
         "r: forbid a when f(s)",
         NULL, "\"diagnostics\":[]"},
        {"input n: bool", "input n: bool\nhide n", "\"kind\":\"hide\""},
        {"rule r: require count(label == a) <= 5",
         "labels y: b, a\nrule r: require count(label == a) <= 5", "\"differ\":false"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pv_rules *rules = compile(cases[i].rules),
                 *newer = cases[i].newer ? compile(cases[i].newer) : NULL;
        pv_result *result;
        pv_status status = newer ? pv_rules_diff(rules, newer, NULL, options, &result, &err)
                                 : pv_rules_check(rules, NULL, options, &result, &err);
        expect_words(status, result, cases[i].words);
        pv_rules_free(newer);
        pv_rules_free(rules);
    }
}

#define HEAD "x,site,rate,y\n"
#define EVEN "input site: one of n, s\nrule r: expect gap(share(label == b) by site) <= 30%\n"

Test(verdicts, models) {
    static const struct {
        const char *rules, *training_head, *new_head, *sites, *words;
    } cases[] = {
        {EVEN "rule q: require share(label == b given site == s) <= 1%", HEAD, HEAD, "ns",
         "\"verdict\":\"broken\""},
        {EVEN, HEAD, HEAD, "nn", "\"absent\":\"site=s\""},
        {"param most = 9\nrule q: require count(label == b) <= most", HEAD, HEAD, "ns",
         "\"params\":{\"most\":\"9\"}"},
        {"rule q: require same label", HEAD, HEAD, "ns", "\"within_each_batch\":true"},
        {"", HEAD "<1,n,0.3,a\n", HEAD, "ns", "`<1` is no number"},
        // The rounding error in `rate` gives the label away, but is not learnt.
        {"", HEAD, HEAD "-0.9,n,0.31,a\n0.9,n,0.29,b\n", "", "\"errors\":0,"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pv_rules *rules = compile(cases[i].rules);
        pv_data *data = write_data(cases[i].training_head, 0, 400, "ns");
        pv_model *model = NULL;
        pv_predictor *predictor = NULL;
        pv_result *result;
        pv_status status = pv_model_train(rules, data, options, &model, &result, &err);
        if (status == PV_OK) {
            pv_result_free(result);
            pv_data_free(data);
            data = write_data(cases[i].new_head, 400, *cases[i].sites ? 3000 : 0, cases[i].sites);
            OK(pv_predictor_new(model, rules, &predictor, &err));
            status = pv_predictor_certify(predictor, data, options, &result, &err);
        }
        expect_words(status, result, cases[i].words);
        pv_predictor_free(predictor);
        pv_model_free(model);
        pv_data_free(data);
        pv_rules_free(rules);
    }
}
