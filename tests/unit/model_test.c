// Stored models of every learner: they read back to the same bytes, and refuse any damage.
#include <criterion/criterion.h>
#include <stdio.h>
#include <zlib.h>

#include "runtime/base/file.h"
#include "runtime/base/list.h"
#include "runtime/base/names.h"
#include "runtime/base/text.h"
#include "runtime/learn/encoding/tokens.h"
#include "runtime/learn/model.h"

static const char *const learners[] = {"logistic", "svm", "boost", "mlp", "cnn"};

static pv_buffer read_fixture(const char *learner) {
    char path[80];
    pv_buffer bytes = {0};
    pv_error err;
    snprintf(path, sizeof path, "tests/fixtures/format1/first/%s.pvm", learner);
    cr_assert_eq(pv_file_read(path, SIZE_MAX, &bytes, &err), PV_OK, "%s", err.message);
    return bytes;
}

static pv_status try_decoding(const char *bytes, size_t size) {
    pv_model *model;
    pv_error err;
    pv_status status = pv_model_decode("m.pvm", (pv_text){bytes, size}, &model, &err);
    pv_model_free(model);
    return status;
}

static void store_again(pv_buffer *bytes) {
    pv_model *model;
    pv_error err;
    cr_assert_eq(pv_model_decode("m.pvm", (pv_text){bytes->data, bytes->size}, &model, &err),
                 PV_OK);
    pv_buffer_clear(bytes);
    cr_assert_eq(pv_model_encode(model, bytes, &err), PV_OK);
    pv_model_free(model);
}

Test(model, reads_back_to_the_same_bytes) {
    for (size_t i = 0; i < PV_COUNT(learners); i++) {
        pv_buffer bytes = read_fixture(learners[i]), again = {0};
        store_again(&bytes);
        pv_buffer_add(&again, bytes.data, bytes.size);
        store_again(&again);
        cr_assert(
            pv_text_equal((pv_text){bytes.data, bytes.size}, (pv_text){again.data, again.size}));
        pv_buffer_free(&bytes);
        pv_buffer_free(&again);
    }
}

Test(model, any_changed_byte_or_cut_is_refused) {
    for (size_t i = 0; i < PV_COUNT(learners); i++) {
        pv_buffer bytes = read_fixture(learners[i]);
        size_t accepted = try_decoding(bytes.data, bytes.size + 1) != PV_ERROR_FORMAT;
        for (size_t at = 0; at < bytes.size; at++) {
            char kept = bytes.data[at];
            accepted += try_decoding(bytes.data, at) != PV_ERROR_FORMAT;
            bytes.data[at] = (char)(kept ^ (1 + at % 255));
            accepted += try_decoding(bytes.data, bytes.size) != PV_ERROR_FORMAT;
            bytes.data[at] = kept;
        }
        cr_assert_eq(accepted, 0, "%s", learners[i]);
        pv_buffer_free(&bytes);
    }
}

Test(model, damage_under_a_mended_checksum_is_read_or_refused) {
    pv_buffer bytes = read_fixture("logistic");
    size_t body = bytes.size - sizeof(uint32_t), refused = 0;
    for (size_t at = 0; at < body; at++) {
        bytes.data[at] = (char)~bytes.data[at];
        uint32_t sum = (uint32_t)crc32_z(0, (const unsigned char *)bytes.data, body);
        memcpy(bytes.data + body, &sum, sizeof sum);
        pv_status status = try_decoding(bytes.data, bytes.size);
        cr_assert(status == PV_OK || status == PV_ERROR_FORMAT, "byte %zu", at);
        refused += status != PV_OK;
        bytes.data[at] = (char)~bytes.data[at];
    }
    cr_assert_gt(refused, body / 2);
    pv_buffer_free(&bytes);
}

static void split(pv_tokens *tokens, pv_input_type type, const char *cell) {
    pv_input input = pv_input_plain("cell", type);
    pv_names entries = {0};
    pv_arena arena = {0};
    char room[64];
    pv_text entry =
        type == PV_INPUT_LIST ? pv_list_split(pv_text_of(cell), room) : pv_text_of(cell);
    pv_names_add(&entries, entry.data, entry.size);
    cr_assert(pv_tokens_split(tokens, &input, (pv_runs){0},
                              pv_dictionary_make(&entries, type == PV_INPUT_LIST, &arena), 0));
    pv_names_free(&entries);
    pv_arena_free(&arena);
}

static bool have_the_same_tokens(pv_input_type type, const char *a, const char *b, size_t count) {
    pv_tokens first = {0}, second = {0};
    split(&first, type, a);
    split(&second, type, b);
    bool same = first.count == count && second.count == count &&
                memcmp(first.hashes, second.hashes, count * sizeof *first.hashes) == 0;
    pv_tokens_free(&first);
    pv_tokens_free(&second);
    return same;
}

Test(model, tokens_are_words_marks_and_items) {
    cr_assert(have_the_same_tokens(PV_INPUT_TEXT, "Top-up failed?", "? FAILED\nup - top ", 5));
    cr_assert(have_the_same_tokens(PV_INPUT_TEXT, "Café\u00a0ΟΔΟΣ", "οδος cafe\u0301", 2));
    cr_assert(have_the_same_tokens(PV_INPUT_TEXT, "東京tower", "tower 京 東", 3));
    cr_assert(have_the_same_tokens(PV_INPUT_LIST, "Sea salt; rye|", "rye,sea salt", 2));
    cr_assert_not(have_the_same_tokens(PV_INPUT_LIST, "sea salt", "salt sea", 1));
}

// A model holds only the hashes, so it would silently stop knowing a word that folded otherwise.
Test(model, the_folding_of_hashed_words_is_part_of_the_format) {
    static const char *const folded[][2] = {
        {" WARFARIN\t", "warfarin"},
        {"Stra\u00dfe", "strasse"},
        {"E\u0301ther", "\u00e9ther"},
        {"\u0130zmir", "i\u0307zmir"},
        {"\ufb01n", "fin"},
        {"\uff21\u00b2", "\uff41\u00b2"},
        {"\u200bSea\u00a0salt\u3000", "sea\u00a0salt"},
        {"two  soft\u00adspaces", "two  soft\u00adspaces"},
    };
    pv_tokens tokens = {0};
    for (size_t i = 0; i < PV_COUNT(folded); i++) {
        split(&tokens, PV_INPUT_LIST, folded[i][0]);
        cr_assert_eq(tokens.count, 1);
        cr_assert_eq(tokens.hashes[0], pv_hash(folded[i][1], strlen(folded[i][1])) >> 32, "%s",
                     folded[i][1]);
    }
    pv_tokens_free(&tokens);
}
