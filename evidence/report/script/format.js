// How numbers, columns and outcomes are spelt.

import { el, text } from "./dom.js";

/** @type {Map<string, Outcome & { rank: number }>} */
const outcomes = new Map();

/** @param {Outcome[]} all in the order of attention */
export const learnOutcomes = (all) => all.forEach((outcome, rank) => outcomes.set(outcome.name, { ...outcome, rank }));

/** @param {string} name */
export const rankOf = (name) => outcomes.get(name)?.rank ?? outcomes.size;

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/** @type {(n: number, noun: string) => string} */
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} name */
export function badge(name) {
  const outcome = outcomes.get(name);
  return el("span.badge", { "data-tone": outcome?.tone ?? "plain", title: outcome?.meaning || null }, text(words(name)));
}

/** @type {Record<string, string | undefined>} */
const titles = {
  wall_s: "wall time", cpu_s: "CPU time", peak_bytes: "peak memory", case_name: "case", evidence: "trial", side: "role",
  cwe: "CWE", "tag.cwe": "weakness", "tag.testcase": "test case", id: "ID", alone: "by it alone",
};

/** @param {string} key of a facet or a measure */
export const titleOf = (key) => (Object.hasOwn(titles, key) && titles[key]) || (/^(tag|metric)\./.test(key) ? key.replace(/^\w+\./, "") : words(key));

/** The values of these facets are custody's own words, and all others are shown as they are. */
export const worded = ["status", "reason", "class", "outcome"];

/** @type {(key: string, value: string) => string} */
export function valueOf(key, value) {
  if (key === "cwe" && value) return `CWE-${value}`;
  return worded.includes(key) ? words(value) : value;
}

/** @param {number} x */
const significant = (x) => (Math.abs(x) >= 1e4 && Math.abs(x) < 1e15 ? number(Math.round(x)) : String(Number(x.toPrecision(4))));

/** @param {number} bytes */
export function byteSize(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${significant(Number((bytes / 1024 ** power).toPrecision(3)))} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @type {(key: string, value: number) => string} */
export function amount(key, value) {
  if (key === "peak_bytes") return byteSize(value);
  if (key !== "wall_s" && key !== "cpu_s") return significant(value);
  return value < 1 ? `${significant(1000 * value)} ms` : `${significant(value)} s`;
}
