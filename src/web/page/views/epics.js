// Every epic, the unfinished ones first.
/** @import * as S from "saga" */
/** @import { Child } from "../dom.js" */
/** @import { ViewProps } from "../shell.js" */
import { el } from "../dom.js";
import { money } from "../format.js";
import { empty, problems, section, some } from "../parts/basics.js";
import { epicRow } from "../parts/lines.js";

/** @param {ViewProps} props */
export function Epics({ project }) {
  const { epics } = project.status;
  const broken = project.errors.filter(({ file }) => file.startsWith(".saga/epics/"));
  if (epics.length + broken.length === 0) {
    const advice =
      'An epic orders stories, and says which wait for which. Make one with `saga epic new ID --title "..."`.';
    return empty("There are no epics", advice);
  }
  /** @param {S.EpicLine} epic */
  const row = (epic) => {
    const stories = [...project.stories.values()].filter((story) => story.epic === epic.id);
    const spent = stories.reduce((sum, { id }) => sum + (project.spend.get(id)?.costUsd ?? 0), 0);
    /** @type {(tone: string, label: string, ...states: S.StoryState[]) => Child} */
    const tally = (tone, label, ...states) => {
      const many = stories.filter(({ state }) => states.includes(state)).length;
      return many > 0 && el(`span.state.${tone}`, `${many} ${label}`);
    };
    return epicRow(
      epic,
      spent > 0 && money(spent),
      tally("busy", "running", "running"),
      tally("warn", "for you", "held", "finished", "broken"),
    );
  };
  /** @param {S.EpicLine} epic */
  const isOver = ({ landed, stories }) => stories > 0 && landed === stories;
  const groups = { Open: epics.filter((epic) => !isOver(epic)), Landed: epics.filter(isOver) };
  return el(
    "div.sections.narrow",
    el("h1", "Epics"),
    problems(broken),
    Object.entries(groups).map(
      ([title, group]) =>
        group.length > 0 && section(title, null, el("ul.rows", some(group, 50, row))),
    ),
  );
}
