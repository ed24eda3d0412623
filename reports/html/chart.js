// The chart's state, and how the pointer and the keyboard change it.
import { AXIS_HEIGHT, layBands, layPanels } from "./layout.js";
import { extent, sides } from "./model.js";
import { Painter, readPalette } from "./paint.js";
import { byId, clamp, counted, duration, fineStamp, jobLabel, periodOf, placeOf, SECOND } from "./words.js";

const SHORTEST_VIEW = 20;
const BOUNDS = { "at-least": " or later", "at-most": " or earlier", estimate: " (estimate)" };

function describeHold(hold) {
  const amount = hold.lane.gpu
    ? hold.amount > 0 && counted(hold.amount, "share")
    : hold.amount > 0
      ? counted(hold.amount, "unnamed GPU")
      : "an unknown number of GPUs";
  const ending = hold.preemptor ? `preempted by ${jobLabel(hold.preemptor)}` : hold.status || hold.endedBy;
  return [
    [jobLabel(hold.job), `run ${hold.run}`, hold.user, hold.name].filter(Boolean).join(" · "),
    [placeOf(hold.lane), amount].filter(Boolean).join(", "),
    `from ${fineStamp(hold.start)}${BOUNDS[hold.startBound] ?? ""}`,
    hold.open ? "still running when the logs end" : `to ${fineStamp(hold.end)}${BOUNDS[hold.endBound] ?? ""}`,
    !hold.open && `${duration(hold.end - hold.start)}, ${ending}`,
    ...(hold.findings ?? []).slice(0, 5).map((finding) => `#${finding.id} ${finding.check}`),
  ];
}

function describe({ hold, lease, mark, finding }) {
  if (hold) return describeHold(hold);
  if (finding) return [`#${finding.id} ${finding.check} (${finding.confidence})`, finding.message];
  if (mark) return [`${mark.kind} at ${fineStamp(mark.start)}`, mark.text];
  if (!lease) return ["Summarised", "Holds far from any finding. Darker is busier."];
  return [
    `lease of ${lease.job ? jobLabel(lease.job) : "an unknown job"}`,
    periodOf(lease.start, lease.end),
    lease.expires && `expiry ${fineStamp(lease.expires)}`,
  ];
}

export class Chart {
  constructor(onChoose) {
    this.frame = byId("chart");
    this.canvas = this.frame.querySelector("canvas");
    this.pen = this.canvas.getContext("2d");
    this.view = { ...extent, chosen: null, matches: null };
    this.onChoose = onChoose;
    this.targets = [];
    this.frame.addEventListener("scroll", () => this.redraw());
    this.frame.addEventListener("keydown", (event) => this.press(event));
    this.frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.canvas.addEventListener("pointerdown", (event) => this.grab(event));
    this.canvas.addEventListener("pointermove", (event) => this.move(event));
    this.canvas.addEventListener("pointerup", (event) => this.release(event));
    this.canvas.addEventListener("pointercancel", () => {
      this.drag = null;
    });
    this.canvas.addEventListener("pointerleave", () => this.showTip(null));
    this.canvas.addEventListener("dblclick", (event) => this.zoom(0.4, this.fractionAt(event)));
    new ResizeObserver(() => this.redraw()).observe(this.frame);
  }

  showSides(names) {
    this.sides = names.map((name) => sides[name]);
    this.layOut();
  }

  // Lanes change height with the period in sight; the one at the top stays where it is.
  layOut() {
    const { scrollTop } = this.frame;
    const anchor = this.bands?.find((band) => band.lane && band.top >= scrollTop + AXIS_HEIGHT);
    const { bands, height } = layBands(this.sides, this.view);
    const moved = anchor && bands.find((band) => band.lane === anchor.lane);
    this.bands = bands;
    byId("extent").style.height = `${height}px`;
    if (moved) this.frame.scrollTop = scrollTop + moved.top - anchor.top;
    this.redraw();
  }

