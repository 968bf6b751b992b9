// What the Go side writes into a page: sheet.go, block.go, details.go and links.go say what each field means.

interface Facet { key: string; values: string[]; codes: number[] }
interface Measure { key: string; values: (number | null)[] }
interface Outcome { name: string; tone: string; meaning: string }
interface RowSet { bits: Record<string, string>; problem?: string }

interface StoredSheet {
  name: string; title: string; noun: string; row_noun: string;
  line: string; side: string; badge: string; shows: string[]; measure: string; leads: boolean;
  order: number[]; length: number; facets: Facet[]; measures: Measure[];
}

interface Index {
  sheets: StoredSheet[];
  outcomes: Outcome[];
  selections: { sets: RowSet[]; behind: Record<string, number[]> };
}

interface Excerpt { before?: string; differs?: boolean; lead?: string; mark?: string; head?: string; gap?: number; tail?: string }

interface Block {
  kind: "text" | "listing" | "prose" | "note" | "facts" | "image" | "link" | "beside" | "card" | "fold";
  title?: string; tone?: string; badge?: string; text?: Excerpt; facts?: [string, string][];
  href?: string; image?: number; lines?: [number, number, number]; blocks?: Block[];
}

interface Content { blocks: Block[]; dropped?: number }
interface ChunkRow { content: number; exit?: number; signal?: number; started?: string }
interface Chunk { rows: ChunkRow[]; contents: Content[] }

// What the reader has chosen. All of it is in the page's address.
interface State {
  // sheet is a name, or "" for the first with a match. behind names a number whose rows are shown.
  sheet: string; behind: string;
  filters: Map<string, string[]>; search: string;
  // sort is "", "line", "side:NAME" or "facet:KEY".
  sort: string; descending: boolean; measure: string;
  page: number; open: string[];
}

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined>;
