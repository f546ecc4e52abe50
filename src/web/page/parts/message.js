// Mail: a message, and the box to write one in.
/** @import * as S from "saga" */
/** @import { Child } from "../dom.js" */
import { call } from "../api.js";
import { el, typed } from "../dom.js";
import { href } from "../route.js";
import { useEffect, useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { ActionButton, useAction } from "./action.js";
import { ago, badge, facts, withCode } from "./basics.js";
import { markdown } from "./markdown.js";

/** @type {Map<string, string>} Unsent replies by message id, which outlast their rows. */
const drafts = new Map();
/** @type {Set<string>} */
const openRows = new Set();

/** @param {S.Message} message */
export function isInUse({ id }) {
  return openRows.has(id) || !!drafts.get(id);
}

/**
 * One line, which opens to the text and a reply box.
 * @param {{ message: S.Message }} props
 */
export function Unread({ message }) {
  const { id, from, type, subject, body, timestamp, inReplyTo } = message;
  const [isOpen, setOpen] = useState(type === "checkpoint" || !!drafts.get(id));
  useEffect(() => {
    if (isOpen) openRows.add(id);
    return () => void openRows.delete(id);
  }, [id, isOpen]);
  const markRead = () => call("mail/read", { id });
  /** @param {string} text */
  const send = (text) => call("mail/send", { replyTo: id, body: text }).then(markRead);
  const onToggle = (/** @type {ToggleEvent} */ event) => setOpen(event.newState === "open");
  return el(
    "li",
    el(
      "details",
      { open: isOpen, onToggle },
      el(
        "summary.row.item",
        el("span.grow", el("span.title", withCode(subject)), facts(from, ago(timestamp))),
        badge(type),
      ),
      isOpen &&
        el(
          "div.inside",
          markdown(body),
          inReplyTo && el("a", { href: href("mail", id) }, "The whole thread"),
          h(
            Composer,
            { prompt: `Reply to ${from}`, send, replyTo: id },
            h(ActionButton, { label: "Mark read", busy: "Mark read", work: markRead }),
          ),
        ),
    ),
  );
}

/**
 * @param {object} props
 * @param {string} props.prompt
 * @param {(text: string) => Promise<unknown>} props.send
 * @param {string} [props.replyTo] The message under whose id the draft is kept.
 * @param {Child} [props.children] More buttons.
 */
export function Composer({ prompt, send, replyTo, children }) {
  const [text, showText] = useState((replyTo && drafts.get(replyTo)) ?? "");
  /** @param {string} draft */
  const setText = (draft) => {
    if (replyTo) drafts.set(replyTo, draft);
    showText(draft);
  };
  const [wasSent, setSent] = useState(false);
  const { start, isBusy, notice } = useAction();
  const isBlank = text.trim() === "";
  /** @param {Event} event */
  const onSubmit = (event) => {
    event.preventDefault();
    if (isBlank) return;
    start(async () => {
      await send(text.trim());
      setText("");
      setSent(true);
    });
  };
  /** @param {Event} event */
  const onInput = (event) => {
    setText(typed(event));
    setSent(false);
  };
  return el(
    "form.controls",
    { onSubmit },
    el("textarea", { rows: 1, placeholder: prompt, "aria-label": prompt, value: text, onInput }),
    el("button.primary", { disabled: isBusy || isBlank }, wasSent ? "Sent" : "Send"),
    children,
    notice,
  );
}
