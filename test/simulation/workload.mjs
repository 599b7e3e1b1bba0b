// Random programs, and the one workflow that runs them. It tells the judge all that it does and sees.
import { AsyncLocalStorage } from "node:async_hooks";
import { definite, resource, workflow } from "onceward";

const observers = new AsyncLocalStorage();

export function program(random, depth = 0) {
  let names = 0;
  const block = (level) => Array.from({ length: 1 + random.below(level === 0 ? 4 : 2) }, () => instruction(level));
  function instruction(level) {
    const nested = level + depth < 2 ? ["all", "race", "child"] : [];
    const kind = random.pick([
      "step",
      "effect",
      "effect",
      "effect",
      "ask",
      "ask",
      "signal",
      "sleep",
      "transaction",
      "use",
      ...nested,
    ]);
    const name = `${kind}${++names}`;
    if (kind === "all" || kind === "race") return { kind, name, blocks: [block(level + 1), block(level + 1)] };
    if (kind === "child") return { kind, name, program: program(random, depth + level + 1) };
    const recovery = random.pick(["hold", "retry", "lookup"]);
    return {
      kind,
      name,
      recovery,
      undo: random.chance(0.3),
      ms: random.pick([20, 400, 900]),
      caught: random.chance(0.6),
    };
  }
  return block(0);
}

export function workflowsFor(machine, judge, { random, weather, queued }) {
  const index = resource("index", {
    resolve: () => ({ version: `v${weather.published}` }),
    load: (version) => version,
  });

  const work = async (given) => {
    await machine.sleep(random.below(40));
    if (random.chance(0.15)) throw new Error("flaky");
    return `${machine.name} at ${machine.clock.now}, attempt ${given.attempt}`;
  };

  /** The provider honours keys only for effects that rely on that, so any other repeat is a second firing. */
  const provider =
    (recovery) =>
    async ({ key }) => {
      const luck = random.pick(["fine", "fine", "fine", "fine", "declined", "lost request", "lost reply", "slow"]);
      if (luck === "declined" && !judge.fired(key)) throw definite("declined");
      if (luck !== "lost request") judge.fire(key, recovery === "retry");
      await machine.sleep(random.below(luck === "slow" ? 1500 : 40));
      if (luck.startsWith("lost")) throw new Error(luck);
      return key;
    };

  const lookup = ({ key }) => ({ happened: judge.fired(key), result: key });

  function perform(ctx, { kind, name, recovery, undo, ms, blocks, program: inner }, see) {
    const retry = { attempts: 3, delay: ms };
    const branches = () => blocks.map((block, at) => ctx.branch(`${name}-${at}`, (own) => run(own, block, see)));
    const how = recovery === "lookup" ? lookup : recovery;
    const post = (sql) => sql.query("INSERT", [see.posting(name)]).then(() => work(sql));
    return {
      step: () => ctx.step(name, work, { retry }),
      effect: () =>
        ctx.effect(name, provider(recovery), {
          recovery: how,
          retry,
          timeout: 1000,
          ...(undo && { undo: (_result, given) => provider(recovery)(given), undoRecovery: how }),
        }),
      ask: () => ctx.ask(name, { question: name, timeout: undo ? ms : undefined }),
      signal: () => ctx.signal("message", { timeout: ms }),
      sleep: () => ctx.sleep(name, ms),
      transaction: () => ctx.transaction(name, post, { retry }),
      use: () => (undo ? ctx.use(index) : ctx.step(name, () => ctx.use(index))),
      all: () => Promise.all(branches()),
      race: () => Promise.race(branches()),
      child: () => ctx.child(name, interpreter, inner),
    }[kind]();
  }

  async function run(ctx, block, see) {
    const results = [];
    for (const instruction of block) {
      const result = await perform(ctx, instruction, see).catch((error) =>
        instruction.caught ? error.message : Promise.reject(error),
      );
      see.result(instruction, result);
      results.push(result);
    }
    return results;
  }

  const options = { resources: [index], queue: queued ? { concurrency: 2 } : undefined };
  const interpreter = workflow("interpreter", options, (ctx, block) => run(ctx, block, observers.getStore()));
  const plugin = {
    aroundRun: (info, next) => observers.run(judge.observer(machine, info.id), next),
    aroundAttempt(attempt, next) {
      judge.attempt(attempt);
      return next();
    },
  };
  return { workflows: [interpreter], plugins: [plugin] };
}
