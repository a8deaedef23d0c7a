// Cells as spreadsheets put them on the clipboard: tabs between them, and quotes around one that holds a tab or a line break.

const CELL = /(?:"((?:[^"]|"")*)"|([^\t\n]*))(\t|\n|$)/gy;

export function readCells(text) {
  const rows = [[]];
  for (const [whole, quoted, plain, end] of text.replace(/\r\n?/g, "\n").replace(/\n$/, "").matchAll(CELL)) {
    // Excel leaves the quotes of "big" as they are, so only a tab, a line break or a doubled quote shows that they enclose.
    const encloses = /[\t\n"]/.test(quoted ?? "");
    rows.at(-1).push(encloses ? quoted.replaceAll('""', '"') : (plain ?? whole.slice(0, whole.length - end.length)));
    if (!end) break;
    if (end === "\n") rows.push([]);
  }
  return rows;
}

export function writeCells(rows) {
  return rows.map((row) => row.map((cell) => (/[\t\n"]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)).join("\t")).join("\n");
}
