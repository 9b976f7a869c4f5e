#include "display/pen.h"

#include "io/number_format.h"

#include <stdarg.h>
#include <string.h>

void put(Output *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)output_vprintf(output, &(TfError){""}, format, arguments);
    va_end(arguments);
}

/* The length of the UTF-8 for one character that XML allows and that can be seen, or 0. */
static int character_bytes(const unsigned char *text)
{
    static const uint32_t least_codes[] = {0, ' ', 0xA0, 0x800, 0x10000};
    int bytes = *text < 0x80   ? 1
                : *text < 0xC0 ? 0
                : *text < 0xE0 ? 2
                : *text < 0xF0 ? 3
                : *text < 0xF8 ? 4
                               : 0;
    uint32_t code = bytes == 1 ? *text : *text & 0xFFu >> (bytes + 1);
    for (int i = 1; i < bytes; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3F);
    }
    bool is_character = code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) && (code & 0xFFFE) != 0xFFFE;
    return is_character && code >= least_codes[bytes] ? bytes : 0;
}

void put_text(Output *output, const char *text)
{
    while (*text) {
        int bytes = character_bytes((const unsigned char *)text);
        if (!bytes || strchr("<>&\"'", *text))
            put(output, "&#%d;", bytes ? *text : 0xFFFD);
        else
            put(output, "%.*s", bytes, text);
        text += bytes ? bytes : 1;
    }
}

void put_time(Output *output, int64_t time_ns, uint32_t time_frac_as)
{
    char text[MAX_NUMBER_CHARS], *end = format_time_fixed(text, time_ns, time_frac_as, 3);
    while (end[-1] == '0')
        end--;
    put(output, "%.*s", (int)(end - text) - (end[-1] == '.'), text);
}
