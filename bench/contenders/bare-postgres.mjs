// The floor: one prepared insert for each step, on up to 16 connections.
export const load = () => import("pg");

export async function open({ default: pg }, connectionString, { work }) {
  const pool = new pg.Pool({ connectionString, max: 16 });
  await pool.query("CREATE TABLE steps (serial bigserial PRIMARY KEY, run text, result text)");
  const text = "INSERT INTO steps (run, result) VALUES ($1, $2)";
  return {
    async run({ id, steps, bytes }) {
      for (let step = 0; step < steps; step++) await pool.query({ name: "insert", text, values: [id, work(bytes)] });
    },
    close: () => pool.end(),
  };
}
