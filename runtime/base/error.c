#include "runtime/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// A message cut at the end of its buffer must not end in half a character.
static void drop_partial_character(char *message, size_t size) {
    while (size && (message[size - 1] & 0xC0) == 0x80) size--;
    if (size && (message[size - 1] & 0x80)) size--;
    message[size] = '\0';
}

void pv_error_set(pv_error *err, pv_status status, const char *format, ...) {
    if (!err) return;
    char message[sizeof err->message]; // An argument may point into `err`.
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (size >= (int)sizeof message) drop_partial_character(message, sizeof message - 1);
    err->status = status;
    memcpy(err->message, message, strlen(message) + 1);
}

void pv_error_prefix(pv_error *err, const char *format, ...) {
    if (!err) return;
    char prefix[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    pv_error_set(err, err->status, "%s%s", prefix, err->message);
}
