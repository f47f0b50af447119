// No input declares marks for a missing value, so the C compiler may skip the code that reads them.
static inline size_t pv_no_marks(const pv_input *input) {
    (void)input;
    return 0;
}
#define pv_input_mark_count pv_no_marks
