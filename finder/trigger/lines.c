/* Reads a trigger from YAML. It goes event by event, so that nesting ends at the first level too many. */
#include "finder/trigger/lines.h"

#include "finder/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#define MAX_BEAM_GEV 1000

typedef enum { FROM, COMBINE, CUTS, AT_LEAST, AT_MOST, PRESCALE } Key;
static const char *const keys[] = {"from", "combine", "cuts", "at_least", "at_most", "prescale", NULL};
enum { SELECTIONS, LINES };
static const char *const sections[] = {"selections", "lines", NULL};

typedef struct {
    const char *text, *name;
    TfTrigger *trigger;
    TfError *error;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t line;                    /* of the event */
    size_t limit_lines[MAX_LIMITS]; /* of the selection that is being read */
} Reader;

__attribute__((format(printf, 3, 4))) static bool fail_at(const Reader *reader, size_t line,
                                                          const char *format, ...)
{
    TfError cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    return fail(reader->error, "%s:%zu: %s", reader->name, line, cause.text);
}
#define REFUSE(...) fail_at(reader, reader->line, __VA_ARGS__)

static bool explain_syntax(const Reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return fail_for_memory(reader->error, " for the trigger");
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) { /* which knows only the byte */
        line = 1;
        for (size_t i = 0; i < parser->problem_offset; i++)
            line += reader->text[i] == '\n';
        return fail_at(reader, line, "this is no text in UTF-8: %s", parser->problem);
    }
    if (!parser->context)
        return fail_at(reader, line, "this is no YAML: %s", parser->problem);
    return fail_at(reader, line, "this is no YAML: %s, %s in line %zu%s", parser->problem, parser->context,
                   parser->context_mark.line + 1,
                   strchr(reader->text, '\t') ? "; indent with spaces, not with tabs" : "");
}

static bool is_at(const Reader *reader, yaml_event_type_t type)
{
    return reader->event.type == type;
}

/* Empty unless the event is a scalar. */
static const char *word(const Reader *reader)
{
    return is_at(reader, YAML_SCALAR_EVENT) ? (const char *)reader->event.data.scalar.value : "";
}

static Quotation quoted(const Reader *reader)
{
    return quote(word(reader), strlen(word(reader)));
}

static bool advance(Reader *reader)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        return explain_syntax(reader);
    reader->line = reader->event.start_mark.line + 1;
    if (is_at(reader, YAML_SCALAR_EVENT) && strlen(word(reader)) != reader->event.data.scalar.length)
        return REFUSE("the text has a zero byte");
    if (strstr(word(reader), "\xC2\xA0"))
        return REFUSE("the text has a no-break space, as from a web page; YAML needs a plain one");
    return !is_at(reader, YAML_ALIAS_EVENT) || REFUSE("aliases are not taken; name a selection instead");
}

/* The key's place in `names`, or -1. `seen` has a bit for each earlier one. */
static int read_key(Reader *reader, const char *const *names, const char *advice, unsigned *seen)
{
    int key = 0;
    while (names[key] && strcmp(names[key], word(reader)) != 0)
        key++;
    bool is_new = names[key] ? !(*seen >> key & 1) || REFUSE("'%s' is given twice", names[key])
                             : REFUSE("'%s' is unknown here; %s", quoted(reader).text, advice);
    *seen |= 1u << key;
    return is_new && advance(reader) ? key : -1;
}

static int32_t find_selection(const TfTrigger *trigger, const char *name, size_t length)
{
    for (int32_t i = 0; i < trigger->count; i++)
        if (strlen(trigger->selections[i].name) == length &&
            memcmp(trigger->selections[i].name, name, length) == 0)
            return i;
    return -1;
}

static bool read_ingredient(Reader *reader, Selection *selection)
{
    const char *name = word(reader);
    size_t length = strlen(name);
    int32_t sign = !length ? 0 : (name[length - 1] == '+') - (name[length - 1] == '-');
    int32_t index = find_selection(reader->trigger, name, length - (sign != 0));
    if (index < 0)
        return REFUSE(
            "'%s' is not defined above, and is none of e, mu, pi, K, p, K0S, Lambda, anti_Lambda and "
            "event",
            quoted(reader).text);
    const Selection *source = &reader->trigger->selections[index];
    if (sign && !(source->kinds & (OF_TRACK | OF_COMBINATION)))
        return REFUSE("'%s' has no charge", source->name);
    if (selection->combines && source->kinds & OF_EVENT)
        return REFUSE("'%s' holds events, which cannot be combined", source->name);
    if (selection->ingredient_count == TF_MAX_CANDIDATE_TRACKS)
        return REFUSE("at most %d selections can be listed", TF_MAX_CANDIDATE_TRACKS);
    for (int32_t i = 0; !selection->combines && i < selection->ingredient_count; i++)
        if (selection->ingredients[i].selection == index && selection->ingredients[i].sign * sign >= 0)
            return REFUSE("'%s' is listed twice; 'combine' makes pairs", source->name);
    selection->ingredients[selection->ingredient_count++] = (Ingredient){index, sign};
    selection->kinds |= selection->combines ? OF_COMBINATION : source->kinds;
    if (selection->combines)
        selection->most_tracks += source->most_tracks;
    else if (source->most_tracks > selection->most_tracks)
        selection->most_tracks = source->most_tracks;
    return selection->most_tracks <= TF_MAX_CANDIDATE_TRACKS ||
           REFUSE("a candidate can have at most %d tracks", TF_MAX_CANDIDATE_TRACKS);
}

