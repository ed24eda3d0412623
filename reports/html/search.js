// Finds the holds and findings that fit every term of a query. A term that is the whole of some
// name means that name alone, so gpu-1 is not gpu-10. Any other term may be a part of a name.
import { data, findings, lanes, sides } from "./model.js";

const lowered = (names) => names.filter(Boolean).map((name) => name.toLowerCase());
// 702 will do for 702.server, and a host for its full name.
const withShort = (name) => (name ? [name, name.split(".")[0]] : []);
const jobNames = (job) => withShort(job).flatMap((name) => [name, `job ${name}`]);

// A number alone is a job's, so a GPU's index has to follow "GPU" or its node.
function placeNames({ node, gpu, type }) {
  const names = [...withShort(node), type];
  if (gpu) names.push(`gpu ${gpu}`, `${node}/${gpu}`, !/^\d+$/.test(gpu) && gpu);
  return names;
}

const kindNames = ({ id, key, check, cause, confidence }) => [`#${id}`, key, check, cause, confidence];
const ownerNames = ({ job, user, name }) => [...jobNames(job), user, name];

function namesOfHold(hold) {
  const kinds = (hold.findings ?? []).flatMap(kindNames);
  hold.names ??= lowered([...ownerNames(hold), hold.booking, ...placeNames(hold.lane), ...kinds]);
  return hold.names;
}

function namesOfFinding(finding) {
  const { jobs, holds, lane } = finding;
  const place = placeNames(finding.gpu && lane ? lane : finding);
  finding.names ??= lowered([...kindNames(finding), ...jobs.flatMap(jobNames), ...holds.flatMap(ownerNames), ...place]);
  return finding.names;
}

let wholeNames;

function isWholeName(term) {
  wholeNames ??= new Set([
    ...lowered([...lanes.flatMap(placeNames), ...Object.keys(data.checks)]),
    ...findings.flatMap(namesOfFinding),
    ...sides.recorded.holds.flatMap(namesOfHold),
  ]);
  return wholeNames.has(term) || /^(#|gpu |job )\d+$/.test(term);
}

function testOf(term) {
  if (isWholeName(term)) return (names) => names.includes(term);
  const part = term.replace(/^job /, "");
  return (names) => names.some((name) => name.includes(part));
}

// `holds` has a list for each side. `isForFindings` says that a term names findings, as #15 does.
export function searchFor(query, shownSides) {
  const spaced = query.toLowerCase().replace(/\s+/g, " ");
  const terms = isWholeName(spaced) ? [spaced] : spaced.match(/(?:gpu |job )?\S+/g);
  const tests = terms.map(testOf);
  const fits = (names) => tests.every((test) => test(names));
  const fitting = findings.filter((finding) => fits(namesOfFinding(finding)));
  return {
    holds: shownSides.map((side) => side.holds.filter((hold) => fits(namesOfHold(hold)))),
    findings: fitting,
    isForFindings: fitting.some((finding) => terms.some((term) => lowered(kindNames(finding)).includes(term))),
  };
}
