// A bounded soak: orders go through a fleet of workers while faults strike, and then everything is judged.
import { open } from "../../dist/index.js";
import { serve } from "./customer.js";
import { type FaultCounts, Faults } from "./faults.js";
import { Fleet, isOutage } from "./fleet.js";
import { forkId, type Memory, type Order, planOf, runId, runsOf } from "./history.js";
import { judgeMemory, judgeOrder, memoryFloors } from "./judge.js";
import { Provider } from "./provider.js";
import { Site, type StoreKind } from "./site.js";

export interface StormOptions extends FaultCounts {
  store: StoreKind;
  /** Children and forks count. */
  runs: number;
  workers: number;
  ordersAtOnce: number;
  /** After this long no more orders start, and the report says how far it came. */
  minutes: number;
  onProgress?(runs: number, faults: FaultCounts): void;
}

export interface Violation {
  message: string;
  order?: Order;
  /** The records of the order's run, its fork and their children. */
  logs?: Record<string, unknown>;
}

const leaseMs = 1000;
const memorySamples = 40;
const mostLogs = 20;

export async function storm(options: StormOptions) {
  const began = performance.now();
  const site = await Site.create(options.store, options.runs);
  const orders: Order[] = [];
  const memory: Memory[] = [];
  const surprises = new Set<string>();
  const provider = new Provider(orders, () => fleet.callsArrived());
  const fleet: Fleet = new Fleet(
    { store: site.store, leaseMs, size: options.workers },
    {
      act: (call, from) => void (faults.onCall(from) || provider.act(call)),
      lookUp: (key) => provider.lookUp(key),
      trouble: (error) => void (isOutage(error) ? faults.outages++ : surprises.add(error.message)),
    },
  );
  const faults = new Faults(fleet, site, leaseMs, options);

  async function sampleMemory() {
    const veteran = [...fleet.workers].find((worker) => worker.veteran && worker.state === "ready");
    await veteran?.call("memory").then(
      (sample: Memory) => memory.push(sample),
      () => {},
    );
  }

  async function rage() {
    const serving = new Set<Promise<unknown>>();
    let onRoom = () => {};
    let runs = 0;
    let sampled = 0;
    let failed = false;
    fleet.start();
    const inTime = () => performance.now() - began < options.minutes * 60_000;
    while ((runs < options.runs || faults.outagesAhead > 0) && !failed && inTime()) {
      if (serving.size >= options.ordersAtOnce) await new Promise<void>((resolve) => (onRoom = resolve));
      const order: Order = { plan: planOf(orders.length), acts: [], answers: [] };
      orders.push(order);
      const served = serve(order, fleet, provider).then(() => {
        failed ||= order.failure !== undefined;
        serving.delete(served);
        onRoom();
      });
      serving.add(served);
      runs += runsOf(order.plan);
      await faults.reach(runs / options.runs);
      if ((runs / options.runs) * memorySamples < sampled + 1) continue;
      sampled++;
      void sampleMemory();
      options.onProgress?.(runs, faults.done);
    }
    await Promise.all([faults.heal(), ...serving]);
  }

  try {
    await rage();
    await comeToRest(site.store);
    // An owner that thaws settles its doubt with its late result, and the run then needs its customer again.
    await Promise.all(orders.filter(({ left }) => left).map((order) => serve(order, fleet, provider)));
    const idle = await comeToRest(site.store);
    await fleet.stop();
    const { violations, ...found } = await inspect(site.store, orders);
    const others = [...surprises, ...judgeMemory(memory), ...(idle ? [] : ["some runs never came to rest"])];
    return {
      store: options.store,
      seconds: Math.round((performance.now() - began) / 1000),
      ...found,
      ...faults.done,
      couldFillDisk: site.canFill,
      effects: orders.reduce((sum, { acts }) => sum + acts.length, 0),
      races: orders.filter(({ answers }) => answers.length > 0).length,
      forks: orders.filter(({ forkToken }) => forkToken).length,
      recoveredByKey: provider.repeats,
      recoveredByAsking: provider.lookups,
      memory: memoryFloors(memory),
      violations: [...violations, ...others.map((message): Violation => ({ message }))],
    };
  } finally {
    await faults.heal().catch(() => {});
    await fleet.stop();
    await site.destroy();
  }
}

/** An order that was left in doubt may still have work under way beside the doubt. */
async function comeToRest(store: string): Promise<boolean> {
  const engine = await open({ store });
  const signal = AbortSignal.timeout(60_000);
  try {
    const unfinished = await engine.list({ status: ["running", "waiting", "in-doubt"], limit: 1000 });
    for (const { id } of unfinished) await engine.settled(id, { signal });
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    await engine.close();
  }
}

/** Reads the store anew, with every process that wrote to it dead. */
async function inspect(store: string, orders: Order[]) {
  const engine = await open({ store });
  const read = (id: string) =>
    engine.get(id).then(
      ({ status, result, doubts }) => ({ status, result, doubts }),
      (error) => (error.code === "unknown-run" ? undefined : Promise.reject(error)),
    );
  async function logsOf(id: string): Promise<Record<string, unknown>> {
    if (!(await read(id))) return {};
    const below = await Promise.all((await engine.list({ parent: id })).map((child) => logsOf(child.id)));
    return Object.assign({ [id]: { ...(await engine.store.read(id, 0)) } }, ...below);
  }

  try {
    const violations: Violation[] = [];
    for (const order of orders) {
      const ids = [runId(order.plan.number), forkId(order.plan.number)];
      order.ending = await read(ids[0]);
      if (order.forkToken) order.forkEnding = await read(ids[1]);
      const message = judgeOrder(order).join("; ");
      if (message === "") continue;
      const logs =
        violations.length < mostLogs ? Object.assign({}, ...(await Promise.all(ids.map(logsOf)))) : undefined;
      violations.push({ message: `${ids[0]}: ${message}`, order, logs });
    }
    const { runs, records, problems } = await engine.verify();
    violations.push(...problems.map(({ message }) => ({ message })));
    const inDoubt = orders
      .flatMap(({ ending, forkEnding }) => [ending, forkEnding])
      .filter((end) => end?.status === "in-doubt");
    return { runs, records, leftInDoubt: inDoubt.length, violations };
  } finally {
    await engine.close();
  }
}
