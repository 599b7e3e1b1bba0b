// A record as stored: one line of JSON, then the record's value, if it has one, on the next line.
import type { LogRecord } from "../../core/records.js";
import type { Entry } from "../../store/store.js";
import { checksum } from "../hash.js";

export const recordFormat = 3;

/** Format 2 would pass over a note on this topic, and lose signals. So these notes alone are written as format 3. */
export const backlogTopic = "backlog";

const formatOf = (record: StoredRecord) => (record.type === "note" && record.topic === backlogTopic ? 3 : 2);

/** `token` marks a client's write, so that the client can find it again if the reply is lost. */
export type StoredRecord = LogRecord & { readonly token?: string };

export function seal(records: readonly StoredRecord[], previousSum: string): Entry[] {
  let sum = previousSum;
  return records.map((record) => {
    const fields: Record<string, unknown> = { v: formatOf(record) };
    for (const key in record) {
      const field = record[key as keyof StoredRecord];
      if (field !== undefined && key !== "value") fields[key] = field;
    }
    const header = JSON.stringify(fields);
    const body = "value" in record && record.value !== undefined ? `${header}\n${record.value}` : header;
    sum = checksum(sum + body);
    return { body, sum };
  });
}

export class NewerRecord extends Error {}

/** Throws an error whose message completes "Record 7 is …". */
export function unseal({ body, sum }: Entry, previousSum: string): StoredRecord {
  if (typeof body !== "string" || checksum(previousSum + body) !== sum) {
    throw new Error("damaged or out of order: its checksum does not match");
  }
  const lineEnd = body.indexOf("\n");
  const record = JSON.parse(lineEnd < 0 ? body : body.slice(0, lineEnd));
  if (record?.v > recordFormat) throw new NewerRecord(`of format ${Number(record.v)}, which needs a newer Onceward`);
  if (!(record?.v >= 1) || typeof record.at !== "number") throw new Error("not a record");
  if (lineEnd >= 0) record.value = body.slice(lineEnd + 1);
  return record;
}
