// Markdown, which the server renders and sanitises. No other HTML enters the page.
import { call } from "../api.js";
import { el } from "../dom.js";
import { useEffect, useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";

/** @param {string} text */
export function markdown(text) {
  return h(Markdown, { text });
}

/**
 * Texts under their headings, as far as there are any.
 * @param {Record<string, string | undefined>} texts
 */
export function labelled(texts) {
  const given = Object.entries(texts).flatMap(([label, text]) => (text ? [[label, text]] : []));
  return given.map(([label, text]) =>
    el("div", { key: label }, label && el("h3.label", label), markdown(text)),
  );
}

/** @param {{ text: string }} props */
function Markdown({ text }) {
  const [html, setHtml] = useState(/** @type {string | null} */ (null));
  useEffect(() => {
    let isCurrent = true;
    call("markdown", { texts: [text] }).then(
      (reply) => isCurrent && setHtml(reply.html[0]),
      // The source can be read too.
      () => isCurrent && setHtml(null),
    );
    return () => {
      isCurrent = false;
    };
  }, [text]);
  return html === null
    ? el("div.prose.lines", { key: "source" }, text)
    : el("div.prose", { key: "html", dangerouslySetInnerHTML: { __html: html } });
}