  restyle() {
    this.palette = readPalette(this.pen);
    this.redraw();
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      this.draw();
    });
  }

  draw() {
    const { clientWidth: width, clientHeight: height, scrollTop: scroll } = this.frame;
    Object.assign(this.view, { width, height, scroll });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.panels = layPanels(this.sides, width);
    this.targets = new Painter(this.pen, this.palette, this.view).paint(this.panels, this.bands);
  }

  setRange(from, to) {
    const margin = Math.max((extent.to - extent.from) * 0.01, SHORTEST_VIEW);
    const span = clamp(to - from, SHORTEST_VIEW, extent.to - extent.from + 2 * margin);
    this.view.from = clamp((from + to - span) / 2, extent.from - margin, extent.to + margin - span);
    this.view.to = this.view.from + span;
    byId("range").textContent = `${periodOf(this.view.from, this.view.to)}.`;
    this.layOut();
  }

  showAll() {
    this.setRange(extent.from - SECOND - (extent.to - extent.from), extent.to + SECOND);
  }

  zoom(factor, fraction = 0.5) {
    const { from, to } = this.view;
    const pivot = from + (to - from) * fraction;
    this.setRange(pivot - (pivot - from) * factor, pivot + (to - pivot) * factor);
  }

  pan(fraction) {
    const shift = (this.view.to - this.view.from) * fraction;
    this.setRange(this.view.from + shift, this.view.to + shift);
  }

  // Brings a span, with some time around it, and its lane into sight.
  reveal(start, end, lane) {
    const margin = Math.max((end - start) * 0.2, 2 * SECOND);
    this.setRange(start - margin, end + margin);
    const band = lane && this.bands.find((each) => each.lane === lane);
    const { scrollTop, clientHeight } = this.frame;
    if (band && (band.top < scrollTop + AXIS_HEIGHT || band.top + band.height > scrollTop + clientHeight)) {
      this.frame.scrollTop = band.top - (clientHeight + AXIS_HEIGHT - band.height) / 2;
    }
  }

  // Shows the whole of its holds, unless the fault itself would then be too small to see.
  choose(finding) {
    this.view.chosen = finding;
    const end = finding.end ?? finding.start;
    const reach = end > finding.start ? (end - finding.start) * 6 : Number.POSITIVE_INFINITY;
    const from = finding.holds.reduce((time, hold) => Math.min(time, hold.start), finding.start);
    const to = finding.holds.reduce((time, hold) => Math.max(time, hold.end), end);
    this.reveal(Math.max(from, finding.start - reach), Math.min(to, end + reach), finding.lane);
  }

  highlight(holds) {
    this.view.matches = holds && new Set(holds);
    this.redraw();
  }

  fractionAt({ offsetX }) {
    const panel = this.panels.findLast((each) => each.left <= offsetX) ?? this.panels[0];
    return clamp((offsetX - panel.left) / panel.width, 0, 1);
  }

  targetAt({ offsetX: x, offsetY: y }) {
    const inside = ({ box: [left, top, width, height] }) =>
      x >= left - 1 && x <= left + width + 1 && y >= top && y <= top + height;
    return y > AXIS_HEIGHT ? this.targets.findLast(inside) : undefined;
  }

  showTip(lines, x, y) {
    const tooltip = byId("tooltip");
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.textContent = lines.filter(Boolean).join("\n");
    tooltip.style.left = "0";
    tooltip.style.left = `${clamp(x + 14, 0, innerWidth - tooltip.offsetWidth - 20)}px`;
    tooltip.style.top = `${clamp(y + 16, 0, innerHeight - tooltip.offsetHeight - 6)}px`;
  }

  // This shows what hovering would, for those who come to a hold by the keyboard.
  showHoldTip(hold) {
    const { right, top } = this.frame.getBoundingClientRect();
    this.showTip(hold && describeHold(hold), right - 300, top + AXIS_HEIGHT);
  }

  grab(event) {
    this.drag = { x: event.clientX, y: event.clientY, travelled: 0 };
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    const target = !this.drag && this.targetAt(event);
    this.showTip(target && describe(target), event.clientX, event.clientY);
    if (!this.drag) return;
    const across = this.drag.x - event.clientX;
    const down = this.drag.y - event.clientY;
    this.drag = { x: event.clientX, y: event.clientY, travelled: this.drag.travelled + Math.hypot(across, down) };
    this.pan(across / this.panels[0].width);
    this.frame.scrollTop += down;
  }

  release(event) {
    const target = this.drag?.travelled < 4 && this.targetAt(event);
    this.drag = null;
    const finding = target && (target.finding ?? target.hold?.findings?.[0]);
    if (finding) this.onChoose(finding);
  }

  wheel(event) {
    const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(clamp(event.deltaY, -60, 60) / 150), this.fractionAt(event));
    } else if (event.shiftKey || Math.abs(across) > Math.abs(event.deltaY)) {
      this.pan(across / this.panels[0].width);
    } else {
      return;
    }
    event.preventDefault();
  }

  press(event) {
    const action = {
      ArrowLeft: () => this.pan(-0.15),
      ArrowRight: () => this.pan(0.15),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.showAll(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.showTip(null);
    action();
  }
}