static bool read_limit(Reader *reader, Selection *selection)
{
    TfError cause;
    if (selection->limit_count == MAX_LIMITS)
        return REFUSE("a selection can have at most %d cuts", MAX_LIMITS);
    reader->limit_lines[selection->limit_count] = reader->line;
    return limit_parse(word(reader), &selection->limits[selection->limit_count++], &cause) ||
           REFUSE("%s", cause.text);
}

/* One word stands for a list of it. */
static bool read_list(Reader *reader, Key key, Selection *selection)
{
    bool (*read_item)(Reader *, Selection *) = key == CUTS ? read_limit : read_ingredient;
    bool is_list = is_at(reader, YAML_SEQUENCE_START_EVENT);
    do {
        if (is_list && !advance(reader))
            return false;
        if (is_list && is_at(reader, YAML_SEQUENCE_END_EVENT))
            return true;
        if (!*word(reader))
            return REFUSE("'%s' takes a list such as %s", keys[key],
                          key == CUTS ? "[quality > 0.5, pt_gev > 1]" : "[K+, K-]");
        if (!read_item(reader, selection))
            return false;
    } while (is_list);
    return true;
}

static bool read_count(Reader *reader, Key key, int64_t *count)
{
    const char *digits = word(reader);
    *count = digits[strspn(digits, "0123456789")] ? 0 : strtoll(digits, NULL, 10);
    return (*count >= 1 && *count <= MAX_COUNT) || REFUSE("'%s' takes a whole number from 1 to %d, not '%s'",
                                                          keys[key], MAX_COUNT, quoted(reader).text);
}

static bool read_value(Reader *reader, Key key, Selection *selection)
{
    if (key > CUTS)
        return read_count(reader, key,
                          key == AT_LEAST  ? &selection->at_least
                          : key == AT_MOST ? &selection->at_most
                                           : &selection->prescale);
    if (key != CUTS && selection->ingredient_count)
        return REFUSE("'from' and 'combine' do not go together");
    selection->combines |= key == COMBINE;
    return read_list(reader, key, selection) &&
           (key == CUTS || selection->ingredient_count > selection->combines ||
            REFUSE("'%s' needs %s", keys[key], key == FROM ? "a selection" : "two selections or more"));
}

static bool check_selection(const Reader *reader, const Selection *selection, size_t line)
{
    if (!selection->ingredient_count)
        return fail_at(reader, line, "'%s' needs 'from' or 'combine'", selection->name);
    if (selection->at_least > selection->at_most || selection->at_least > TF_MAX_CANDIDATES)
        return fail_at(reader, line, "'at_least' of '%s' must be over neither its 'at_most' nor %d",
                       selection->name, TF_MAX_CANDIDATES);
    for (int32_t i = 0; i < selection->limit_count; i++) {
        const Quantity *quantity = selection->limits[i].quantity;
        unsigned lacking = selection->kinds & ~quantity->kinds;
        if (lacking)
            return fail_at(reader, reader->limit_lines[i], "'%s' holds %s, which have no %s", selection->name,
                           lacking & OF_TRACK         ? "tracks"
                           : lacking & OF_V0          ? "V0s"
                           : lacking & OF_COMBINATION ? "combinations"
                                                      : "events",
                           quantity->name);
        if (quantity->needs_beam && reader->trigger->beam_gev == 0)
            return fail_at(reader, reader->limit_lines[i], "%s needs the beam's momentum (--beam-gev)",
                           quantity->name);
    }
    return true;
}

bool is_line_name(const char *name)
{
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    size_t length = strspn(name, LETTERS "0123456789_");
    return strspn(name, LETTERS) && !name[length] && length < TF_LINE_NAME_BYTES;
}

static bool read_name(Reader *reader, Selection *selection)
{
    const char *name = word(reader);
    size_t length = strlen(name);
    if (!is_line_name(name))
        return REFUSE("'%s' is no name: a letter, and then up to %d letters, digits or _",
                      quoted(reader).text, TF_LINE_NAME_BYTES - 2);
    int32_t earlier = find_selection(reader->trigger, name, length);
    if (earlier >= 0)
        return REFUSE("'%s' is %s", name, earlier < SOURCE_COUNT ? "a built-in name" : "defined twice");
    memcpy(selection->name, name, length + 1);
    return true;
}

