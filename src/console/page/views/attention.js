import { get, withQuery } from "../api.js";
import { h, patch } from "../dom.js";
import { emptyNote, heading } from "../parts/labels.js";
import { pager } from "../parts/pager.js";
import { troubleCards } from "../parts/trouble.js";

/** @param {ViewContext} context @returns {View} */
export function attentionView(context) {
  const [cards, pages] = [h("div", { class: "cards" }), pager("#/attention", context.query)];
  const path = withQuery("runs", { status: "in-doubt,blocked", limit: 25, after: context.query.get("after") });
  const lead = "Effects in doubt and blocked runs. Each is intact, and stopped rather than guess.";
  const none = {
    key: "none",
    make: () => emptyNote("Nothing needs attention", "No effect is in doubt, and no run is blocked."),
  };
  return {
    title: "Attention",
    element: h("div", { class: "column" }, heading("Attention", lead), cards, pages.element),
    async update() {
      const { runs, next } = /** @type {{ runs: Run[], next?: string }} */ (await get(path));
      patch(cards, runs.length > 0 ? troubleCards(runs, context) : [none]);
      pages.update(next);
    },
  };
}
