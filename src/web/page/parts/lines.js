// Epics and artifacts as rows of a list.
/** @import * as S from "saga" */
/** @import { Child } from "../dom.js" */
import { el } from "../dom.js";
import { count } from "../format.js";
import { href } from "../route.js";
import { ago, badge, facts, progress } from "./basics.js";

/**
 * @param {S.EpicLine} epic
 * @param {...Child} more Facts.
 */
export function epicRow(epic, ...more) {
  const landed = `${epic.landed} of ${count(epic.stories, "story", "stories")} landed`;
  return el(
    "li",
    { key: epic.id },
    el(
      "a.row.item",
      { href: href("epic", epic.id) },
      el("span.grow", el("span.title", epic.title), facts(landed, ...more)),
      progress(epic),
    ),
  );
}

/** @param {S.ArtifactLine} artifact */
export function artifactRow({ id, title, type, status, version, updated, tags }) {
  return el(
    "li",
    { key: id },
    el(
      "a.row.item",
      { href: href("artifact", id) },
      el(
        "span.grow",
        el("span.title", title),
        facts(type, `v${version}`, ago(updated), tags.join(", ")),
      ),
      badge(status),
    ),
  );
}
