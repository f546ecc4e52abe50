// Addresses. All that a view shows is named after the `#`, so that it can be bookmarked.
import { useEffect, useState } from "./vendor/hooks.js";

/** @typedef {{ view: string, id: string, query: Record<string, string | undefined> }} Route */

/** @type {(view: string, id?: string, query?: Route["query"]) => string} */
export function href(view, id = "", query = {}) {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  const search = String(new URLSearchParams(given));
  return `#/${view}${id && `/${encodeURIComponent(id)}`}${search && `?${search}`}`;
}

/** @param {string} ref `story` or `story/task`. */
export function storyHref(ref) {
  const [story, task] = ref.split("/");
  return href("story", story, { task });
}

/**
 * Changes the query without a new step in the history.
 * @param {Route["query"]} changes
 */
export function refine(changes) {
  const { view, id, query } = current();
  history.replaceState(null, "", href(view, id, { ...query, ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = () => setRoute(current());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

/** @returns {Route} */
function current() {
  const [, view = "", id = "", search = ""] =
    location.hash.match(/^#\/?([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  // Unlike `decodeURIComponent`, this takes a stray `%`.
  const decoded = new URLSearchParams(`id=${id}`).get("id") ?? "";
  return { view, id: decoded, query: Object.fromEntries(new URLSearchParams(search)) };
}
