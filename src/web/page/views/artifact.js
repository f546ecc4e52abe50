// A document, rendered, with its relatives and its versions.
/** @import { ViewProps } from "../shell.js" */
import { el } from "../dom.js";
import { useLive } from "../live.js";
import { ago, badge, empty, facts, problems, section, whenLoaded } from "../parts/basics.js";
import { commitList } from "../parts/history.js";
import { artifactRow } from "../parts/lines.js";
import { markdown } from "../parts/markdown.js";
import { href } from "../route.js";

/** @param {ViewProps} props */
export function Artifact({ route: { id } }) {
  const history = useLive("artifact/history", { ref: id });
  return whenLoaded(
    useLive("artifact/show", { ref: id }),
    ({ artifact, body, related, problems: found }) => {
      const { file, title, type, status, version, updated, tags } = artifact;
      const versions = whenLoaded(history, ({ revisions }) =>
        revisions.length > 0
          ? commitList(
              revisions.map((revision) => ({
                ...revision,
                id: revision.commit,
                date: revision.time,
              })),
            )
          : empty("It is in no commit yet"),
      );
      return [
        el(
          "header.page",
          el("p.crumbs", el("a", { href: href("pipeline") }, "Artifacts"), " / ", file),
          el("h1", title),
          facts(badge(status), type, `v${version}`, ago(updated), tags.join(", ")),
        ),
        problems(found),
        el(
          "div.columns",
          // The title stands above already.
          el("article.card.document", markdown(body.replace(/^\s*# .*\n/, ""))),
          el(
            "div.sections",
            related.length > 0 && section("Related", null, el("ul.rows", related.map(artifactRow))),
            section("History", null, versions),
          ),
        ),
      ];
    },
  );
}
