/* The incident as one HTML file: page.html, with each of its <!--slot--> comments filled in. */
#include "reports/escape.h"
#include "reports/html/page_data.h"

static const unsigned char PAGE[] = {
#include "generated/page_html.inc"
};
static const unsigned char STYLE[] = {
#include "generated/page_css.inc"
};
static const unsigned char MODULES[] = {
#include "generated/page_js.inc"
};

#define EMBEDDED(bytes) ((Slice){(const char *)(bytes), sizeof(bytes)})

/* The modules become one, so their imports of each other are dropped. */
static void add_script(Text *page) {
    text_add_string(page, "<script type=\"module\">\n");
    bool in_import = false;
    for (Slice rest = EMBEDDED(MODULES), line; slice_take_field(&rest, '\n', &line);) {
        in_import = in_import || slice_starts(line, "import ");
        if (!in_import) {
            text_add(page, line);
            text_add_char(page, '\n');
        }
        in_import = in_import && !slice_ends(line, ";");
    }
    text_add_string(page, "</script>");
}

/* Without a "<", no log text can end the element or open a comment. */
static void add_data(Text *page, const Incident *incident) {
    JsonWriter json = {0};
    page_data_json(incident, &json);
    text_add_string(page, "<script type=\"application/json\" id=\"incident\">");
    Slice rest = text_slice(&json.text), plain;
    while (slice_take_field(&rest, '<', &plain)) {
        text_add(page, plain);
        text_add_string(page, rest.length ? "\\u003c" : "</script>");
    }
    vec_free(&json.text);
}

static void fill_slot(Text *page, Slice slot, const Incident *incident) {
    Text words = {0};
    if (slice_is(slot, "style")) {
        text_add_string(page, "<style>\n");
        text_add(page, EMBEDDED(STYLE));
        text_add_string(page, "</style>");
    } else if (slice_is(slot, "script")) {
        add_data(page, incident);
        add_script(page);
    } else if (slice_is(slot, "headline")) {
        incident_headline(&words, incident);
    } else if (slice_is(slot, "story")) {
        incident_story(&words, incident);
    } else if (slice_is(slot, "verdict")) {
        text_add_string(&words, verdict_name(incident->checked->verdict));
    }
    text_add_xml(page, text_slice(&words));
    vec_free(&words);
}

void incident_html(const Incident *incident, FILE *file) {
    Text page = {0};
    Slice rest = EMBEDDED(PAGE), before, slot;
    while (slice_cut(rest, "<!--", &before, &rest) && slice_cut(rest, "-->", &slot, &rest)) {
        text_add(&page, before);
        fill_slot(&page, slot, incident);
    }
    text_add(&page, rest);
    fwrite(page.items, 1, page.count, file);
    vec_free(&page);
}
