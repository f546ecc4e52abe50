// Elements, written briefly. Text always stays text.
/** @import { ComponentChild, VNode } from "./vendor/preact.js" */
import { h, isValidElement } from "./vendor/preact.js";

/** @typedef {ComponentChild} Child */

/**
 * @param {string} selector A tag and its classes, such as `li.card.held`.
 * @param {...Child} content Children. A plain object before them holds the attributes.
 * @returns {VNode<any>}
 */
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const [first] = content;
  const hasAttributes = first?.constructor === Object && !isValidElement(first);
  const attributes = hasAttributes ? /** @type {object} */ (content.shift()) : {};
  return h(tag, { class: classes.join(" ") || undefined, ...attributes }, ...content);
}

/**
 * The text of an event's field.
 * @param {Event} event
 */
export function typed(event) {
  return /** @type {HTMLInputElement} */ (event.currentTarget).value;
}
