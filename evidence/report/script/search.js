// Searching: in every facet at once, and in the output when that is unpacked.

import { valueOf } from "./format.js";
import { unpack } from "./model.js";

/** @typedef {import("./model.js").Sheet} Sheet */

/**
 * termsOf makes a pattern of each word, or of each phrase in double quotes. Case does not matter, nor whether
 * parts are joined by "-", "_" or a space: heap-buffer-overflow finds heap_buffer_overflow, and CWE-126 finds CWE126.
 * @param {string} search
 */
export function termsOf(search) {
  return Array.from(search.matchAll(/"([^"]+)"?|[^\s"]+/g), ([word, phrase]) => {
    const literal = (phrase ?? word).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const joints = /(?<=[\p{L}\d])[-_ ](?=[\p{L}\d])|(?<=\p{L})(?=\d)/gu;
    // Between a letter and a digit the joint may also be missing.
    return new RegExp(literal.replace(joints, (joint, at) => (/\D\d/.test(literal[at - 1] + literal[at + joint.length]) ? "[-_ ]?" : "[-_ ]")), "i");
  });
}

/**
 * @param {Block[]} blocks
 * @returns {string}
 */
function wordsIn(blocks) {
  let words = "";
  for (const { title = "", text, facts, blocks: inner } of blocks) {
    words += title + "\n";
    if (text) words += `${text.lead ?? ""}${text.mark ?? ""}${text.head ?? ""}\n${text.tail ?? ""}\n`;
    if (facts) words += facts.flat().join("\n") + "\n";
    if (inner) words += wordsIn(inner);
  }
  return words;
}

/** @type {Map<Sheet, Promise<void>>} */
const unpacking = new Map();

/** @type {Map<Sheet, { first: number, contents: number[], texts: string[] }[]>} */
const outputs = new Map();

/** @param {Sheet} sheet */
export const hasOutput = (sheet) => outputs.has(sheet);

/**
 * prepareOutput unpacks a sheet's output for searching, a chunk at a time, so that the page keeps answering.
 * @param {Sheet} sheet
 */
export function prepareOutput(sheet) {
  const work = async () => {
    const chunks = [];
    for (const { first, element } of sheet.chunks) {
      const { rows, contents } = /** @type {Chunk} */ (await unpack(element)); // only the words are kept
      chunks.push({ first, contents: rows.map((row) => row.content), texts: contents.map((content) => wordsIn(content.blocks)) });
    }
    outputs.set(sheet, chunks);
  };
  const done = unpacking.get(sheet) ?? work();
  unpacking.set(sheet, done);
  return done;
}

/**
 * keepFound clears the match of each row in which the term is nowhere.
 * @param {Sheet} sheet
 * @param {RegExp} term
 * @param {Uint8Array} matches
 */
export function keepFound(sheet, term, matches) {
  const found = new Uint8Array(matches.length);
  for (const { key, values, codes } of sheet.stored.facets) {
    const hits = values.map((value) => term.test(key === "cwe" ? valueOf(key, value) : value));
    if (key === "repetition" || key === "attempt" || !hits.includes(true)) continue;
    for (let row = 0; row < codes.length; row++) {
      if (hits[codes[row]]) found[row] = 1;
    }
  }
  for (const { first, contents, texts } of outputs.get(sheet) ?? []) {
    const hits = texts.map((text) => term.test(text));
    contents.forEach((content, i) => hits[content] && (found[first + i] = 1));
  }
  for (let row = 0; row < matches.length; row++) matches[row] &= found[row];
}
