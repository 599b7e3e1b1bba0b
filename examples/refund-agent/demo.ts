import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { open } from "onceward";
import { refundAgent } from "./agent.js";
import { scriptedModel } from "./model.js";
import { startPayments } from "./payments.js";

const payments = await startPayments();
const refunds = refundAgent(scriptedModel, payments.url);
const folder = mkdtempSync(join(tmpdir(), "refund-agent-"));
const options = { store: join(folder, "onceward.db"), workflows: [refunds] };

const first = await open(options);
const run = await first.start(refunds, "My kettle arrived broken. The order is A-1001.", { id: "ticket-7" });
const [ask] = (await first.settled(run)).asks;
if (!ask) throw new Error("The agent did not ask for approval.");
console.log("Waiting for approval of", JSON.stringify(ask.question));
await first.close();

// Days later, on another engine. The button is clicked twice, and the payment's first reply is lost.
const second = await open(options);
payments.state.repliesToLose = 1;
console.log("First click:", (await second.answer(run.id, ask.id, true)).outcome);
console.log("Second click:", (await second.answer(run.id, ask.id, true)).outcome);
console.log("Agent:", (await second.settled(run)).result?.text);
console.log(`Requests to pay: ${payments.state.requests}. Refunds paid: ${payments.refunds.size}.`);

await second.close();
payments.close();
rmSync(folder, { recursive: true });
