// Replies that stay current: each is asked for again whenever the project may have changed.
/** @import { Operations } from "./api.js" */
import { call, Failure, post } from "./api.js";
import { useEffect, useState } from "./vendor/hooks.js";

/**
 * Neither is set while the first answer is awaited. A failure keeps the last reply.
 * @template Reply
 * @typedef {{ reply?: Reply, failure?: Failure }} Live
 */

const RETRY_MS = 1000;
/** A browser has six connections to a server, so a hidden tab must not hold one. */
const HIDDEN_MS = 10_000;

const changes = new EventTarget();

export function refresh() {
  changes.dispatchEvent(new Event("change"));
}

/** Returns once it has begun, so that no change can fall between a first read and the watch. */
export async function followChanges() {
  /** @type {(after?: number) => Promise<number | undefined>} */
  const next = (after) =>
    call("changes", { after }).then(
      (reply) => reply.revision,
      // The readers meet the same failure, and show it.
      () => undefined,
    );
  /** @param {number | undefined} revision */
  const follow = async (revision) => {
    if (revision === undefined) await pause(RETRY_MS);
    else if (document.hidden) await pause(HIDDEN_MS);
    const now = await next(document.hidden ? undefined : revision);
    refresh();
    follow(now);
  };
  follow(await next());
}

/**
 * Ends early when the tab is shown or hidden.
 * @param {number} ms
 */
function pause(ms) {
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    document.addEventListener("visibilitychange", resolve, { signal: AbortSignal.timeout(ms) });
  });
}

/**
 * @template {keyof Operations} Name
 * @param {Name} name
 * @param {Operations[Name][0] | null} request `null` asks nothing.
 * @param {number} [everyMs] For logs, whose growth does not count as a change.
 * @returns {Live<Operations[Name][1]>}
 */
export function useLive(name, request, everyMs) {
  const body = request && JSON.stringify(request);
  const [held, hold] = useState(
    /** @type {{ body?: string, text?: string } & Live<Operations[Name][1]>} */ ({}),
  );
  useEffect(() => {
    if (!body) return;
    const over = new AbortController();
    const read = oneAtATime(async () => {
      try {
        const text = await post(name, body);
        if (over.signal.aborted) return;
        const isSame = (/** @type {typeof held} */ old) => old.body === body && old.text === text;
        hold((old) => (isSame(old) ? old : { body, text, reply: JSON.parse(text) }));
      } catch (thrown) {
        if (over.signal.aborted) return;
        const failure = Failure.of(thrown);
        const isGone = failure.code === "not-found";
        hold((old) => ({
          body,
          failure,
          reply: old.body !== body || isGone ? undefined : old.reply,
        }));
      }
    });
    read();
    changes.addEventListener("change", read, { signal: over.signal });
    const timer = everyMs && setInterval(() => document.hidden || read(), everyMs);
    return () => {
      over.abort();
      clearInterval(timer);
    };
  }, [name, body, everyMs]);
  return held.body === body ? held : {};
}

/**
 * Calls that come during a run make one more run.
 * @param {() => Promise<void>} work
 */
function oneAtATime(work) {
  let [isBusy, isDue] = [false, false];
  return async () => {
    isDue = true;
    if (isBusy) return;
    isBusy = true;
    while (isDue) {
      isDue = false;
      await work();
    }
    isBusy = false;
  };
}
