// Each pipeline's stages, and the documents that they deliver.
/** @import * as S from "saga" */
/** @import { Child } from "../dom.js" */
/** @import { Project } from "../project.js" */
/** @import { ViewProps } from "../shell.js" */
import { el } from "../dom.js";
import { capitalised, STATES } from "../format.js";
import { useLive } from "../live.js";
import { badge, empty, facts, problems, section, some, whenLoaded } from "../parts/basics.js";
import { needs } from "../parts/checkpoint.js";
import { artifactRow } from "../parts/lines.js";
import { href, storyHref } from "../route.js";

/** @param {ViewProps} props */
export function Pipeline({ project }) {
  const status = useLive("pipeline/status", {});
  const shelf = useLive("artifact/list", {});
  const titles = new Map(shelf.reply?.artifacts.map(({ file, title }) => [file, title]));
  const none = empty(
    "There is no pipeline",
    'One takes a sentence to verified code: `saga pipeline start "GOAL"`.',
  );
  const bare = empty(
    "There are no artifacts",
    "Stages deliver them, and `saga artifact new` makes one.",
  );
  return el(
    "div.sections",
    el("h1", "Pipeline"),
    whenLoaded(status, ({ pipelines }) =>
      pipelines.length > 0 ? pipelines.map((one) => pipeline(project, one, titles)) : none,
    ),
    section(
      "Artifacts",
      null,
      whenLoaded(shelf, ({ artifacts, problems: found }) => [
        problems(found),
        artifacts.length > 0 ? el("ul.rows", some(artifacts, 50, artifactRow)) : bare,
      ]),
    ),
  );
}

/** @type {(project: Project, pipeline: S.PipelineView, titles: Map<string, string>) => Child} */
function pipeline(project, { id, goal, epic, stages }, titles) {
  const cards = stages.map(({ stage, name, state, stories, artifacts }) =>
    el(
      `li.card.stage.${STATES[state][1]}`,
      el("h3", el("span.faint", stage), " ", capitalised(name)),
      badge(state),
      el(
        "ul",
        artifacts.map((file) =>
          el("li", el("a.item", { href: href("artifact", file) }, titles.get(file) ?? file)),
        ),
      ),
      el(
        "ul",
        some(
          stories.filter((story) => project.stories.has(story)),
          4,
          (story) => el("li", el("a.id.item", { href: storyHref(story) }, story)),
        ),
      ),
    ),
  );
  const own = new Set(stages.flatMap(({ stories }) => stories));
  return section(
    goal,
    facts(el("span.id", id), epic && el("a", { href: href("epic", epic) }, "Its epic")),
    el("ol.stages", cards),
    needs(project, (story) => own.has(story)),
  );
}