static bool read_selection(Reader *reader, bool is_line)
{
    TfTrigger *trigger = reader->trigger;
    if (trigger->count == MAX_SELECTIONS)
        return REFUSE("there can be at most %d selections and lines", TF_MAX_SELECTIONS);
    Selection *selection = &trigger->selections[trigger->count];
    size_t line = reader->line;
    selection->is_line = is_line;
    selection->at_least = selection->prescale = 1;
    selection->at_most = MAX_COUNT;
    if (!read_name(reader, selection) || !advance(reader))
        return false;
    if (!is_at(reader, YAML_MAPPING_START_EVENT))
        return fail_at(reader, line, "'%s' needs 'from' or 'combine', indented below it", selection->name);
    for (unsigned seen = 0; advance(reader);) {
        if (is_at(reader, YAML_MAPPING_END_EVENT)) {
            trigger->count++;
            return check_selection(reader, selection, line);
        }
        int key =
            read_key(reader, keys, "there are from, combine, cuts, at_least, at_most and prescale", &seen);
        if (key < 0 || !read_value(reader, (Key)key, selection))
            break;
    }
    return false;
}

static bool read_section(Reader *reader, int section)
{
    if (is_at(reader, YAML_SCALAR_EVENT) && !*word(reader)) /* all its entries may be commented out */
        return true;
    if (!is_at(reader, YAML_MAPPING_START_EVENT))
        return REFUSE("'%s' takes names, each with a colon and its definition", sections[section]);
    while (advance(reader)) {
        if (is_at(reader, YAML_MAPPING_END_EVENT))
            return true;
        if (!read_selection(reader, section == LINES))
            break;
    }
    return false;
}

/* Past the stream's start, or the document's end. */
static bool advance_twice(Reader *reader)
{
    if (!advance(reader))
        return false;
    return advance(reader);
}

static bool read_document(Reader *reader)
{
    static const char advice[] =
        "a trigger has 'selections:' and 'lines:', with all else indented below them";
    if (!advance_twice(reader) || (is_at(reader, YAML_DOCUMENT_START_EVENT) && !advance(reader)))
        return false;
    if (!is_at(reader, YAML_MAPPING_START_EVENT))
        return REFUSE("%s", advice);
    for (unsigned seen = 0;;) {
        if (!advance(reader))
            return false;
        if (is_at(reader, YAML_MAPPING_END_EVENT))
            break;
        int section = read_key(reader, sections, advice, &seen);
        if (section < 0 || !read_section(reader, section))
            return false;
    }
    return advance_twice(reader) &&
           (is_at(reader, YAML_STREAM_END_EVENT) || REFUSE("a trigger is one YAML document")) &&
           (tf_trigger_line(reader->trigger, 0) || fail_at(reader, 1, "nothing is defined under 'lines:'"));
}

static void add_sources(TfTrigger *trigger)
{
    for (const Source *source = sources; source < sources + SOURCE_COUNT; source++) {
        Selection *selection = &trigger->selections[trigger->count++];
        (void)snprintf(selection->name, sizeof selection->name, "%s", source->name);
        selection->kinds = source->kind;
        selection->at_least = 1;
        selection->at_most = MAX_COUNT;
        selection->most_tracks = source->kind == OF_V0 ? 2 : source->kind == OF_TRACK;
    }
}

static bool read_text(Reader *reader, double beam_gev)
{
    if (!reader->text)
        return fail(reader->error, "the trigger's text must not be NULL");
    size_t length = strlen(reader->text);
    if (length > TF_MAX_TRIGGER_BYTES)
        return fail(reader->error, "%s: a trigger can have at most %d bytes", reader->name,
                    TF_MAX_TRIGGER_BYTES);
    if (!(beam_gev >= 0 && beam_gev <= MAX_BEAM_GEV))
        return fail(reader->error, "the beam's momentum must be from 0 to %d GeV/c", MAX_BEAM_GEV);
    if (!(reader->trigger = allocate_zeroed(1, sizeof *reader->trigger, reader->error)))
        return false;
    if (!yaml_parser_initialize(&reader->parser))
        return fail_for_memory(reader->error, " for the trigger");
    reader->trigger->beam_gev = beam_gev;
    add_sources(reader->trigger);
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)reader->text, length);
    bool ok = read_document(reader);
    if (ok)
        find_demands(reader->trigger);
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    return ok;
}

TfTrigger *tf_read_trigger(const char *text, const char *name, double beam_gev, TfError *error)
{
    Reader reader = {.text = text, .name = name ? name : "trigger", .error = error};
    if (read_text(&reader, beam_gev))
        return reader.trigger;
    free(reader.trigger);
    return NULL;
}

const char *tf_trigger_line(const TfTrigger *trigger, size_t index)
{
    for (int32_t i = 0; trigger && i < trigger->count; i++)
        if (trigger->selections[i].is_line && !index--)
            return trigger->selections[i].name;
    return NULL;
}

void tf_free_trigger(TfTrigger *trigger)
{
    free(trigger);
}
