// What has happened to a story: its commits, and the changes that have not landed.
/** @import { Child } from "../dom.js" */
import { el } from "../dom.js";
import { count } from "../format.js";
import { useLive } from "../live.js";
import { ago, empty, facts, some, whenLoaded } from "./basics.js";

const LINES_A_FILE = 2000;
const FILES_OPEN = 10;

/** @param {{ id: string, subject: string, author: string, date: string }[]} commits */
export function commitList(commits) {
  const rows = some(commits, 50, ({ id, subject, author, date }) =>
    el(
      "li.row",
      { key: id },
      el("span.id", { title: id }, id.slice(0, 7)),
      el("span.grow", el("span.subject", subject), facts(author, ago(date))),
    ),
  );
  return el("ul.rows", rows);
}

/** @param {{ story: string }} props */
export function Changes({ story }) {
  return whenLoaded(useLive("diff", { story }), ({ diff, base, uncommitted }) => {
    const files = diff
      .split(/^diff --git /m)
      .slice(1)
      .map(parse);
    const waiting = `${count(uncommitted.length, "file")} changed, and in no commit yet: `;
    return el(
      "div.stack",
      uncommitted.length > 0 && el("p.notice.idle", waiting, uncommitted.slice(0, 20).join(", ")),
      files.length === 0
        ? empty(`No commit differs from ${base} yet`)
        : el(
            "ul.rows",
            some(files, 50, (file) => changedFile(file, files.length <= FILES_OPEN)),
          ),
    );
  });
}

/** @param {string} text One file's part of a diff, after `diff --git`. */
function parse(text) {
  const [names, ...rest] = text.trimEnd().split("\n");
  const start = rest.findIndex((line) => line.startsWith("@@"));
  return { name: names.replace(/^.* "?b\/|"$/g, ""), lines: rest.slice(Math.max(0, start)) };
}

/** @type {(file: ReturnType<typeof parse>, isOpen: boolean) => Child} */
function changedFile({ name, lines }, isOpen) {
  /** @type {Record<string, string | undefined>} */
  const tones = { "+": "good", "-": "bad", "@": "idle" };
  /** @param {string} sign */
  const tally = (sign) =>
    el(`span.verdict.${tones[sign]}`, sign + lines.filter((line) => line[0] === sign).length);
  const cut = lines.length - LINES_A_FILE;
  return el(
    "li",
    { key: name },
    el(
      "details",
      { open: isOpen && !name.startsWith(".saga/") },
      el("summary.row.item", el("code.grow", name), tally("+"), tally("-")),
      el(
        "div.diff",
        lines.slice(0, LINES_A_FILE).map((line) => el(`p.${tones[line[0]] ?? "same"}`, line)),
        cut > 0 && el("p.idle", `saga diff shows ${count(cut, "more line")}.`),
      ),
    ),
  );
}
