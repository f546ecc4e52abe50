// Search through the plan, journals, artifacts, mail and transcripts.
/** @import * as S from "saga" */
/** @import { Child } from "../dom.js" */
/** @import { ViewProps } from "../shell.js" */
import { el } from "../dom.js";
import { capitalised, count, number } from "../format.js";
import { useLive } from "../live.js";
import { empty, facts, problems, whenLoaded } from "../parts/basics.js";
import { href, refine, storyHref } from "../route.js";
import { useEffect, useRef, useState } from "../vendor/hooks.js";

/** @type {S.SearchKind[]} */
const KINDS = ["epic", "story", "task", "journal", "artifact", "mail", "transcript"];
const PAGE = 25;
const TYPING_MS = 150;

/** @param {ViewProps} props */
export function Search({ route }) {
  const q = useSettled(route.query.q?.trim() ?? "");
  const kind = KINDS.find((known) => known === route.query.kind);
  const limit = Number.parseInt(route.query.limit ?? "", 10) || PAGE;
  const latest = useLive("search", q ? { query: q, kinds: kind && [kind], limit } : null);
  // The last hits stay while the next are on their way.
  const shown = useRef(latest);
  if (latest.reply || latest.failure) shown.current = latest;

  const filters = [undefined, ...KINDS].map((one) =>
    el(
      "a",
      { href: href("search", "", { q, kind: one }), "aria-current": one === kind && "page" },
      capitalised(one ?? "all"),
    ),
  );
  /** @param {S.SearchReply} reply */
  const results = ({ hits, more, suggestion, problems: found }) => {
    const showMore = { onClick: () => refine({ limit: String(limit * 2) }) };
    return [
      hits.length === 0
        ? empty(`Nothing matches “${q}”`)
        : [
            el("p.faint", { role: "status" }, count(hits.length + more, "hit")),
            el(
              "ul.rows",
              hits.map((hit) => row(hit, q)),
              more > 0 && el("li.more", el("button.quiet", showMore, `${number(more)} more`)),
            ),
          ],
      suggestion &&
        el(
          "p",
          "Did you mean ",
          el("a", { href: href("search", "", { q: suggestion, kind }) }, suggestion),
          "?",
        ),
      problems(found),
    ];
  };
  return el(
    "div.stack.narrow",
    el("h1", "Search"),
    el("nav.tabs", { "aria-label": "Kinds" }, filters),
    q
      ? whenLoaded(shown.current, results)
      : empty(
          "Type in the field at the top",
          "Words between double quotes must follow each other.",
        ),
  );
}

/** @param {string} text */
function useSettled(text) {
  const [settled, settle] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => settle(text), TYPING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

/** @type {(hit: S.SearchHit, query: string) => Child} */
function row(hit, query) {
  const { kind, ref, title, snippet } = hit;
  const text = el(
    "span.grow",
    el("span.title", marked(title || ref, query)),
    facts(capitalised(kind), el("span.id", kind === "artifact" ? hit.file : ref)),
    snippet !== title && el("span.snippet", marked(snippet, query)),
  );
  return el("li", el("a.row.item", { href: address(hit) }, text));
}

/** @param {S.SearchHit} hit */
function address({ kind, ref, story }) {
  switch (kind) {
    case "epic":
      return href("epic", ref.replace(/^epic:/, ""));
    case "artifact":
    case "mail":
      return href(kind, ref);
    case "task":
      return storyHref(ref);
    default:
      return story && href("story", story, { tab: kind === "journal" ? kind : undefined });
  }
}

/** @type {(text: string, query: string) => Child} */
function marked(text, query) {
  const words = query.match(/[\p{L}\p{N}]+/gu);
  if (!words) return text;
  const parts = text.split(new RegExp(`(?<![\\p{L}\\p{N}])(${words.join("|")})`, "iu"));
  return parts.map((part, at) => (at % 2 ? el("mark", part) : part));
}
