// What paper has in place of the chart and the list: the whole timeline, and every finding.
import { partsOf } from "./finding.js";
import { AXIS_HEIGHT, layBands, layPanels } from "./layout.js";
import { data, extent, sides } from "./model.js";
import { Painter, readPalette } from "./paint.js";
import { byId, element } from "./words.js";

// A sheet of this size fits on A4 and on Letter. The first shares its page with the heading.
const SHEET = { width: 700, height: 860, firstHeight: 660 };
// A finer picture of a large cluster would take gigabytes.
const MOST_FINE_SHEETS = 20;

// A sheet ends between two lanes, and never just after a node's heading.
function cutSheets(bands) {
  const sheets = [];
  for (const [index, band] of bands.entries()) {
    const last = band.lane ? band : bands[index + 1];
    const sheet = sheets.at(-1);
    const room = sheets.length === 1 ? SHEET.firstHeight : SHEET.height;
    if (!sheet || last.top + last.height - sheet.scroll > room) sheets.push({ scroll: band.top - AXIS_HEIGHT });
    sheets.at(-1).height = band.top + band.height - sheets.at(-1).scroll;
  }
  return sheets;
}

function sheetsOf(side) {
  const { bands } = layBands([side], extent);
  const sheets = cutSheets(bands);
  const scale = sheets.length > MOST_FINE_SHEETS ? 1 : 3;
  return sheets.map((sheet) => {
    const canvas = Object.assign(element("canvas"), { width: SHEET.width * scale, height: sheet.height * scale });
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    const view = { ...extent, ...sheet, width: SHEET.width };
    new Painter(pen, readPalette(pen, byId("paper")), view).paint(layPanels([side], SHEET.width), bands);
    return canvas;
  });
}

function copyOf(id) {
  const copy = byId(id).cloneNode(true);
  copy.removeAttribute("id");
  return copy;
}

// The first of each kind has its fix, decision table and plot too.
const articlesOf = (group) =>
  group.findings.map((finding, index) => element("article", ...partsOf(finding, index === 0)));

export function fillPaper() {
  if (byId("paper").querySelector(".legend")) return;
  const wanted = data.replay?.outcome === "not replayed" ? [sides.recorded] : Object.values(sides);
  byId("paper").append(
    copyOf("thinned"),
    copyOf("legend"),
    ...wanted.flatMap(sheetsOf),
    ...data.groups.flatMap(articlesOf),
  );
  for (const folded of byId("events").querySelectorAll("details")) folded.open = true;
}
