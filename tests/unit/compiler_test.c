// What the compiler promises of the programs that it makes, beyond what masks can show.
#include <criterion/criterion.h>
#include <glob.h>

#include "compiler/compile.h"
#include "compiler/editor/editor.h"
#include "runtime/base/file.h"
#include "runtime/base/text.h"
#include "runtime/rules/codec.h"

static pv_program *compile_as(const char *path, pv_text text) {
    pv_program *program;
    pv_error err;
    cr_assert_eq(pv_compile_text(path, text, NULL, NULL, &program, &err), PV_OK, "%s", err.message);
    cr_assert(pv_program_validate(program), "%s", path);
    return program;
}

static pv_program *compile(const char *text) {
    return compile_as("tests/language/files/inline.req", pv_text_of(text));
}

// Encodes all but the source text and the places in it, and frees the program.
static pv_buffer meaning_of(pv_program *program) {
    program->sources.file_count = 0;
    program->label_place = (pv_place){0};
    for (size_t i = 0; i < program->input_count; i++) program->input_places[i] = (pv_place){0};
    for (size_t i = 0; i < program->rule_count; i++) program->rules[i].place = (pv_place){0};
    for (size_t i = 0; i < program->claim_count; i++) program->claims[i].place = (pv_place){0};
    for (size_t i = 0; i < program->statement_count; i++)
        program->statements[i].place = (pv_place){0};
    pv_buffer bytes = {0};
    pv_program_encode(program, &bytes);
    pv_program_free(program);
    return bytes;
}

static pv_text text_of(const pv_buffer *buffer) {
    return (pv_text){pv_buffer_string(buffer), buffer->size};
}

static bool have_same_meaning(pv_program *a, pv_program *b) {
    pv_buffer first = meaning_of(a), second = meaning_of(b);
    bool same = pv_text_equal(text_of(&first), text_of(&second));
    pv_buffer_free(&first);
    pv_buffer_free(&second);
    return same;
}

// False for a file whose tables come with a data set, and so cannot be compiled here.
static bool check_formatting(const char *path) {
    pv_buffer original = {0}, once = {0}, twice = {0};
    pv_diagnostics diagnostics = {0};
    pv_program *before;
    pv_error err;
    cr_assert_eq(pv_file_read(path, SIZE_MAX, &original, &err), PV_OK);
    cr_assert_eq(pv_format_rules(path, text_of(&original), &diagnostics, &once, &err), PV_OK, "%s",
                 path);
    cr_assert_eq(pv_format_rules(path, text_of(&once), &diagnostics, &twice, &err), PV_OK, "%s",
                 path);
    cr_assert(pv_text_equal(text_of(&once), text_of(&twice)), "%s", path);
    bool compiles = pv_compile_file(path, NULL, NULL, &before, &err) == PV_OK;
    if (compiles)
        cr_assert(have_same_meaning(before, compile_as(path, text_of(&once))), "%s", path);
    pv_buffer_free(&original);
    pv_buffer_free(&once);
    pv_buffer_free(&twice);
    return compiles;
}

Test(compiler, formatting_is_idempotent_and_keeps_the_ir_of_every_example) {
    glob_t found;
    const char *pattern =
        "{examples/*,stdlib,tests/language/{rows,batch,statistical,library}}/*.req";
    cr_assert_eq(glob(pattern, GLOB_BRACE, NULL, &found), 0);
    size_t compiled = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) compiled += check_formatting(found.gl_pathv[i]);
    cr_assert_geq(compiled, 25);
    globfree(&found);
}

Test(compiler, stored_sources_compile_alike_with_no_files) {
    const char *setting = "adult_age=21", *other = "adult_age=22";
    pv_program *program, *again, *changed;
    pv_error err;
    pv_compile_options first = {&setting, 1}, second = {&other, 1};
    cr_assert_eq(pv_compile_file("tests/language/rows/files.req", &first, NULL, &program, &err),
                 PV_OK);
    program->sources.files[0].name = "/nowhere/files.req";
    cr_assert_eq(pv_compile_stored(program, &second, NULL, &changed, &err), PV_OK, "%s",
                 err.message);
    cr_assert_eq(pv_compile_stored(changed, &first, NULL, &again, &err), PV_OK, "%s", err.message);
    pv_fingerprint fingerprint = pv_program_fingerprint(program);
    cr_assert_str_eq(pv_program_fingerprint(again).text, fingerprint.text);
    cr_assert_str_neq(pv_program_fingerprint(changed).text, fingerprint.text);
    cr_assert(have_same_meaning(program, again));
    pv_program_free(changed);
}

static size_t count_nodes(const pv_program *program, pv_op op) {
    size_t count = 0;
    for (size_t i = 0; i < program->node_count; i++) count += program->nodes[i].op == op;
    return count;
}

Test(compiler, equal_conditions_are_one_node_and_constants_are_folded) {
    pv_program *program =
        compile("labels y: a, b input x: number\n"
                "rule r: forbid a when x > 2 * 3 rule s: forbid when not (x <= 6 or label != a)");
    cr_assert_eq(program->statements[0].condition, program->statements[1].condition);
    cr_assert_eq(count_nodes(program, PV_OP_MULTIPLY) + count_nodes(program, PV_OP_NOT), 0);
    pv_program_free(program);
}

Test(compiler, a_search_is_an_and_of_equalities_on_fields) {
    pv_program *program =
        compile("labels y: ibuprofen, codeine input other: text optional\n"
                "table t from \"interactions.csv\"\n"
                "rule r: forbid when any i in t: i.drug == label and i.other == other");
    cr_assert_eq(count_nodes(program, PV_OP_ANY_ROW),
                 2); // one for each case of `other` being known
    for (const pv_node *node = program->nodes; node < program->nodes + program->node_count;
         node++) {
        if (node->variables)
            cr_assert(node->op != PV_OP_OR && node->op != PV_OP_NOT && node->op != PV_OP_FOLD);
    }
    pv_program_free(program);
}

Test(compiler, an_unknown_amount_is_bounded_by_declared_ranges) {
    pv_program *program =
        compile("labels y: a, b input x: number in 1..4 optional input z: number optional\n"
                "rule r: require sum(10 - x) <= 9 and sum(z) <= 9");
    const pv_term *ranged = program->statements[0].limit->terms,
                  *open = program->statements[1].limit->terms;
    const pv_node *nodes = program->nodes;
    cr_assert_eq(nodes[nodes[nodes[ranged->low].args[1]].args[2]].number, 4);
    cr_assert_eq(nodes[nodes[nodes[ranged->high].args[1]].args[2]].number, 1);
    cr_assert(open->low == open->high && nodes[open->low].op == PV_OP_INPUT);
    pv_program_free(program);
}

Test(compiler, only_a_hidden_input_that_expect_alone_reads_is_for_training) {
    pv_program *program = compile(
        "labels y: a, b input p: bool input q: bool input r: bool from \"R R\" hide p, r_r\n"
        "rule s: forbid a when r expect gap(share(label == a) by p, q, r) <= 1%");
    cr_assert_eq(program->inputs[0].flags, PV_INPUT_HIDDEN | PV_INPUT_TRAINING_ONLY);
    cr_assert_eq(program->inputs[1].flags, 0);
    cr_assert_eq(program->inputs[2].flags, PV_INPUT_HIDDEN);
    pv_program_free(program);
}
