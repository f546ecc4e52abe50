// Doing something to the project, and showing how that goes.
import { Failure } from "../api.js";
import { el } from "../dom.js";
import { refresh } from "../live.js";
import { useState } from "../vendor/hooks.js";
import { failed } from "./basics.js";

export function useAction() {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState(/** @type {Failure | null} */ (null));
  /** @param {() => Promise<unknown>} work */
  const start = async (work) => {
    if (isBusy) return;
    setBusy(true);
    setFailure(null);
    await work().catch((thrown) => setFailure(Failure.of(thrown)));
    setBusy(false);
    refresh();
  };
  const hint = "open the address that `saga serve` printed";
  const shown = failure?.code === "no-token" ? { message: failure.message, hint } : failure;
  return { start, isBusy, notice: shown && failed(shown) };
}

/** @param {{ label: string, busy: string, kind?: string, work: () => Promise<unknown> }} props */
export function ActionButton({ label, busy, kind = "plain", work }) {
  const { start, isBusy, notice } = useAction();
  const attributes = { type: "button", disabled: isBusy, onClick: () => start(work) };
  return [el(`button.${kind}`, attributes, isBusy ? busy : label), notice];
}
