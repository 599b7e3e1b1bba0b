export const load = () => import("@dbos-inc/dbos-sdk");

export async function open({ DBOS, DBOSClient }, systemDatabaseUrl, { work, act, asClient }) {
  if (asClient) {
    const client = await DBOSClient.create({ systemDatabaseUrl });
    return { answer: (id, ask) => client.send(id, true, `ask-${ask}`), close: () => client.destroy() };
  }
  const onAsking = new Map();
  const acting = new Map();
  async function body({ id, steps, bytes, asks }) {
    for (let step = 0; step < steps; step++) await DBOS.runStep(async () => work(bytes), { name: "work" });
    for (let ask = 0; ask < asks; ask++) {
      onAsking.get(id)?.();
      await DBOS.recv(`ask-${ask}`, { timeoutSeconds: 86_400 });
      const recorded = DBOS.runStep(async () => act(id), { name: "act" });
      acting.set(id, recorded);
      await recorded;
    }
  }
  const job = DBOS.registerWorkflow(body, { name: "job" });
  DBOS.setConfig({ name: "bench", systemDatabaseUrl, runAdminServer: false, enableOTLP: false, logLevel: "error" });
  await DBOS.launch();

  return {
    run(input) {
      // Called directly, a workflow gives its result with no polling.
      const done = DBOS.withNextWorkflowID(input.id, () => job(input));
      if (input.asks === 0) return done;
      return Promise.race([done, new Promise((resolve) => onAsking.set(input.id, resolve))]);
    },
    answer: (id, ask) => DBOS.send(id, true, `ask-${ask}`),
    settle: (id) => acting.get(id),
    close: () => DBOS.shutdown(),
  };
}
