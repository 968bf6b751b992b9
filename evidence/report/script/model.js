// A sheet's rows, and the details that wait packed in the page until they are wanted.

/** @param {string} base64 */
export function bytesOf(base64) {
  const raw = atob(base64);
  const bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  return bytes;
}

/**
 * @param {Element} element that holds JSON, in gzip, in base64
 * @returns {Promise<unknown>}
 */
export async function unpack(element) {
  const unzip = new DecompressionStream("gzip");
  const writer = unzip.writable.getWriter();
  writer.write(bytesOf(element.textContent ?? ""));
  writer.close();
  return JSON.parse(await new Response(unzip.readable).text());
}

export class Sheet {
  /**
   * @param {StoredSheet} stored
   * @param {number} position among the page's sheets
   */
  constructor(stored, position) {
    this.stored = stored;
    this.position = position;
    this.facets = new Map(stored.facets.map((facet) => [facet.key, facet]));
    this.measures = new Map(stored.measures.map((measure) => [measure.key, measure]));
    this.lines = /** @type {Facet} */ (this.facets.get(stored.line));
    this.sides = /** @type {Facet} */ (this.facets.get(stored.side));
    this.superseded = this.facets.get("superseded")?.codes;
    // Each line's rows are a linked list, in their order.
    this.firstOfLine = new Int32Array(this.lines.values.length).fill(-1);
    this.nextInLine = new Int32Array(stored.length);
    for (let row = stored.length - 1; row >= 0; row--) {
      const line = this.lines.codes[row];
      this.nextInLine[row] = this.firstOfLine[line];
      this.firstOfLine[line] = row;
    }
    /** @type {{ element: HTMLDataElement, first: number, unpacked?: Promise<Chunk> }[]} */
    this.chunks = Array.from(/** @type {NodeListOf<HTMLDataElement>} */ (document.querySelectorAll(`data.details[data-sheet="${position}"]`)),
      (element) => ({ element, first: Number(element.value) }));
  }

  /**
   * @param {string} key
   * @param {number} row
   */
  text(key, row) {
    const facet = this.facets.get(key);
    return facet ? facet.values[facet.codes[row]] : "";
  }

  /** @param {number} line */
  rowsOf(line) {
    const rows = [];
    for (let row = this.firstOfLine[line]; row >= 0; row = this.nextInLine[row]) rows.push(row);
    return rows;
  }

  /** @param {number} line */
  nameOf(line) {
    return this.text("name", this.firstOfLine[line]) || this.lines.values[line];
  }

  /** @param {number} row */
  counts(row) {
    return !this.superseded?.[row];
  }

  /**
   * median is of the rows that count. It is null if none has a value.
   * @param {string} key
   * @param {number[]} rows
   */
  median(key, rows) {
    const all = this.measures.get(key)?.values ?? [];
    const values = rows.filter((row) => this.counts(row)).map((row) => all[row]).filter((value) => value != null).sort((a, b) => a - b);
    return values.length ? (values[values.length >> 1] + values[(values.length - 1) >> 1]) / 2 : null;
  }

  /** @param {number} row */
  async details(row) {
    const packed = this.chunks[this.chunks.findLastIndex((chunk) => chunk.first <= row)];
    const chunk = await (packed.unpacked ??= /** @type {Promise<Chunk>} */ (unpack(packed.element)));
    const own = chunk.rows[row - packed.first];
    return { ...own, ...chunk.contents[own.content] };
  }
}
