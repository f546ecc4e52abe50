// A worker's log, which follows its end unless the reader has scrolled away.
import { el } from "../dom.js";
import { useLayoutEffect, useRef } from "../vendor/hooks.js";

const LINES_SHOWN = 1000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's colour codes
const ESCAPES = /\x1b\[[0-9;?]*[a-zA-Z]/g;

/** @type {[RegExp, string][]} */
const KINDS = [
  [/^== saga: .*(failed|conflict)/, "event.bad"],
  [/^== saga: .*(committed|landed)/, "event.good"],
  [/^== saga: /, "event.idle"],
  [/^> /, "call"],
  [/^ {2}! /, "result.bad"],
  [/^ {2}< |^\((model|the agent ended) /, "result"],
];

/** @param {string} line */
export function plain(line) {
  return line.replace(ESCAPES, "").replace(/^== saga: /, "");
}

/** @param {{ lines: string[] }} props */
export function Log({ lines }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [lines]);
  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  };
  const rows = lines.slice(-LINES_SHOWN).map((line) => {
    const kind = KINDS.find(([pattern]) => pattern.test(line))?.[1] ?? "said";
    return el(`p.${kind}`, plain(line));
  });
  const attributes = { ref: box, onScroll, tabIndex: 0, role: "log", "aria-live": "off" };
  return el("div.log", attributes, rows.length > 0 ? rows : el("p.result", "Nothing yet."));
}
