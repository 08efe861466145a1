// What the server sends. The Go types of the same names say what each field means.

type State = "waiting" | "running" | "done" | "failed" | "cancelled" | "interrupted";

interface Overview { folder: string; sessions: Session[] }

interface Session {
  id: string; title: string; state: State; detail: string;
  folder: string; model: string; cost: string; age: string; worktree: boolean;
}

interface MarkdownNode { tag?: string; class?: string; text?: string; href?: string; start?: number; children?: MarkdownNode[] }

interface Span { text: string; class?: string }

interface DiffLine { sign: " " | "+" | "-" | "@" | "#"; number?: number; spans?: Span[] }

interface DiffFile { name: string; new?: boolean; added: number; removed: number; lines?: DiffLine[] }

interface Step { text: string; state: "open" | "doing" | "done" }

interface Item {
  kind: "user" | "thinking" | "answer" | "call" | "started" | "result" | "note" | "receipt" | "failure";
  seq: number; text?: string; title?: string; nodes?: MarkdownNode[];
  lines?: { text: string; warns?: boolean }[]; files?: number;
  call?: string; plan?: Step[]; failed?: boolean; added?: number; removed?: number;
}

interface Detail { code?: Span[]; files?: DiffFile[]; output?: string }

interface Question extends Detail {
  id: string; title: string; reason?: string; inquiry?: boolean; options?: string[]; always?: string; mount?: string;
}

interface Live {
  running: boolean; doing?: string; answer?: MarkdownNode[];
  outputs?: Record<string, string>; queue?: string[]; missed?: string[]; questions?: Question[];
}

interface Update { cursor: string; reset?: boolean; items?: Item[]; live: Live; notices?: string[]; unsent?: string[] }

interface Order {
  key?: string; text?: string; data?: string; worktree?: boolean; plan?: boolean;
  answer?: { id: string; choice: "yes" | "no" | "always" | "mount"; text?: string };
}

interface ActionReport { id?: string; text?: string; notices?: string[] }

// What the page keeps in its tab.

/** A text that is not yet sent. Its key changes with it, so that sending it again is harmless. */
interface Draft { text: string; key: string }

interface LineComment { file: string; sign: string; number: number; code: string; text: string }
