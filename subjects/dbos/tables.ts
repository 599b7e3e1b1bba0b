import { type Damage, damageJson } from "onceward/subject";
import type { Pool } from "pg";
import { askEvent } from "./workflows.js";

/** The run's latest ask, unless an answer to it is already stored. One statement, so both are read at one moment. */
export async function openAsk(pool: Pool, run: string): Promise<string | undefined> {
  const { rows } = await pool.query<{ value: string; answered: string[] }>(
    `SELECT value, ARRAY(SELECT topic FROM dbos.notifications WHERE destination_uuid = $1) AS answered
     FROM dbos.workflow_events WHERE workflow_uuid = $1 AND key = $2`,
    [run, askEvent],
  );
  const [row] = rows;
  const name: string | undefined = row && JSON.parse(row.value).json;
  return name && !row?.answered.includes(name) ? name : undefined;
}

export async function damage(pool: Pool, run: string, how: Damage): Promise<number> {
  const { rows } = await pool.query<{ function_id: number; output: string }>(
    "SELECT function_id, output FROM dbos.operation_outputs WHERE workflow_uuid = $1 AND output IS NOT NULL",
    [run],
  );
  const changed = rows.filter(({ output }) => damageJson(output, how) !== output);
  for (const { function_id, output } of changed) {
    const sql = "UPDATE dbos.operation_outputs SET output = $1 WHERE workflow_uuid = $2 AND function_id = $3";
    await pool.query(sql, [damageJson(output, how), run, function_id]);
  }
  return changed.length;
}
