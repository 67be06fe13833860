// The map's mode is in the URL's query, where a link to another view leaves it alone, and a reload finds it.

/** @import {Mode} from "./looks.js" */
import { byId } from "./dom.js";

const choice = byId("modes", HTMLElement);

/** @returns {Mode} */
export function mode() {
  const value = choice.querySelector(":checked")?.getAttribute("value");
  return value === "errors" || value === "load" ? value : "state";
}

/** @param {() => void} onChange */
export function keepMode(onChange) {
  const wanted = new URLSearchParams(location.search).get("mode");
  for (const input of choice.querySelectorAll("input")) input.checked ||= input.value === wanted;
  const note = () => {
    const url = new URL(location.href);
    url.search = mode() === "state" ? "" : `mode=${mode()}`;
    history.replaceState(null, "", url);
  };
  choice.addEventListener("change", note);
  choice.addEventListener("change", onChange);
  addEventListener("popstate", note);
}
