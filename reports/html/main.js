// Puts the page together, and wires its controls.
import { Chart } from "./chart.js";
import { listFindings, showFinding } from "./finding.js";
import { data, findings, searchHolds, sides } from "./model.js";
import {
  showCoverage,
  showEvents,
  showHeading,
  showLegend,
  showReplay,
  showSources,
  showThinning,
  showUsage,
} from "./sections.js";
import { byId, counted, SECOND } from "./words.js";

const chart = new Chart(chooseFinding);
const found = { holds: [], at: -1 };

function chooseFinding(finding) {
  chart.choose(finding);
  showFinding(finding);
}

// On a small screen the evidence would otherwise appear out of sight.
function openFinding(finding) {
  chooseFinding(finding);
  if (byId("detail").getBoundingClientRect().top > innerHeight * 0.8) byId("timeline").scrollIntoView();
}

function stepFinding(step) {
  const next = findings.indexOf(chart.view.chosen) + step;
  if (findings.length) openFinding(findings.at(next % findings.length));
}

function goTo(time, lane) {
  chart.reveal(time - 30 * SECOND, time + 30 * SECOND, lane);
  byId("chart").focus();
}

function search() {
  const query = byId("search").value.trim();
  const bySide = chart.sides.map((side) => (query ? searchHolds(side, query) : []));
  Object.assign(found, { holds: bySide[0], at: -1 });
  chart.highlight(query ? bySide.flat() : null);
  chart.showHoldTip(null);
  const hint = found.holds.length ? "; Enter goes to each" : "";
  byId("matches").textContent = query && `${counted(found.holds.length, "hold")}${hint}`;
}

function stepMatch(step) {
  const { length } = found.holds;
  if (!length) return;
  found.at = (Math.max(found.at + step, -1) + length) % length;
  const hold = found.holds[found.at];
  chart.reveal(hold.start, hold.end, hold.lane);
  chart.showHoldTip(hold);
  byId("matches").textContent = `${found.at + 1} of ${counted(length, "hold")}`;
}

function chooseSides(value) {
  for (const each of byId("sides").children) each.setAttribute("aria-pressed", each.value === value);
  chart.showSides(value.split(","));
  showLegend(chart.sides);
  search();
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  chart.restyle();
}

function pressAnywhere(event) {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = { n: () => stepFinding(1), p: () => stepFinding(-1), "/": () => byId("search").focus() }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function wireControls() {
  const onClick = (id, action) => byId(id).addEventListener("click", action);
  onClick("zoom-in", () => chart.zoom(0.5));
  onClick("zoom-out", () => chart.zoom(2));
  onClick("zoom-all", () => chart.showAll());
  onClick("theme", () => setTheme(document.documentElement.dataset.theme !== "dark"));
  for (const each of byId("sides").children) each.addEventListener("click", () => chooseSides(each.value));
  byId("search").addEventListener("input", search);
  byId("search").addEventListener("blur", () => chart.showHoldTip(null));
  byId("search").addEventListener("keydown", (event) => {
    if (event.key === "Enter") stepMatch(event.shiftKey ? -1 : 1);
  });
  document.addEventListener("keydown", pressAnywhere);
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  setTheme(prefersDark.matches);
}

// The replay is put beside the record only where it has something to say about the findings.
function firstSides() {
  const replayable = findings.some(({ check }) => !/^(usage|ledger)/.test(check));
  return sides.replayed && (replayable || data.replay.allocator !== "built-in") ? "recorded,replayed" : "recorded";
}

showHeading();
listFindings(openFinding);
showThinning();
showReplay(goTo);
showUsage();
showEvents(goTo);
showCoverage();
showSources();
wireControls();
byId("sides").hidden = !sides.replayed;
chooseSides(firstSides());
chart.showAll();
if (findings.length) chooseFinding(findings[0]);
