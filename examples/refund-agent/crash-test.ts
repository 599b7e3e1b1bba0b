import { crashTest } from "onceward/testing";
import { refundAgent } from "./agent.js";
import { scriptedModel } from "./model.js";
import { startPayments } from "./payments.js";

const payments = await startPayments();
const report = await crashTest(refundAgent(scriptedModel, payments.url), {
  input: "My kettle arrived broken. The order is A-1001.",
  answers: { approve: true },
  reset: () => payments.refunds.clear(),
  observe: () => [...payments.refunds.values()],
});
payments.close();

console.log(report.summary);
process.exitCode = report.ok ? 0 : 1;
