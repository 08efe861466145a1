// Showing a diff, and the whole of a call.

import { code, el } from "./dom.js";

/** Lines come in blocks of so many, and the browser lays out only the blocks that are in view. */
const blockLines = 100;

const lineClasses = { " ": "line", "+": "line added", "-": "line removed", "@": "line skipped", "#": "line remark" };

/**
 * @param {number} [added]
 * @param {number} [removed]
 */
export function tally(added = 0, removed = 0) {
  return el("span", "tally", el("ins", "", `+${added}`), " ", el("del", "", `−${removed}`));
}

/**
 * Returns a file's part of a diff.
 * @param {DiffFile} file
 * @param {(row: HTMLElement, line: DiffLine) => void} [adopt] is given each row that holds code
 */
export function fileOf(file, adopt) {
  const name = el("span", "target", file.name || "Other changes");
  const element = el("details", { className: "file", open: true }, el("summary", "", name, file.new && el("span", "badge", "New"), tally(file.added, file.removed)));
  const lines = file.lines ?? [];
  for (let start = 0; start < lines.length; start += blockLines) {
    const block = el("div", start > 0 ? "lines later" : "lines");
    element.append(block);
    for (const line of lines.slice(start, start + blockLines)) {
      const row = el("div", lineClasses[line.sign], el("code", "", code(line.spans)));
      block.append(row);
      if (!line.number) continue;
      row.dataset.gutter = `${line.number} ${line.sign}`;
      adopt?.(row, line);
    }
  }
  return element;
}

/** @param {Detail} detail */
export function detailOf(detail) {
  return [
    detail.code && el("pre", "", code(detail.code)),
    ...(detail.files ?? []).map((file) => fileOf(file)),
    detail.output && el("pre", "result", detail.output),
  ];
}
